//! A gallery in one SQLite file.

mod journal;
mod rewrite;
mod schema;
mod transaction;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use self::transaction::SqliteTransaction;
use super::{Access, Snapshot, Storage, Transaction};
use crate::{Error, Result};

/// How long to wait for another process, where nobody can be told of that or can cancel it.
const PATIENCE: Duration = Duration::from_secs(300);
/// How long [`Storage::is_busy`] waits.
const MOMENT: Duration = Duration::from_millis(200);
/// Room for every statement that is used more than once.
const CACHED_STATEMENTS: usize = 32;

/// [`Storage`] in one SQLite file, which several processes may share. A file of an earlier format is read as it is, and
/// is migrated by its first change.
#[derive(Debug)]
pub struct SqliteStorage {
    path: PathBuf,
    absolute: PathBuf,
    /// Where SQLite keeps its rollback journal during a change.
    journal: PathBuf,
    file: Option<FileId>,
    connection: Connection,
}

/// A file's device and inode.
type FileId = (u64, u64);

impl SqliteStorage {
    /// Whether a gallery is at `path`, or is being made there.
    pub fn is_at(path: impl AsRef<Path>) -> bool {
        let Ok(absolute) = std::path::absolute(path) else { return false };
        if !absolute.is_file() {
            return false;
        }
        match application_of(&absolute) {
            Ok(application) => application == schema::APPLICATION,
            // It is a database that is being changed, that has a change to undo, or that is damaged.
            Err(cause) => matches!(
                cause.sqlite_error_code(),
                Some(ErrorCode::DatabaseBusy | ErrorCode::ReadOnly | ErrorCode::DatabaseCorrupt)
            ),
        }
    }

    /// Opens a file that is there.
    ///
    /// # Errors
    /// If nothing is at `path`, or if it is a folder or cannot be opened.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if !path.exists() {
            return Err(Error::Missing { path: path.into() });
        }
        Self::connect(path, OpenFlags::empty())
    }

    /// Opens a file, or makes an empty one that only its owner may read, with any folders on the way to it.
    ///
    /// # Errors
    /// If `path` is a folder, or if the file cannot be made or opened.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder).map_err(|cause| Error::file(path, cause))?;
        }
        if let Err(cause) = create_private(path)
            && cause.kind() != ErrorKind::AlreadyExists
        {
            return Err(Error::file(path, cause));
        }
        let storage = Self::connect(path, OpenFlags::SQLITE_OPEN_CREATE)?;
        // An empty file may have been there, or a link to none. Some file systems have no permissions to set.
        #[cfg(unix)]
        if path.metadata().is_ok_and(|file| file.len() <= 1) {
            let _ = std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600));
        }
        Ok(storage)
    }

    fn connect(path: &Path, flags: OpenFlags) -> Result<Self> {
        if path.is_dir() {
            return Err(Error::Foreign { path: path.into() });
        }
        // Some relative names have a meaning to SQLite.
        let absolute = std::path::absolute(path).map_err(|cause| Error::file(path, cause))?;
        // Even a reader writes, to undo a change that was killed.
        let flags = flags | OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&absolute, flags).at(path)?;
        connection.busy_timeout(PATIENCE).at(path)?;
        connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        let canonical = absolute.canonicalize().map_err(|cause| Error::file(path, cause))?;
        let journal = beside(&canonical, "-journal");
        Ok(Self { path: path.into(), file: file_id(&absolute), absolute, journal, connection })
    }

    fn begin(&mut self, access: Access) -> Result<SqliteTransaction<'_>> {
        self.undo_killed_change()?;
        self.begin_as_it_is(access)
    }

    fn begin_as_it_is(&mut self, access: Access) -> Result<SqliteTransaction<'_>> {
        let behaviour = match access {
            Access::Read => TransactionBehavior::Deferred,
            Access::Write => {
                // A file's pages keep the size that they start with, and a search reads large ones faster.
                let pragmas = "PRAGMA page_size = 8192; PRAGMA secure_delete = ON; PRAGMA cache_size = -200000";
                self.connection.execute_batch(pragmas).at(&self.path)?;
                TransactionBehavior::Immediate
            }
        };
        let transaction = self.connection.transaction_with_behavior(behaviour).at(&self.path)?;
        let version = schema::version(&transaction, &self.path, &self.absolute)?;
        Ok(SqliteTransaction { transaction, version, path: &self.path })
    }

    /// Lets SQLite roll back the journal of a killed change, if there is one, and checks the outcome.
    fn undo_killed_change(&mut self) -> Result<()> {
        if !self.journal.exists() || !self.needs_undoing() {
            return Ok(());
        }
        let gallery = self.begin_as_it_is(Access::Read)?;
        if journal::is_whole(&gallery)? { Ok(()) } else { Err(journal::mark_as_spoilt(gallery)) }
    }

    /// Whether the journal is that of a killed change, and not of one under way. A connection that may not write then
    /// fails.
    fn needs_undoing(&self) -> bool {
        application_of(&self.absolute).is_err_and(|cause| cause.sqlite_error_code() == Some(ErrorCode::ReadOnly))
    }
}

impl Storage for SqliteStorage {
    fn path(&self) -> &Path {
        &self.path
    }

    fn is_busy(&mut self, access: Access) -> Result<bool> {
        self.connection.busy_timeout(MOMENT).at(&self.path)?;
        let outcome = self.begin(access).map(drop);
        self.connection.busy_timeout(PATIENCE).at(&self.path)?;
        match outcome {
            Err(Error::Busy { .. }) => Ok(true),
            outcome => outcome.map(|()| false),
        }
    }

    fn read(&mut self) -> Result<Box<dyn Snapshot + '_>> {
        Ok(Box::new(self.begin(Access::Read)?))
    }

    fn write(&mut self) -> Result<Box<dyn Transaction + '_>> {
        let mut change = self.begin(Access::Write)?;
        change.bring_up_to_date()?;
        Ok(Box::new(change))
    }

    fn scrub(&mut self) -> Result<()> {
        let rewritten = rewrite::rewrite(&mut self.connection, &self.absolute);
        rewritten.map_err(|cause| Error::NotScrubbed { path: self.path.clone(), cause })
    }

    fn is_replaced(&self) -> bool {
        file_id(&self.absolute) != self.file
    }
}

/// The number in a database's header. It is read by SQLite, since closing any other handle of the file would drop this
/// process's locks on it.
fn application_of(absolute: &Path) -> rusqlite::Result<i32> {
    let connection = Connection::open_with_flags(absolute, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    connection.busy_timeout(Duration::ZERO)?;
    connection.pragma_query_value(None, "application_id", |row| row.get(0))
}

/// The path with this ending added.
fn beside(path: &Path, ending: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(ending);
    name.into()
}

/// Makes an empty file that only its owner may read. SQLite gives a journal the permissions of its database.
fn create_private(path: &Path) -> std::io::Result<()> {
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path).map(drop)
}

/// Identifies a file without opening it, since closing it again would drop this process's locks on it.
#[cfg(unix)]
fn file_id(path: &Path) -> Option<FileId> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

/// Elsewhere an open file cannot be replaced.
#[cfg(not(unix))]
fn file_id(_path: &Path) -> Option<FileId> {
    None
}

/// Puts SQLite's errors in a user's words.
trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for rusqlite::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| match cause.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => Error::Busy { path: path.into() },
            Some(ErrorCode::NotADatabase) => Error::Foreign { path: path.into() },
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::Unknown) | None => Error::damaged(path, cause),
            Some(_) => Error::file(path, cause),
        })
    }
}
