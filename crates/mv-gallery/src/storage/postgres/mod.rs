//! A gallery in one schema of a PostgreSQL database, which several machines may share.
//!
//! A reader has a snapshot, and waits for nobody. Writers take turns by an advisory lock.

mod connection;
mod schema;
mod server;
mod transaction;

use std::fmt;
use std::path::Path;

use self::connection::Connection;
use self::server::Server;
use self::transaction::PostgresTransaction;
use super::address::Address;
use super::{Access, Snapshot, Storage, Transaction};
use crate::{Error, Result};

/// How long [`Storage::is_busy`] waits for the lock.
const MOMENT: &str = "200ms";
/// How long to wait for the lock, where nobody can be told of that or can cancel it.
const PATIENCE: &str = "300s";

/// [`Storage`] in PostgreSQL. A connection that was lost is made again by the next transaction.
pub(super) struct PostgresStorage {
    server: Server,
    connection: Connection,
    /// The process that made the connection.
    process: u32,
    /// The identifier that the database has for the gallery's tables, once they have been seen.
    tables: Option<u32>,
    is_replaced: bool,
}

impl PostgresStorage {
    pub fn connect(address: &Address) -> Result<Self> {
        let server = Server::at(address)?;
        let connection = Connection::open(&server)?;
        Ok(Self { server, connection, process: std::process::id(), tables: None, is_replaced: false })
    }

    /// Starts a transaction with these statements, on a new connection if the last one turns out to be lost.
    fn begin(&mut self, statements: &str) -> Result<PostgresTransaction<'_>> {
        if self.process != std::process::id() {
            // A forked child has its parent's socket, which it must neither use nor close.
            let own = Connection::open(&self.server)?;
            std::mem::forget(std::mem::replace(&mut self.connection, own));
            self.process = std::process::id();
        }
        let tables = match self.connection.begin(statements) {
            Err(Error::Unreachable { .. }) => {
                self.connection = Connection::open(&self.server)?;
                // What answers now may be a backup or a standby, whose revisions mean something else.
                self.is_replaced = true;
                self.connection.begin(statements)?
            }
            outcome => outcome?,
        };
        let transaction = PostgresTransaction::new(&mut self.connection, &self.server, tables.is_some());
        let seen_before = std::mem::replace(&mut self.tables, tables);
        if seen_before.is_some() && seen_before != tables {
            self.is_replaced = true;
            let cause = "its tables have been dropped or replaced; try again".into();
            return Err(Error::Unreachable { path: self.server.name.clone(), cause });
        }
        if seen_before.is_none()
            && let Err(error) = transaction.check_format()
        {
            self.tables = None;
            return Err(error);
        }
        Ok(transaction)
    }

    /// Starts a transaction once it has the writers' lock, for which it waits no longer than its `patience`.
    fn begin_change(&mut self, patience: &str) -> Result<PostgresTransaction<'_>> {
        // Each statement must see the changes that were committed while the lock was awaited.
        let begin = "BEGIN ISOLATION LEVEL READ COMMITTED";
        let lock = format!("SELECT pg_advisory_xact_lock(hashtextextended('{}', 0))", self.server.schema);
        self.begin(&format!("{begin}; SET LOCAL lock_timeout = '{patience}'; {lock}"))
    }
}

impl Storage for PostgresStorage {
    fn path(&self) -> &Path {
        &self.server.name
    }

    fn is_busy(&mut self, access: Access) -> Result<bool> {
        if access == Access::Read {
            return Ok(false);
        }
        match self.begin_change(MOMENT) {
            Err(Error::Busy { .. }) => Ok(true),
            outcome => outcome.map(|_| false),
        }
    }

    fn read(&mut self) -> Result<Box<dyn Snapshot + '_>> {
        Ok(Box::new(self.begin("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")?))
    }

    fn write(&mut self) -> Result<Box<dyn Transaction + '_>> {
        let mut change = self.begin_change(PATIENCE)?;
        change.make_tables()?;
        Ok(Box::new(change))
    }

    /// Frees the space of removed rows. `VACUUM FULL` would also write the files anew, but would hold up the queries of
    /// every server for as long as any reader or backup runs.
    fn scrub(&mut self) -> Result<()> {
        self.connection.run("VACUUM (SKIP_LOCKED, TRUNCATE false) samples, classes, documents")
    }

    fn is_replaced(&self) -> bool {
        self.is_replaced
    }
}

impl fmt::Debug for PostgresStorage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("PostgresStorage").field(&self.server.name).finish()
    }
}
