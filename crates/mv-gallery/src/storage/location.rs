//! Where a gallery is: in a file, or at the address of a database.

use std::fmt;
use std::path::{Path, PathBuf};

use super::address::Address;
use super::{SqliteStorage, Storage};
use crate::{Error, Result};

/// What messages call an address whose password cannot be told from the rest.
const HIDDEN: &str = "postgres://...";

/// The path of a gallery's file, or the address of a PostgreSQL database that holds one. It never shows a password.
///
/// An address has the form `postgres://USER:PASSWORD@HOST:PORT/DATABASE`, and `?gallery=NAME` tells several galleries
/// of one database apart. Connecting takes the cargo feature `postgres`.
///
/// ```
/// use mv_gallery::storage::Location;
///
/// let location = Location::new("postgres://ann:secret@db.example.org/shop?gallery=staff");
/// assert_eq!(location.name().to_str(), Some("postgres://ann@db.example.org/shop?gallery=staff"));
/// ```
#[derive(Clone)]
pub struct Location {
    name: PathBuf,
    kind: Kind,
}

#[derive(Clone)]
enum Kind {
    File,
    Database(Address),
    /// It was meant as an address, and has this problem.
    Malformed(&'static str),
}

impl Location {
    /// Reads a path or an address, without opening anything.
    pub fn new(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        let text = path.to_string_lossy();
        if !Address::is_meant_by(&text) {
            return Self { name: path.into(), kind: Kind::File };
        }
        match Address::parse(&text) {
            Ok(address) => Self { name: address.name.clone().into(), kind: Kind::Database(address) },
            Err(problem) => Self { name: HIDDEN.into(), kind: Kind::Malformed(problem) },
        }
    }

    /// What messages call it: a file's path, or an address without its password and its options.
    pub fn name(&self) -> &Path {
        &self.name
    }

    /// Whether it is the address of a database, and no file.
    pub fn is_address(&self) -> bool {
        !matches!(self.kind, Kind::File)
    }

    /// Whether it is a gallery's file, or an address, which can be nothing but a gallery.
    pub fn holds_gallery(&self) -> bool {
        self.is_address() || SqliteStorage::is_at(&self.name)
    }

    /// Opens a file that is there, or connects to the database.
    ///
    /// # Errors
    /// If the file is missing or cannot be opened, if the address is malformed, or if its server cannot be reached.
    pub fn open(&self) -> Result<Box<dyn Storage>> {
        match &self.kind {
            Kind::File => Ok(Box::new(SqliteStorage::open(&self.name)?)),
            Kind::Database(address) => connect(address),
            Kind::Malformed(problem) => Err(Error::Address { path: self.name.clone(), problem }),
        }
    }

    /// Opens the storage like [`open`](Self::open), but makes an empty file if there is none.
    pub fn create(&self) -> Result<Box<dyn Storage>> {
        if self.is_address() {
            return self.open();
        }
        // Such a file would pass for a gallery that is kept elsewhere.
        if self.name.to_string_lossy().contains("://") {
            return Err(Error::Address { path: self.name.clone(), problem: "only postgres:// is known" });
        }
        Ok(Box::new(SqliteStorage::create(&self.name)?))
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(formatter)
    }
}

#[cfg(feature = "postgres")]
fn connect(address: &Address) -> Result<Box<dyn Storage>> {
    Ok(Box::new(super::postgres::PostgresStorage::connect(address)?))
}

#[cfg(not(feature = "postgres"))]
fn connect(address: &Address) -> Result<Box<dyn Storage>> {
    let problem = "this program was built without the cargo feature `postgres`";
    Err(Error::Address { path: address.name.clone().into(), problem })
}
