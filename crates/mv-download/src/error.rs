use std::io;
use std::path::{Path, PathBuf};

/// The result of this crate's fallible functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure to get a file. Each message is complete without its sources.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    #[error("the host cannot be reached or did not answer: {cause}")]
    Unreachable { cause: String },

    #[error("{variable} must name an HTTP proxy, as in http://HOST:PORT; SOCKS is not supported")]
    Proxy { variable: &'static str },

    #[error("the server answered {}", describe(*status))]
    Status { status: u16 },

    #[error("the download broke off: {cause}")]
    Broken { cause: String },

    #[error("wrong checksum: the file's sha256 is {found}, not {expected}, so it was discarded")]
    Checksum { expected: String, found: String },

    #[error("cannot read {path}: {cause}")]
    Read { path: PathBuf, cause: io::Error },

    #[error("cannot write {path}: {cause}")]
    Write { path: PathBuf, cause: io::Error },

    #[error("`{name}` cannot name a model, revision or file of the hub; write it like hf:timm/resnet18.a1_in1k")]
    Name { name: String },

    #[error("the answer lacks a usable {header} header, so it is not from a hub")]
    NoHub { header: &'static str },

    #[error(
        "{what} is not in the cache at {cache}, and the hub is set to offline; \
         unset HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE, or give a folder that holds the model"
    )]
    Offline { what: String, cache: PathBuf },

    #[error("cannot get {what} from {endpoint}: {cause}; {}", cause.remedy())]
    Hub { what: String, endpoint: String, cause: Box<Error> },

    #[error("cancelled")]
    Cancelled(#[from] mv_core::Cancelled),
}

fn describe(status: u16) -> String {
    ureq::http::StatusCode::from_u16(status).map_or_else(|_| status.to_string(), |code| code.to_string())
}

impl Error {
    pub(crate) fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Write { path: path.into(), cause }
    }

    /// Whether it is due to the network or a busy server, and so worth another try.
    pub(crate) fn is_passing(&self) -> bool {
        matches!(self, Self::Unreachable { .. } | Self::Broken { .. } | Self::Status { status: 408 | 429 | 500.. })
    }

    fn remedy(&self) -> &'static str {
        match self {
            // The hub does not tell a private model from one that does not exist.
            Self::Status { status: 401 | 403 } => "check the name, and for a private or gated model set HF_TOKEN",
            Self::Status { status: 404 } => "check the name and the revision, and that the model has this file",
            Self::Broken { .. } | Self::Checksum { .. } => "give the command again",
            Self::Read { .. } | Self::Write { .. } => "free some space, or set HF_HUB_CACHE to a writable folder",
            _ => "check the network, HTTPS_PROXY and HF_ENDPOINT, or give a folder that holds the model",
        }
    }
}
