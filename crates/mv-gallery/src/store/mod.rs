//! A gallery in one SQLite file.

mod change;
mod read;
mod vector;

use std::path::{Path, PathBuf};
use std::time::Duration;

use mv_core::{ModelFile, Pipeline};
use mv_metric::{SavedScorer, Templates};
use rusqlite::{Connection, ErrorCode, OpenFlags, Transaction, TransactionBehavior};

pub use self::change::Added;
pub use self::read::{Candidate, Counts, Selection};
use crate::{Error, Result};

/// `mvGa`, in the file's header.
const APPLICATION: i32 = 0x6D76_4761;
const FORMAT_VERSION: i32 = 1;
/// How long to wait for another process's change.
const PATIENCE: Duration = Duration::from_secs(3600);

/// `digest` is of a sample's vector, and `source` of the image that it was made from.
const SCHEMA: &str = "
    CREATE TABLE gallery (
        scorer BLOB NOT NULL, strangers BLOB NOT NULL, enrolled REAL NOT NULL, alike TEXT, alike_to TEXT
    ) STRICT;
    CREATE TABLE classes (number INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, template BLOB NOT NULL) STRICT;
    CREATE TABLE samples (
        number INTEGER PRIMARY KEY, class INTEGER NOT NULL, id TEXT NOT NULL UNIQUE,
        digest INTEGER NOT NULL, source INTEGER, vector BLOB NOT NULL
    ) STRICT;
    CREATE INDEX samples_by_class ON samples (class);
    CREATE INDEX samples_by_digest ON samples (digest);
    CREATE INDEX samples_by_source ON samples (source) WHERE source IS NOT NULL;
";

/// Labelled vectors, the scorer for them, and how well strangers do against them.
///
/// Each change is one transaction, and each reading sees the gallery between two. Other processes are waited for.
#[derive(Debug)]
pub struct Store {
    path: PathBuf,
    connection: Connection,
    scorer: SavedScorer,
}

impl Store {
    /// Whether a gallery is at `path`, or is being made there.
    pub fn is_at(path: impl AsRef<Path>) -> bool {
        let mut header = [0; 72];
        std::fs::File::open(path).and_then(|mut file| std::io::Read::read_exact(&mut file, &mut header)).is_ok()
            && header.starts_with(b"SQLite format 3")
            && header.ends_with(&APPLICATION.to_be_bytes())
    }

    /// Opens a gallery.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if !path.exists() {
            return Err(Error::Missing { path: path.into() });
        }
        let open = || {
            let connection = connect(path, OpenFlags::empty())?;
            let bytes = saved_scorer(&*connection.unchecked_transaction()?, path)?
                .ok_or_else(|| Error::Missing { path: path.into() })?;
            let file = ModelFile::from_bytes(&bytes, path).map_err(mv_metric::Error::from)?;
            Ok(Self { path: path.into(), connection, scorer: SavedScorer::from_file(&file)? })
        };
        located(open(), path)
    }

    /// A gallery for this scorer, which comes to be with its first change. If one is there by then, it must have the same
    /// scorer.
    pub fn create(path: impl AsRef<Path>, scorer: SavedScorer) -> Result<Self> {
        let path = path.as_ref();
        let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
        folder.map_err(|cause| Error::File { path: path.into(), cause: cause.into() })?;
        let connection = located(connect(path, OpenFlags::SQLITE_OPEN_CREATE), path)?;
        Ok(Self { path: path.into(), connection, scorer: without_samples(scorer) })
    }

    /// Its scorer, which also knows the model that its vectors are from.
    pub fn scorer(&self) -> &SavedScorer {
        &self.scorer
    }

    /// If it knows no model, it remembers this one with its next change.
    pub fn adopt(&mut self, pipeline: &Pipeline) {
        self.scorer.pipeline.get_or_insert_with(|| pipeline.clone());
    }

    /// Whether `other` is its scorer, whichever model that remembers.
    pub fn has_scorer(&self, other: &SavedScorer) -> bool {
        let mut other = without_samples(other.clone());
        (other.pipeline, other.feature_names) = (self.scorer.pipeline.clone(), self.scorer.feature_names.clone());
        self.bytes_of(&other).ok() == self.bytes_of(&self.scorer).ok()
    }

    fn templates(&self) -> Templates<'_> {
        Templates(&self.scorer.scorer)
    }

    fn bytes_of(&self, scorer: &SavedScorer) -> Result<Vec<u8>> {
        scorer.to_file()?.to_bytes().map_err(|cause| Error::File { path: self.path.clone(), cause: cause.into() })
    }

    fn read<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        located(self.connection.unchecked_transaction().map_err(Error::from).and_then(|_snapshot| work()), &self.path)
    }

    fn write<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let change = || {
            // A file's pages keep the size that they start with, and a search reads large ones faster.
            self.connection
                .execute_batch("PRAGMA page_size = 8192; PRAGMA secure_delete = ON; PRAGMA cache_size = -200000")?;
            let transaction = Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
            match saved_scorer(&transaction, &self.path)? {
                None => {
                    transaction.execute_batch(SCHEMA)?;
                    transaction.pragma_update(None, "application_id", APPLICATION)?;
                    transaction.pragma_update(None, "user_version", FORMAT_VERSION)?;
                    transaction.execute(
                        "INSERT INTO gallery VALUES (?, x'', 0, NULL, NULL)",
                        [self.bytes_of(&self.scorer)?],
                    )?;
                }
                Some(bytes) => {
                    let saved = SavedScorer::from_file(
                        &ModelFile::from_bytes(&bytes, &self.path).map_err(mv_metric::Error::from)?,
                    )?;
                    let pipelines = saved.pipeline.as_ref().zip(self.scorer.pipeline.as_ref());
                    let is_alike = saved.feature_names == self.scorer.feature_names
                        && pipelines.is_none_or(|(a, b)| a.mismatch(b).is_none());
                    if !is_alike || !self.has_scorer(&saved) {
                        return Err(Error::OtherScorer { path: self.path.clone() });
                    }
                    if saved.pipeline.is_none() && self.scorer.pipeline.is_some() {
                        transaction.execute("UPDATE gallery SET scorer = ?", [self.bytes_of(&self.scorer)?])?;
                    }
                }
            }
            let outcome = work()?;
            transaction.commit()?;
            Ok(outcome)
        };
        located(change(), &self.path)
    }
}

/// These parts are made from single samples and classes, which could then not be removed.
fn without_samples(mut scorer: SavedScorer) -> SavedScorer {
    (scorer.familiarity, scorer.fitted_rows) = (None, None);
    scorer
}

fn connect(path: &Path, flags: OpenFlags) -> Result<Connection> {
    if path.is_dir() {
        return Err(Error::Foreign { path: path.into() });
    }
    // Some relative names have a meaning to SQLite. Even a reader writes, to undo a change that was killed.
    let absolute = std::path::absolute(path).map_err(|cause| Error::File { path: path.into(), cause: cause.into() })?;
    let connection = Connection::open_with_flags(
        absolute,
        flags | OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    connection.busy_timeout(PATIENCE)?;
    Ok(connection)
}

/// `None` if the file is empty, as it is if its first change was killed.
fn saved_scorer(connection: &Connection, path: &Path) -> Result<Option<Vec<u8>>> {
    let number = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
    match (number("application_id")?, number("user_version")?) {
        (APPLICATION, ..=FORMAT_VERSION) => {
            Ok(Some(connection.query_row("SELECT scorer FROM gallery", [], |row| row.get(0))?))
        }
        (APPLICATION, found) => Err(Error::Newer { path: path.into(), found, supported: FORMAT_VERSION }),
        _ if path.metadata().is_ok_and(|file| file.len() == 0) => Ok(None),
        _ => Err(Error::Foreign { path: path.into() }),
    }
}

fn located<T>(outcome: Result<T>, path: &Path) -> Result<T> {
    outcome.map_err(|error| match error {
        Error::Database(cause) => match cause.sqlite_error_code() {
            Some(ErrorCode::NotADatabase) => Error::Foreign { path: path.into() },
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::Unknown) | None => {
                Error::Damaged { path: path.into(), reason: cause.to_string() }
            }
            _ => Error::File { path: path.into(), cause: cause.into() },
        },
        _ => error,
    })
}
