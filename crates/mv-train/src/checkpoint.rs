//! A training run's state between two steps, in a file.
//!
//! Every random choice follows from the seed and the step's number, so that number is the whole random state.

use std::path::{Path, PathBuf};

use candle_core::Var;
use mv_core::ModelFile;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::step::StepLoss;
use crate::{EpochReport, Error, Result, TrainSettings, tensors};

const KIND: &str = "checkpoint";

/// Where a run keeps its state, which it writes atomically after every epoch but the last, and when it is cancelled.
///
/// The file is left in place, for the caller to remove once the model is saved.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Checkpoints {
    /// The file.
    pub path: PathBuf,
    /// Whether to go on from the file, if it exists. The model is then the same, bit for bit, as from an unbroken run.
    pub resume: bool,
}

/// How far a run has come.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Position {
    /// Steps done.
    pub step: usize,
    pub epochs: Vec<EpochReport>,
    /// The current epoch's share of its mean loss so far.
    pub loss: StepLoss,
    /// Spent on steps.
    pub seconds: f64,
}

#[derive(Serialize, Deserialize)]
struct Header {
    training: TrainSettings,
    data_fingerprint: String,
    position: Position,
}

/// One run's checkpoint file.
pub(crate) struct Keeper<'a> {
    pub path: &'a Path,
    pub settings: &'a TrainSettings,
    pub data_fingerprint: String,
    /// The model's tensors and the optimiser's.
    pub variables: Vec<(String, Var)>,
}

impl Checkpoints {
    /// Checkpoints for a run that starts afresh, or with `resume` goes on from them.
    pub fn new(path: impl Into<PathBuf>, resume: bool) -> Self {
        Self { path: path.into(), resume }
    }
}

impl Keeper<'_> {
    pub fn save(&self, position: &Position) -> Result<()> {
        let header = Header {
            training: self.settings.clone(),
            data_fingerprint: self.data_fingerprint.clone(),
            position: position.clone(),
        };
        let mut file = ModelFile::new(KIND, &header)?;
        tensors::write(&mut file, &self.variables)?;
        Ok(file.save(self.path)?)
    }

    /// Sets the variables to the file's, if it is of this run, which has `epoch_steps` steps in an epoch.
    pub fn restore(&self, epoch_steps: usize) -> Result<Position> {
        let file = ModelFile::open(self.path)?;
        file.expect_kind(KIND)?;
        let Header { training, data_fingerprint, position } = file.settings()?;
        let refuse = |difference: String| Err(Error::OtherRun { path: self.path.to_owned(), difference });
        if training != *self.settings {
            let [theirs, ours] = [&training, self.settings].map(|settings| serde_json::json!(settings));
            return refuse(differences("", &theirs, &ours).join(", and "));
        }
        if data_fingerprint != self.data_fingerprint {
            return refuse("other data".into());
        }
        if position.epochs.len() != position.step / epoch_steps || position.epochs.len() >= training.epochs {
            return Err(mv_core::Error::Damaged {
                path: self.path.to_owned(),
                reason: "its step is not one of its run".into(),
            }
            .into());
        }
        tensors::read(&file, &self.variables)?;
        Ok(position)
    }
}

/// Each setting that differs, by its innermost name.
fn differences(name: &str, theirs: &Value, ours: &Value) -> Vec<String> {
    match (theirs, ours) {
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().flat_map(|(name, value)| differences(name, value, &ours[name])).collect()
        }
        _ if theirs == ours => Vec::new(),
        _ => vec![format!("{} {theirs}, not {ours}", name.replace('_', " "))],
    }
}
