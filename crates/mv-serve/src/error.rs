//! Why a server cannot start.

use std::io;
use std::path::PathBuf;

/// The result of this crate's fallible functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a server cannot start. No message holds a token or a password.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    #[error("cannot listen on {host}, port {port}: {cause}; give another port or host")]
    Listen { host: String, port: u16, cause: io::Error },
    #[error("a token {0}")]
    Token(&'static str),
    #[error("there is no gallery {path}; to start one, give its model, or say that it is for faces or for vectors")]
    NoGallery { path: PathBuf },
    #[error("{path} is no folder; give the one that holds the enrolled photos")]
    NoPhotos { path: PathBuf },
    #[error("cannot start the server's threads: {0}")]
    Threads(io::Error),
    /// The gallery or its model cannot be opened.
    #[error(transparent)]
    Gallery(#[from] multiverse::Error),
}
