//! Waiting for another process, in a way that the user sees and can cancel.

use std::path::Path;

use mv_core::Observer;

use super::{Store, lock};
use crate::Result;
use crate::storage::{Access, SqliteStorage, Storage};

/// Most changes are over before so many of the storage's moments have passed, and are not worth a word.
const SILENT_MOMENTS: usize = 12;

impl Store {
    /// Returns once no other process keeps the gallery at `path` from being read, or if there is none. Opening it would
    /// wait too, but without a word.
    pub fn wait_for(path: impl AsRef<Path>, observer: &dyn Observer) -> Result<()> {
        // Nothing keeps a reader from a database server.
        if !SqliteStorage::is_at(&path) {
            return Ok(());
        }
        wait(&mut SqliteStorage::open(path)?, Access::Read, observer)
    }

    /// Returns once no other process keeps this open gallery from being read.
    pub fn wait_until_readable(&self, observer: &dyn Observer) -> Result<()> {
        wait(&mut *lock(&self.database).storage, Access::Read, observer)
    }
}

/// Returns once the storage allows this `access`. The observer is told of a long wait, and can cancel it.
pub(super) fn wait(storage: &mut dyn Storage, access: Access, observer: &dyn Observer) -> Result<()> {
    let mut moments = 0;
    while storage.is_busy(access)? {
        observer.check()?;
        moments += 1;
        if moments == SILENT_MOMENTS {
            observer.note(&format!("waiting for another process, which is changing {}", storage.path().display()));
        }
    }
    Ok(())
}
