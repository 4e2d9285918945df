//! How a server is set up, and the limits that it keeps.

use std::path::PathBuf;
use std::time::Duration;

use multiverse::GalleryOptions;

/// The bytes of one MiB.
pub const MEBIBYTE: usize = 1 << 20;

/// The most images of one request.
pub(crate) const MOST_IMAGES: usize = 64;
/// The most vectors of one request.
pub(crate) const MOST_VECTORS: usize = 1024;
/// The most pixels of one image, which allows for the 64 megapixels of a phone.
pub(crate) const MOST_PIXELS: u64 = 1 << 26;
/// The most candidates that may be asked for.
pub(crate) const MOST_CANDIDATES: usize = 100;
/// The most entries of one page of a list.
pub(crate) const MOST_LISTED: usize = 1000;
/// The most bytes of all the bodies that are in memory.
pub(crate) const MOST_HELD_BYTES: usize = 256 * MEBIBYTE;

/// How a [`Server`](crate::Server) is set up. It holds tokens, and so has no `Debug`.
#[derive(Clone)]
pub struct Settings {
    /// The address or the name to listen on; loopback by default.
    pub host: String,
    /// The port to listen on; 8700 by default. With 0, any that is free is taken.
    pub port: u16,
    /// The token that allows everything. Without one, the server [makes one](crate::Server::made_token).
    pub token: Option<String>,
    /// A token that may only ask, and can neither list nor change what is enrolled.
    pub ask_token: Option<String>,
    /// The gallery's model and scorer. Naming either starts a gallery if there is none.
    pub gallery: GalleryOptions,
    /// Take vectors only, and open no model. This too starts a gallery if there is none.
    pub vectors: bool,
    /// The folder of the enrolled photos, for the page to show them.
    pub photos: Option<PathBuf>,
    /// What callers may ask of it.
    pub limits: Limits,
}

/// The limits of a server that can be changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The most bytes of one body; 32 MiB by default. More than 256 MiB is never held.
    pub body_bytes: usize,
    /// The most requests of one kind that may be running or waiting; 64 by default.
    pub queue: usize,
    /// How long a request may take to arrive, and may then wait for its turn; 30 seconds by default.
    pub timeout: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            host: "127.0.0.1".into(),
            port: 8700,
            token: None,
            ask_token: None,
            gallery: GalleryOptions::default(),
            vectors: false,
            photos: None,
            limits: Limits::default(),
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { body_bytes: 32 * MEBIBYTE, queue: 64, timeout: Duration::from_secs(30) }
    }
}
