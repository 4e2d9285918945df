//! A training run's state between two steps, in a file.
//!
//! Every random choice follows from the seed and the step's number, so that number is the whole random state.

mod differences;
mod file;

use std::path::{Path, PathBuf};

use mv_core::ModelFile;

pub use self::file::ALGORITHM;
pub(crate) use self::file::{CheckpointFile, Position};
use self::file::{KIND, open_as};
use crate::{Error, Result, RunSettings, Samples};

/// Where a run keeps its state, which it writes atomically after every epoch, and when it is cancelled.
///
/// The file is left in place, for the caller to remove once the model is saved.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Checkpoints {
    /// The file.
    pub path: PathBuf,
    /// What to do if the file exists.
    pub start: Start,
}

/// What a run does with a checkpoint that is already there. Without one, all three start from the beginning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Start {
    /// Refuses to start, so that no work is lost.
    #[default]
    Fresh,
    /// Goes on from it. The model is then the same, bit for bit, as from an unbroken run.
    Resume,
    /// Starts from the beginning, and replaces it.
    Restart,
}

impl Checkpoints {
    /// Checkpoints in the file at `path`.
    pub fn new(path: impl AsRef<Path>, start: Start) -> Self {
        Self { path: path.as_ref().into(), start }
    }

    /// Refuses to replace a file that is no checkpoint, or with [`Start::Fresh`] any file. Training calls this too.
    ///
    /// # Errors
    ///
    /// [`Error::Unfinished`], [`Error::NotACheckpoint`], or [`Error::File`] if the file cannot be read.
    pub fn check(&self) -> Result<()> {
        let path = self.path.clone();
        if !path.exists() {
            return Ok(());
        }
        if !path.is_file() {
            return Err(Error::NotACheckpoint { path });
        }
        match ModelFile::open(&path) {
            Ok(file) if file.kind() != KIND => Err(Error::NotACheckpoint { path }),
            Ok(_) if self.start == Start::Fresh => Err(Error::Unfinished { path }),
            Ok(_) => Ok(()),
            Err(error @ mv_core::Error::Read { .. }) => Err(error.into()),
            Err(error) if self.start == Start::Resume => Err(error.into()),
            Err(_) => Err(Error::NotACheckpoint { path }),
        }
    }

    /// Whether the file is a checkpoint of the run with these settings and samples, by this [`ALGORITHM`].
    pub fn is_of(&self, settings: &impl RunSettings, samples: impl Into<Samples>) -> bool {
        self.seconds_trained(settings, samples).is_some()
    }

    /// The time that the file's run has spent on its steps, if it is the run with these settings and samples.
    pub fn seconds_trained(&self, settings: &impl RunSettings, samples: impl Into<Samples>) -> Option<f64> {
        if !self.path.is_file() {
            return None;
        }
        let fingerprint = samples.into().fingerprint();
        let (_, position) = open_as::<_, serde_json::Value>(&self.path, settings, &fingerprint).ok()?;
        Some(position.seconds)
    }
}
