//! The statements that read and change a gallery's tables.

use std::ops::Range;
use std::path::Path;

use rusqlite::types::{ToSql, Type};
use rusqlite::{OptionalExtension, Params, Row, params};

use super::At;
use super::schema::{self, Version};
use crate::storage::encoding::{
    STATE, STRANGER, append_vector, name_of, state_from_bytes, state_to_bytes, vector_to_bytes,
};
use crate::storage::{Class, ClassTemplates, Document, Filter, Owner, Sample, Snapshot, State, Transaction};
use crate::{Error, Result};

pub(super) struct SqliteTransaction<'a> {
    pub transaction: rusqlite::Transaction<'a>,
    pub version: Version,
    pub path: &'a Path,
}

impl SqliteTransaction<'_> {
    /// Makes or migrates the tables, as the first step of a change.
    pub fn bring_up_to_date(&mut self) -> Result<()> {
        // Format 1 has no document for its state, so that is worked out first and saved afterwards.
        let unsaved_state = match self.version {
            Version::One => self.state_of_format_1()?,
            Version::Empty | Version::Two => None,
        };
        schema::migrate(&self.transaction, self.version).at(self.path)?;
        self.version = Version::Two;
        if let Some(state) = unsaved_state {
            self.set_state(&state)?;
        }
        Ok(())
    }

    /// Runs a statement, and gives the number of rows that changed.
    fn execute(&self, sql: &str, values: impl Params) -> Result<usize> {
        self.transaction.prepare_cached(sql).and_then(|mut statement| statement.execute(values)).at(self.path)
    }

    /// Runs a query, and reads its first row if it has one.
    fn one<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        let statement = self.transaction.prepare_cached(sql);
        statement.and_then(|mut statement| statement.query_row(values, read)).optional().at(self.path)
    }

    /// Runs a query, and reads each of its rows.
    fn all<T>(&self, sql: &str, values: impl Params, read: impl FnMut(&Row) -> rusqlite::Result<T>) -> Result<Vec<T>> {
        let statement = self.transaction.prepare_cached(sql);
        statement.and_then(|mut statement| statement.query_map(values, read)?.collect()).at(self.path)
    }

    fn bytes(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.one("SELECT bytes FROM documents WHERE name = ?", [name], |row| row.get(0))
    }

    fn set_bytes(&self, name: &str, bytes: Option<&[u8]>) -> Result<()> {
        match bytes {
            Some(bytes) => self.execute("INSERT OR REPLACE INTO documents VALUES (?, ?)", params![name, bytes])?,
            None => self.execute("DELETE FROM documents WHERE name = ?", [name])?,
        };
        Ok(())
    }

    /// Format 1 keeps no revision. SQLite's count of the changes by others stands in, below any true one.
    fn state_of_format_1(&self) -> Result<Option<State>> {
        let sql = "SELECT (SELECT count(*) FROM samples), count(*), coalesce(max(number), 0),
            (SELECT -data_version FROM pragma_data_version) FROM classes";
        self.one(sql, [], |row| {
            let revision = row.get(3)?;
            Ok(State {
                revision,
                documents_revision: revision,
                layout_revision: revision,
                rows: count(row, 0)?,
                classes: count(row, 1)?,
                last_class: count(row, 2)?,
                ..State::default()
            })
        })
    }
}

impl Snapshot for SqliteTransaction<'_> {
    fn state(&self) -> Result<Option<State>> {
        match self.version {
            Version::Empty => Ok(None),
            Version::One => self.state_of_format_1(),
            Version::Two => self.bytes(STATE)?.map(|bytes| state_from_bytes(&bytes, self.path)).transpose(),
        }
    }

    fn document(&self, document: Document) -> Result<Option<Vec<u8>>> {
        match (self.version, document) {
            (Version::Two, _) => self.bytes(name_of(document)),
            (Version::One, Document::Scorer) => self.one("SELECT scorer FROM gallery", [], |row| row.get(0)),
            (Version::One | Version::Empty, _) => Ok(None),
        }
    }

    fn class_number(&self, name: &str) -> Result<Option<usize>> {
        self.one("SELECT number FROM classes WHERE name = ?", [name], |row| count(row, 0))
    }

    fn names_in_any_case(&self, name: &str) -> Result<Vec<String>> {
        self.all("SELECT name FROM classes WHERE name = ? COLLATE NOCASE", [name], |row| row.get(0))
    }

    fn class_name(&self, class: usize) -> Result<String> {
        let name = self.one("SELECT name FROM classes WHERE number = ?", [class as i64], |row| row.get(0))?;
        name.ok_or_else(|| Error::damaged(self.path, "a sample's class is missing"))
    }

    fn classes(&self) -> Result<Vec<Class>> {
        self.all("SELECT number, name FROM classes ORDER BY number", [], class_in)
    }

    fn class_sizes(&self) -> Result<Vec<(String, usize)>> {
        let sql = "SELECT name, (SELECT count(*) FROM samples WHERE class = classes.number) FROM classes ORDER BY name";
        self.all(sql, [], |row| Ok((row.get(0)?, count(row, 1)?)))
    }

    fn templates(&self, classes: Range<usize>, width: usize) -> Result<ClassTemplates> {
        let sql = "SELECT number, name, template FROM classes WHERE number >= ? AND number < ? ORDER BY number";
        let mut values = Vec::with_capacity(classes.len() * width);
        let classes = self.all(sql, [classes.start as i64, classes.end as i64], |row| {
            append_column(row, 2, width, &mut values)?;
            class_in(row)
        })?;
        Ok(ClassTemplates { classes, values })
    }

    fn classes_changed_after(&self, revision: i64) -> Result<Vec<usize>> {
        if self.version == Version::One {
            return Ok(Vec::new());
        }
        self.all("SELECT number FROM classes WHERE revision > ?", [revision], |row| count(row, 0))
    }

    fn samples(&self, filter: Filter<'_>, dimensions: usize, visit: &mut dyn FnMut(i64, Sample<'_>)) -> Result<()> {
        let (condition, value): (_, &dyn ToSql) = match filter {
            // The plus keeps SQLite from going through the index, and sorting afterwards.
            Filter::Enrolled => ("+class !=", &(STRANGER as i64)),
            Filter::Strangers => ("class =", &(STRANGER as i64)),
            Filter::Class(class) => ("class =", &(class as i64)),
            Filter::Id(id) => ("id =", &id.to_owned()),
            Filter::Digest(digest) => ("digest =", &digest.cast_signed()),
            Filter::Source(source) => ("source =", &source.cast_signed()),
        };
        let newer_columns = if self.version == Version::One { "NULL, NULL" } else { "first_class, stranger" };
        let sql = format!(
            "SELECT number, id, class, digest, source, vector, {newer_columns} FROM samples WHERE {condition} ? ORDER BY number"
        );
        let mut vector = Vec::new();
        self.all(&sql, [value], |row| {
            vector.clear();
            append_column(row, 5, dimensions, &mut vector)?;
            let checksum = |column| row.get::<_, Option<i64>>(column);
            let owner = match count(row, 2)? {
                STRANGER => Owner::Stranger(row.get_ref(7)?.as_str()?),
                class => Owner::Class(class),
            };
            let sample = Sample {
                id: row.get_ref(1)?.as_str()?,
                owner,
                digest: row.get::<_, i64>(3)?.cast_unsigned(),
                source: checksum(4)?.map(i64::cast_unsigned),
                first_class: checksum(6)?.map(i64::cast_unsigned),
                vector: &vector,
            };
            visit(row.get(0)?, sample);
            Ok(())
        })?;
        Ok(())
    }
}

impl Transaction for SqliteTransaction<'_> {
    fn set_state(&mut self, state: &State) -> Result<()> {
        self.set_bytes(STATE, Some(&state_to_bytes(state, self.path)?))
    }

    fn set_document(&mut self, document: Document, bytes: Option<&[u8]>) -> Result<()> {
        self.set_bytes(name_of(document), bytes)
    }

    fn add_class(&mut self, class: usize, name: &str) -> Result<()> {
        let sql = "INSERT INTO classes (number, name, template) VALUES (?, ?, x'')";
        self.execute(sql, params![class as i64, name]).map(drop)
    }

    fn set_template(&mut self, class: usize, template: &[f64], revision: i64) -> Result<()> {
        let sql = "UPDATE classes SET template = ?, revision = ? WHERE number = ?";
        self.execute(sql, params![vector_to_bytes(template), revision, class as i64]).map(drop)
    }

    fn remove_class(&mut self, class: usize) -> Result<()> {
        self.execute("DELETE FROM classes WHERE number = ?", [class as i64]).map(drop)
    }

    fn add_sample(&mut self, sample: &Sample<'_>) -> Result<bool> {
        let sql = "INSERT INTO samples (id, class, stranger, digest, source, first_class, vector)
            VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING";
        let (class, stranger) = match sample.owner {
            Owner::Class(class) => (class, None),
            Owner::Stranger(name) => (STRANGER, Some(name)),
        };
        let values = params![
            sample.id,
            class as i64,
            stranger,
            sample.digest.cast_signed(),
            sample.source.map(u64::cast_signed),
            sample.first_class.map(u64::cast_signed),
            vector_to_bytes(sample.vector),
        ];
        Ok(self.execute(sql, values)? > 0)
    }

    fn move_sample(&mut self, sample: i64, class: usize, first_class: Option<u64>) -> Result<()> {
        let sql = "UPDATE samples SET class = ?, first_class = ?, stranger = NULL WHERE number = ?";
        self.execute(sql, params![class as i64, first_class.map(u64::cast_signed), sample]).map(drop)
    }

    fn remove_sample(&mut self, sample: i64) -> Result<()> {
        self.execute("DELETE FROM samples WHERE number = ?", [sample]).map(drop)
    }

    fn commit(self: Box<Self>) -> Result<()> {
        self.transaction.commit().at(self.path)
    }
}

/// Appends the `length` values of the vector in a column.
fn append_column(row: &Row, column: usize, length: usize, values: &mut Vec<f64>) -> rusqlite::Result<()> {
    let appended = append_vector(row.get_ref(column)?.as_blob()?, length, values);
    appended.map_err(|cause| rusqlite::Error::FromSqlConversionFailure(column, Type::Blob, cause.into()))
}

/// A column that holds a count or a class's number.
fn count(row: &Row, column: usize) -> rusqlite::Result<usize> {
    row.get::<_, u32>(column).map(|count| count as usize)
}

fn class_in(row: &Row) -> rusqlite::Result<Class> {
    Ok(Class { number: count(row, 0)?, name: row.get(1)? })
}
