//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::{Error, Result};

/// Replaces the file at `path` with `bytes`, or leaves it as it was.
pub fn write_atomically(path: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
    let mut file = AtomicFile::create(path)?;
    file.writer.write_all(bytes).map_err(|cause| Error::Write { path: file.path.clone(), cause })?;
    file.commit()
}

/// A buffered file that takes its name only on [`commit`](Self::commit). Dropping it leaves any old file whole.
///
/// Create it before a long job, so that an unwritable output is noticed before the work is done.
#[derive(Debug)]
#[must_use = "nothing is written without `commit`"]
pub struct AtomicFile {
    writer: BufWriter<File>,
    temporary: TempPath,
    /// As the caller spelt it, for messages.
    path: PathBuf,
    /// With links followed, so that a link survives and its target is replaced.
    destination: PathBuf,
}

impl AtomicFile {
    /// Starts a file that will replace `path`. Its folder must exist.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref().to_owned();
        let old = fs::metadata(&path).ok();
        let ends_like_a_folder = path.to_string_lossy().ends_with(std::path::is_separator);
        if ends_like_a_folder || old.as_ref().is_some_and(|old| !old.is_file()) {
            return Err(Error::NotAFile { path });
        }
        let failed = |cause| Error::Write { path: path.clone(), cause };
        let destination = fs::canonicalize(&path).or_else(|_| std::path::absolute(&path)).map_err(failed)?;

        // A rename is atomic only within one file system. Opening the file ourselves gives it ordinary
        // permissions, where a temporary file's would be private.
        let (file, temporary) = tempfile::Builder::new()
            .prefix(".multiverse-")
            .suffix(".partial")
            .make_in(folder_of(&destination), |name| File::create_new(name))
            .map_err(failed)?
            .into_parts();
        if let Some(old) = old {
            // Some file systems have no permissions to set, which is no reason to lose the result.
            let _ = file.set_permissions(old.permissions());
        }
        Ok(Self { writer: BufWriter::with_capacity(1 << 16, file), temporary, path, destination })
    }

    /// Flushes the contents to the disk and gives the file its name.
    pub fn commit(self) -> Result<()> {
        let Self { writer, temporary, path, destination } = self;
        let failed = |cause| Error::Write { path: path.clone(), cause };
        writer.into_inner().map_err(|error| error.into_error()).and_then(|file| file.sync_all()).map_err(failed)?;
        temporary.persist(&destination).map_err(|error| failed(error.error))?;
        // Makes the rename survive a power cut, on the platforms that can sync a folder.
        let _ = File::open(folder_of(&destination)).and_then(|folder| folder.sync_all());
        Ok(())
    }

    fn name_the_path(&self, cause: io::Error) -> io::Error {
        io::Error::new(cause.kind(), Error::Write { path: self.path.clone(), cause })
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes).map_err(|cause| self.name_the_path(cause))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush().map_err(|cause| self.name_the_path(cause))
    }
}

impl Seek for AtomicFile {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.writer.seek(position).map_err(|cause| self.name_the_path(cause))
    }
}

fn folder_of(absolute: &Path) -> &Path {
    absolute.parent().unwrap_or(absolute)
}
