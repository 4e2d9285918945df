//! The tables of a gallery in PostgreSQL.

/// The document that holds the number of the format, as text.
pub(super) const FORMAT: &str = "format";
pub(super) const NEWEST: i32 = 1;

/// Names and ids are the bytes of their UTF-8, and have hash indexes, so that a database of any encoding takes every
/// text of any length that a file would. `folded` is a name with its ASCII letters in lower case. A stranger has the
/// class 0, and a name in `stranger`.
///
/// The planner's statistics would keep copies of names and vectors after their removal, so it is told to take none.
pub(super) const TABLES: &str = "
    CREATE TABLE documents (name text PRIMARY KEY, bytes bytea NOT NULL);
    CREATE TABLE classes (
        number bigint PRIMARY KEY, name bytea NOT NULL, folded bytea NOT NULL,
        template bytea NOT NULL DEFAULT '', revision bigint NOT NULL DEFAULT 0
    );
    CREATE TABLE samples (
        number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, class bigint NOT NULL, id bytea NOT NULL,
        digest bigint NOT NULL, source bigint, vector bytea NOT NULL, first_class bigint, stranger bytea,
        EXCLUDE USING hash (id WITH =)
    );
    CREATE INDEX ON classes USING hash (folded);
    CREATE INDEX ON classes (revision);
    CREATE INDEX ON samples (class);
    CREATE INDEX ON samples (digest);
    CREATE INDEX ON samples (source) WHERE source IS NOT NULL;
    ALTER TABLE documents ALTER bytes SET STATISTICS 0;
    ALTER TABLE classes
        ALTER name SET STATISTICS 0, ALTER folded SET STATISTICS 0, ALTER template SET STATISTICS 0,
        ALTER template SET STORAGE EXTERNAL;
    ALTER TABLE samples
        ALTER id SET STATISTICS 0, ALTER stranger SET STATISTICS 0, ALTER vector SET STATISTICS 0,
        ALTER vector SET STORAGE EXTERNAL;
";
