//! One run at a time for each output.

use std::fs::{File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::scratch::{PREFIX, SUFFIX, Scratch, destination};
use crate::random::fnv1a;
use crate::{Error, Result};

/// A sweep in another process can take a new file away, but hardly this often.
const ATTEMPTS: usize = 3;

/// The sole right to write a file, among all processes that ask for it, until this is dropped or its process ends.
///
/// Take it before a long job: it also proves that the folder can be written to.
#[derive(Debug)]
#[must_use = "dropping it gives the claim up"]
pub struct Claim {
    marker: Option<Scratch>,
    /// Those that it made, the deepest first.
    folders: Vec<PathBuf>,
}

impl Claim {
    /// Claims `path`, and makes the folders on the way to it, which go again if nothing is written there.
    ///
    /// Fails with [`Error::Busy`] if another run has it.
    pub fn new(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.exists();
        let mut claim = Self {
            marker: None,
            folders: path.ancestors().skip(1).take_while(is_missing).map(PathBuf::from).collect(),
        };
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder).map_err(|cause| Error::Folder {
                folder: folder.into(),
                path: path.into(),
                cause,
            })?;
        }
        for _ in 0..ATTEMPTS {
            let destination = destination(path)?;
            let name = fnv1a(&destination.file_name().unwrap_or_default().to_string_lossy());
            let marker = destination.with_file_name(format!("{PREFIX}{name:x}{SUFFIX}"));
            match Scratch::create(&marker) {
                Ok(marker) => {
                    claim.marker = Some(marker);
                    return Ok(claim);
                }
                Err(cause) if cause.kind() != ErrorKind::AlreadyExists => {
                    return Err(Error::Write { path: path.into(), cause });
                }
                // Without locks a dead run looks like a living one, and must not bar this output for ever.
                Err(_) if File::open(&marker).is_ok_and(|file| cannot_lock(&file)) => {
                    return Ok(claim);
                }
                Err(_) => {}
            }
        }
        Err(Error::Busy { path: path.into() })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.marker = None;
        self.folders.iter().for_each(|folder| drop(std::fs::remove_dir(folder)));
    }
}

fn cannot_lock(file: &File) -> bool {
    matches!(file.try_lock_shared(), Err(TryLockError::Error(_)))
}
