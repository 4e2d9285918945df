//! One connection to PostgreSQL, with its prepared statements, and its errors in a user's words.

use std::collections::HashMap;
use std::error::Error as _;
use std::path::{Path, PathBuf};

use postgres::error::SqlState;
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::ToSql;
use postgres::{Client, Row, SimpleQueryMessage, Statement};

use super::server::Server;
use crate::{Error, Result};

/// Every statement has an index to use. The planner would not see that from the statistics of a table that was small
/// when a large enrolment began. The server must also notice soon that a writer's machine is gone, to free its lock.
const SESSION: &str = "
    SET enable_seqscan = off; SET jit = off; SET client_min_messages = error;
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3
";

/// The values of a statement's parameters.
pub(super) type Values<'a> = &'a [&'a (dyn ToSql + Sync)];

pub(super) struct Connection {
    client: Client,
    statements: HashMap<String, Statement>,
    /// What messages call the gallery.
    name: PathBuf,
}

impl Connection {
    pub fn open(server: &Server) -> Result<Self> {
        let mut connection = Self { client: server.connect()?, statements: HashMap::new(), name: server.name.clone() };
        connection.run(&format!("SET search_path = {}; {SESSION}", server.schema))?;
        Ok(connection)
    }

    /// Runs the statements that start a transaction, and gives the identifier of the gallery's tables if it has any.
    pub fn begin(&mut self, statements: &str) -> Result<Option<u32>> {
        // A query of the catalogue sees what the transaction sees, which a cached lookup of the name may not.
        let find_tables =
            "SELECT tables.oid FROM pg_class tables JOIN pg_namespace schemas ON schemas.oid = relnamespace
            WHERE relname = 'documents' AND nspname = current_setting('search_path')";
        let replies = self.client.simple_query(&format!("{statements}; {find_tables}")).at(&self.name);
        if replies.is_err() {
            self.roll_back();
        }
        // The last reply ends the query, and the one before is its row if it has one.
        let replies = replies?;
        let [.., SimpleQueryMessage::Row(row), _] = &replies[..] else { return Ok(None) };
        Ok(row.get(0).and_then(|identifier| identifier.parse().ok()))
    }

    /// Ends the transaction without its changes. If this fails, the connection is lost, which does the same.
    pub fn roll_back(&mut self) {
        let _ = self.client.batch_execute("ROLLBACK");
    }

    /// Runs statements that take no parameters and give no rows.
    pub fn run(&mut self, statements: &str) -> Result<()> {
        self.client.batch_execute(statements).at(&self.name)
    }

    /// Runs a statement, and gives the number of rows that changed.
    pub fn execute(&mut self, sql: &str, values: Values<'_>) -> Result<u64> {
        let statement = self.prepared(sql)?;
        self.client.execute(&statement, values).at(&self.name)
    }

    /// Runs a query, and shows each row to `visit` as it arrives.
    pub fn visit(&mut self, sql: &str, values: Values<'_>, mut visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        let statement = self.prepared(sql)?;
        let mut rows = self.client.query_raw(&statement, values.iter().copied()).at(&self.name)?;
        while let Some(row) = rows.next().at(&self.name)? {
            visit(&row)?;
        }
        Ok(())
    }

    fn prepared(&mut self, sql: &str) -> Result<Statement> {
        if let Some(statement) = self.statements.get(sql) {
            return Ok(statement.clone());
        }
        let statement = self.client.prepare(sql).at(&self.name)?;
        self.statements.insert(sql.into(), statement.clone());
        Ok(statement)
    }
}

/// An error with its cause. The details that the server adds are left out, as they may quote a row.
pub(super) fn described(error: &postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(from_server), _) => from_server.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

/// Whether the server is gone, going or only a standby, so that the same request may succeed later.
fn is_lost(error: &postgres::Error) -> bool {
    const CONNECTION_EXCEPTION: &str = "08";
    const OPERATOR_INTERVENTION: &str = "57";
    match error.as_db_error() {
        Some(from_server) => {
            let class = from_server.code().code().get(..2);
            matches!(class, Some(CONNECTION_EXCEPTION | OPERATOR_INTERVENTION))
                || *from_server.code() == SqlState::READ_ONLY_SQL_TRANSACTION
                || from_server.parsed_severity() == Some(postgres::error::Severity::Fatal)
        }
        None => error.is_closed() || error.source().is_some_and(|cause| cause.is::<std::io::Error>()),
    }
}

/// Puts the driver's errors in a user's words.
pub(super) trait At<T> {
    fn at(self, name: &Path) -> Result<T>;
}

impl<T> At<T> for Result<T, postgres::Error> {
    fn at(self, name: &Path) -> Result<T> {
        self.map_err(|error| match error.code() {
            _ if is_lost(&error) => Error::Unreachable { path: name.into(), cause: described(&error) },
            Some(&SqlState::LOCK_NOT_AVAILABLE) => Error::Busy { path: name.into() },
            _ => Error::file(name, described(&error)),
        })
    }
}
