use std::fmt::Display;
use std::path::{Path, PathBuf};

use mv_core::Cancelled;

/// The result of this crate's fallible functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure to open, change or search a gallery, or to cluster or audit. Each message is complete without its sources.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    #[error("there is no gallery {path}; enrol something to make one")]
    Missing { path: PathBuf },
    #[error("{path} is no gallery, and is left alone; the gallery comes first, and then the data")]
    Foreign { path: PathBuf },
    #[error(
        "{path} was saved by a newer multiverse (format {found}; this one reads up to {supported}); upgrade to open it"
    )]
    Newer { path: PathBuf, found: i32, supported: i32 },
    #[error("{path} is damaged: {reason}; copy it again, or enrol into a new gallery")]
    Damaged { path: PathBuf, reason: String },
    #[error("{path} has another scorer or model; enrol into a new gallery")]
    OtherScorer { path: PathBuf },
    #[error("{path} has no {what} {name:?}")]
    NotThere { path: PathBuf, what: &'static str, name: String },
    #[error(
        "{path} has no id {id:?} among the classes that were given; to select both, give each in a call of its own"
    )]
    NotInClasses { path: PathBuf, id: String },
    #[error("another process has kept {path} locked for minutes, so it is as it was; try again when that has finished")]
    Busy { path: PathBuf },
    #[error(
        "{path} is damaged: a killed run left its journal, and that was then applied to another copy of the gallery, as \
         happens when a backup is copied over it. The journal is gone now, so copy the backup again"
    )]
    ForeignJournal { path: PathBuf },
    #[error(
        "the samples are removed from {path}, but traces of them may stay in the file, as it could not be written anew: \
         {cause}. Make room for twice its size beside it, and remove them again"
    )]
    NotScrubbed { path: PathBuf, cause: Box<dyn std::error::Error + Send + Sync> },
    #[error("cannot use {path}, which is as it was: {cause}")]
    File { path: PathBuf, cause: Box<dyn std::error::Error + Send + Sync> },
    #[error("{path} cannot be used as the address of a database: {problem}")]
    Address { path: PathBuf, problem: &'static str },
    /// The connection to a database server failed or was lost. The next call connects again.
    #[error("cannot reach {path}: {cause}")]
    Unreachable { path: PathBuf, cause: String },
    #[error("{path} holds a gallery already, which is left alone; copy to a new place")]
    Occupied { path: PathBuf },
    /// A failure of a [`Refit`](crate::Refit), or of the machine.
    #[error(transparent)]
    Other(Box<dyn std::error::Error + Send + Sync>),
    #[error("cancelled")]
    Cancelled(#[from] Cancelled),
    #[error(transparent)]
    Scoring(mv_metric::Error),
    #[error(transparent)]
    Embeddings(mv_linalg::Error),
}

impl Error {
    pub(crate) fn file(path: &Path, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::File { path: path.into(), cause: cause.into() }
    }

    pub(crate) fn damaged(path: &Path, reason: impl Display) -> Self {
        Self::Damaged { path: path.into(), reason: reason.to_string() }
    }
}

mv_core::wrap_errors!(Error { Scoring(mv_metric::Error), Embeddings(mv_linalg::Error) });
