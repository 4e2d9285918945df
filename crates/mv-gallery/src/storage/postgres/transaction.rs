//! The statements that read and change a gallery's tables in PostgreSQL.

use std::cell::RefCell;
use std::ops::Range;

use postgres::Row;
use postgres::types::{FromSql, ToSql};

use super::connection::{At, Connection, Values};
use super::schema::{FORMAT, NEWEST, TABLES};
use super::server::Server;
use crate::storage::encoding::{
    STATE, STRANGER, append_vector, name_of, state_from_bytes, state_to_bytes, vector_to_bytes,
};
use crate::storage::{Class, ClassTemplates, Document, Filter, Owner, Sample, Snapshot, State, Transaction};
use crate::{Error, Result};

/// A transaction that has begun. Dropping it uncommitted undoes it.
pub(super) struct PostgresTransaction<'a> {
    connection: RefCell<&'a mut Connection>,
    server: &'a Server,
    has_tables: bool,
    has_ended: bool,
}

impl<'a> PostgresTransaction<'a> {
    pub fn new(connection: &'a mut Connection, server: &'a Server, has_tables: bool) -> Self {
        Self { connection: RefCell::new(connection), server, has_tables, has_ended: false }
    }

    /// Refuses tables that this release cannot use as a gallery.
    pub fn check_format(&self) -> Result<()> {
        if !self.has_tables {
            return Ok(());
        }
        let path = self.server.name.clone();
        let format = self.bytes(FORMAT)?.and_then(|text| String::from_utf8(text).ok()?.parse().ok());
        match format {
            Some(NEWEST) => Ok(()),
            Some(found) => Err(Error::Newer { path, found, supported: NEWEST }),
            None => Err(Error::Foreign { path }),
        }
    }

    /// Makes the tables if there are none, as the first step of a change.
    pub fn make_tables(&mut self) -> Result<()> {
        if self.has_tables {
            return Ok(());
        }
        // A user who has been given the schema may well lack the right to make one.
        let schema = &self.server.schema;
        if self.one("SELECT 1 FROM pg_namespace WHERE nspname = $1", &[schema], |_| Ok(()))?.is_none() {
            self.connection.get_mut().run(&format!("CREATE SCHEMA {schema}"))?;
        }
        self.connection.get_mut().run(TABLES)?;
        self.has_tables = true;
        self.set_bytes(FORMAT, Some(NEWEST.to_string().as_bytes()))
    }

    fn execute(&mut self, sql: &str, values: Values<'_>) -> Result<u64> {
        self.connection.get_mut().execute(sql, values)
    }

    /// Runs a query, and reads each of its rows.
    fn all<T>(&self, sql: &str, values: Values<'_>, mut read: impl FnMut(&Row) -> Result<T>) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.connection.borrow_mut().visit(sql, values, |row| {
            all.push(read(row)?);
            Ok(())
        })?;
        Ok(all)
    }

    /// Runs a query that gives at most one row, and reads that.
    fn one<T>(&self, sql: &str, values: Values<'_>, read: impl FnMut(&Row) -> Result<T>) -> Result<Option<T>> {
        Ok(self.all(sql, values, read)?.pop())
    }

    fn bytes(&self, name: &str) -> Result<Option<Vec<u8>>> {
        if !self.has_tables {
            return Ok(None);
        }
        self.one("SELECT bytes FROM documents WHERE name = $1", &[&name], |row| self.value(row, 0))
    }

    fn set_bytes(&mut self, name: &str, bytes: Option<&[u8]>) -> Result<()> {
        let replace = "INSERT INTO documents VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET bytes = $2";
        match bytes {
            Some(bytes) => self.execute(replace, &[&name, &bytes])?,
            None => self.execute("DELETE FROM documents WHERE name = $1", &[&name])?,
        };
        Ok(())
    }

    fn value<'r, T: FromSql<'r>>(&self, row: &'r Row, column: usize) -> Result<T> {
        row.try_get(column).at(&self.server.name)
    }

    /// A column that holds a count or a class's number.
    fn count(&self, row: &Row, column: usize) -> Result<usize> {
        usize::try_from(self.value::<i64>(row, column)?).map_err(|cause| Error::damaged(&self.server.name, cause))
    }

    /// A column that holds a name or an id.
    fn text<'r>(&self, row: &'r Row, column: usize) -> Result<&'r str> {
        str::from_utf8(self.value(row, column)?).map_err(|cause| Error::damaged(&self.server.name, cause))
    }

    fn checksum(&self, row: &Row, column: usize) -> Result<Option<u64>> {
        Ok(self.value::<Option<i64>>(row, column)?.map(i64::cast_unsigned))
    }

    /// Appends the `length` values of the vector in a column.
    fn append_column(&self, row: &Row, column: usize, length: usize, values: &mut Vec<f64>) -> Result<()> {
        let bytes = self.value(row, column)?;
        append_vector(bytes, length, values).map_err(|cause| Error::damaged(&self.server.name, cause))
    }

    fn class_in(&self, row: &Row) -> Result<Class> {
        Ok(Class { number: self.count(row, 0)?, name: self.text(row, 1)?.into() })
    }
}

impl Snapshot for PostgresTransaction<'_> {
    fn state(&self) -> Result<Option<State>> {
        self.bytes(STATE)?.map(|bytes| state_from_bytes(&bytes, &self.server.name)).transpose()
    }

    fn document(&self, document: Document) -> Result<Option<Vec<u8>>> {
        self.bytes(name_of(document))
    }

    fn class_number(&self, name: &str) -> Result<Option<usize>> {
        let sql = "SELECT number FROM classes WHERE folded = $1 AND name = $2";
        self.one(sql, &[&folded(name), &name.as_bytes()], |row| self.count(row, 0))
    }

    fn names_in_any_case(&self, name: &str) -> Result<Vec<String>> {
        self.all("SELECT name FROM classes WHERE folded = $1", &[&folded(name)], |row| Ok(self.text(row, 0)?.into()))
    }

    fn class_name(&self, class: usize) -> Result<String> {
        let sql = "SELECT name FROM classes WHERE number = $1";
        let name = self.one(sql, &[&(class as i64)], |row| Ok(self.text(row, 0)?.into()))?;
        name.ok_or_else(|| Error::damaged(&self.server.name, "a sample's class is missing"))
    }

    fn classes(&self) -> Result<Vec<Class>> {
        self.all("SELECT number, name FROM classes ORDER BY number", &[], |row| self.class_in(row))
    }

    fn class_sizes(&self) -> Result<Vec<(String, usize)>> {
        let sql = "SELECT name, (SELECT count(*) FROM samples WHERE class = classes.number) FROM classes ORDER BY name";
        self.all(sql, &[], |row| Ok((self.text(row, 0)?.into(), self.count(row, 1)?)))
    }

    fn templates(&self, classes: Range<usize>, width: usize) -> Result<ClassTemplates> {
        let sql = "SELECT number, name, template FROM classes WHERE number >= $1 AND number < $2 ORDER BY number";
        let mut values = Vec::with_capacity(classes.len() * width);
        let classes = self.all(sql, &[&(classes.start as i64), &(classes.end as i64)], |row| {
            self.append_column(row, 2, width, &mut values)?;
            self.class_in(row)
        })?;
        Ok(ClassTemplates { classes, values })
    }

    fn classes_changed_after(&self, revision: i64) -> Result<Vec<usize>> {
        self.all("SELECT number FROM classes WHERE revision > $1", &[&revision], |row| self.count(row, 0))
    }

    fn samples(&self, filter: Filter<'_>, dimensions: usize, visit: &mut dyn FnMut(i64, Sample<'_>)) -> Result<()> {
        let (condition, value): (_, &(dyn ToSql + Sync)) = match filter {
            Filter::Enrolled => ("class <>", &(STRANGER as i64)),
            Filter::Strangers => ("class =", &(STRANGER as i64)),
            Filter::Class(class) => ("class =", &(class as i64)),
            Filter::Id(id) => ("id =", &id.as_bytes()),
            Filter::Digest(digest) => ("digest =", &digest.cast_signed()),
            Filter::Source(source) => ("source =", &source.cast_signed()),
        };
        // The sum keeps the planner from reading every sample in order, to find the few that are wanted.
        let order = if filter == Filter::Enrolled { "number" } else { "number + 0" };
        let columns = "number, id, class, digest, source, vector, first_class, stranger";
        let sql = format!("SELECT {columns} FROM samples WHERE {condition} $1 ORDER BY {order}");
        let mut vector = Vec::new();
        self.connection.borrow_mut().visit(&sql, &[value], |row| {
            vector.clear();
            self.append_column(row, 5, dimensions, &mut vector)?;
            let owner = match self.count(row, 2)? {
                STRANGER => Owner::Stranger(self.text(row, 7)?),
                class => Owner::Class(class),
            };
            let id = self.text(row, 1)?;
            let digest = self.value::<i64>(row, 3)?.cast_unsigned();
            let source = self.checksum(row, 4)?;
            let first_class = self.checksum(row, 6)?;
            visit(self.value(row, 0)?, Sample { id, owner, digest, source, first_class, vector: &vector });
            Ok(())
        })
    }
}

impl Transaction for PostgresTransaction<'_> {
    fn set_state(&mut self, state: &State) -> Result<()> {
        self.set_bytes(STATE, Some(&state_to_bytes(state, &self.server.name)?))
    }

    fn set_document(&mut self, document: Document, bytes: Option<&[u8]>) -> Result<()> {
        self.set_bytes(name_of(document), bytes)
    }

    fn add_class(&mut self, class: usize, name: &str) -> Result<()> {
        let sql = "INSERT INTO classes (number, name, folded) VALUES ($1, $2, $3)";
        self.execute(sql, &[&(class as i64), &name.as_bytes(), &folded(name)]).map(drop)
    }

    fn set_template(&mut self, class: usize, template: &[f64], revision: i64) -> Result<()> {
        let sql = "UPDATE classes SET template = $1, revision = $2 WHERE number = $3";
        self.execute(sql, &[&vector_to_bytes(template), &revision, &(class as i64)]).map(drop)
    }

    fn remove_class(&mut self, class: usize) -> Result<()> {
        self.execute("DELETE FROM classes WHERE number = $1", &[&(class as i64)]).map(drop)
    }

    fn add_sample(&mut self, sample: &Sample<'_>) -> Result<bool> {
        let sql = "INSERT INTO samples (id, class, stranger, digest, source, first_class, vector)
            VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING";
        let (class, stranger) = match sample.owner {
            Owner::Class(class) => (class, None),
            Owner::Stranger(name) => (STRANGER, Some(name.as_bytes())),
        };
        let values: Values<'_> = &[
            &sample.id.as_bytes(),
            &(class as i64),
            &stranger,
            &sample.digest.cast_signed(),
            &sample.source.map(u64::cast_signed),
            &sample.first_class.map(u64::cast_signed),
            &vector_to_bytes(sample.vector),
        ];
        Ok(self.execute(sql, values)? > 0)
    }

    fn move_sample(&mut self, sample: i64, class: usize, first_class: Option<u64>) -> Result<()> {
        let sql = "UPDATE samples SET class = $1, first_class = $2, stranger = NULL WHERE number = $3";
        self.execute(sql, &[&(class as i64), &first_class.map(u64::cast_signed), &sample]).map(drop)
    }

    fn remove_sample(&mut self, sample: i64) -> Result<()> {
        self.execute("DELETE FROM samples WHERE number = $1", &[&sample]).map(drop)
    }

    fn commit(mut self: Box<Self>) -> Result<()> {
        self.has_ended = true;
        self.connection.get_mut().run("COMMIT").map_err(|error| match error {
            Error::Unreachable { path, cause } => Error::Unreachable {
                path,
                cause: format!("{cause}. The change may have been made; it is safe to repeat"),
            },
            error => error,
        })
    }
}

impl Drop for PostgresTransaction<'_> {
    fn drop(&mut self) {
        if !self.has_ended {
            self.connection.get_mut().roll_back();
        }
    }
}

fn folded(name: &str) -> Vec<u8> {
    name.as_bytes().to_ascii_lowercase()
}
