//! A training run's state between two steps, in a file.
//!
//! Every random choice follows from the seed and the step's number, so that number is the whole random state.

mod differences;
mod keeper;

use std::path::{Path, PathBuf};

use mv_core::ModelFile;

pub use self::keeper::ALGORITHM;
use self::keeper::{KIND, open_as};
pub(crate) use self::keeper::{Keeper, Position};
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
    pub fn check(&self) -> Result<()> {
        let path = self.path.clone();
        if !path.exists() {
            return Ok(());
        }
        match (self.start, path.is_file().then(|| ModelFile::open(&path))) {
            (Start::Fresh, Some(Ok(file))) if file.kind() == KIND => Err(Error::Unfinished { path }),
            (_, Some(Ok(file))) if file.kind() == KIND => Ok(()),
            (Start::Resume, Some(Err(error))) | (_, Some(Err(error @ mv_core::Error::Read { .. }))) => {
                Err(error.into())
            }
            _ => Err(Error::NotACheckpoint { path }),
        }
    }

    /// The settings of the run that the file is of, if it is a checkpoint with settings of this type.
    pub fn settings<S: RunSettings>(&self) -> Option<S> {
        #[derive(serde::Deserialize)]
        struct Header<S> {
            training: S,
        }
        let file = ModelFile::open(&self.path).ok().filter(|file| file.kind() == KIND)?;
        crate::saved::settings::<S, Header<S>>(&file).ok().map(|header| header.training)
    }

    /// Whether the file is a checkpoint of the run with these settings and samples, by this [`ALGORITHM`].
    pub fn is_of(&self, settings: &impl RunSettings, samples: impl Into<Samples>) -> bool {
        self.path.is_file()
            && open_as::<_, serde_json::Value>(&self.path, settings, &samples.into().fingerprint()).is_ok()
    }
}
