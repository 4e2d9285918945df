//! Finished runs on disk. A run's folder is named after all that decides it, so no run overwrites another.

use std::path::{Path, PathBuf};

use anyhow::Result;
use mv_data::{read_embeddings, write_embeddings};
use mv_train::{Model, TrainReport, TrainSettings};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::scoring::Embedded;
use crate::args::DeviceArg;
use crate::output;
use crate::progress::Progress;

/// Written last, so its presence means that the run is whole.
const RECORD: &str = "run.json";
const MODEL: &str = "model.safetensors";
const SOURCE: &str = "source.npz";
const TARGET: &str = "target.npz";

/// All that decides a run.
#[derive(Serialize)]
pub struct Recipe<'a> {
    version: &'static str,
    settings: &'a TrainSettings,
    /// Of the source, the target, and any classes that are held out.
    fingerprints: &'a [String],
    device: DeviceArg,
}

pub struct TrainedRun {
    pub model: Model,
    pub report: TrainReport,
    pub seconds: f64,
    pub embedded: Embedded,
}

#[derive(Serialize, Deserialize)]
struct Record {
    recipe: serde_json::Value,
    seconds: f64,
    report: TrainReport,
}

impl<'a> Recipe<'a> {
    pub fn new(settings: &'a TrainSettings, fingerprints: &'a [String], device: DeviceArg) -> Self {
        Self { version: env!("CARGO_PKG_VERSION"), settings, fingerprints, device }
    }

    pub fn folder(&self, out: &Path) -> Result<PathBuf> {
        let digest: String =
            Sha256::digest(serde_json::to_vec(self)?)[..6].iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(out.join("runs").join(format!("m{}-seed{}-{digest}", self.settings.heads, self.settings.seed)))
    }
}

impl TrainedRun {
    /// The run in `folder`, if it finished and can still be read.
    pub fn load(folder: &Path, recipe: &Recipe, progress: &Progress) -> Option<Self> {
        let record = std::fs::read(folder.join(RECORD)).ok()?;
        let read = || -> Result<Self> {
            let record: Record = serde_json::from_slice(&record)?;
            anyhow::ensure!(record.recipe == serde_json::to_value(recipe)?, "it has other settings");
            let model = Model::open(&folder.join(MODEL), &candle_core::Device::Cpu)?;
            let (source, target) = (read_embeddings(&folder.join(SOURCE))?, read_embeddings(&folder.join(TARGET))?);
            Ok(Self { model, report: record.report, seconds: record.seconds, embedded: Embedded { source, target } })
        };
        let warn = |error: &anyhow::Error| {
            progress.warn(&format!("the run in {} is damaged and is done again: {error}", folder.display()))
        };
        read().inspect_err(warn).ok()
    }

    pub fn save(&self, folder: &Path, recipe: &Recipe) -> Result<()> {
        output::prepare_file(&folder.join(RECORD))?;
        self.model.save(&folder.join(MODEL))?;
        write_embeddings(&folder.join(SOURCE), &self.embedded.source)?;
        write_embeddings(&folder.join(TARGET), &self.embedded.target)?;
        let record =
            Record { recipe: serde_json::to_value(recipe)?, seconds: self.seconds, report: self.report.clone() };
        output::write_json(&folder.join(RECORD), &record)
    }
}
