//! What a transfer found, as JSON, Markdown and plots.

use std::path::{Path, PathBuf};

use anyhow::Result;
use mv_linalg::Spectra;
use mv_loss::Orthogonality;
use mv_train::TrainSettings;
use serde::Serialize;

use super::{Data, FOLDS};
use crate::output::{self, rate};
use crate::plots;

pub const JSON_FILE: &str = "transfer.json";

#[derive(Serialize)]
pub struct Results {
    pub runs: Vec<RunResult>,
    pub source: DataSummary,
    pub target: DataSummary,
    pub pairs: usize,
}

#[derive(Serialize)]
pub struct RunResult {
    pub heads: usize,
    pub seed: u64,
    pub control: Option<&'static str>,
    pub orthogonality: Orthogonality,
    pub validation_error: Option<f64>,
    pub cosine_accuracy: f64,
    pub joint_bayesian_accuracy: f64,
    pub max_head_cosine: Option<f64>,
    pub effective_rank: usize,
    pub seconds: f64,
    /// Within the output folder.
    pub folder: PathBuf,
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub spectra: Spectra,
}

#[derive(Serialize)]
pub struct DataSummary {
    name: String,
    rows: usize,
    classes: usize,
}

pub fn run_name(settings: &TrainSettings) -> String {
    match (settings.heads, settings.loss.orthogonality) {
        (1, _) => "1 head".into(),
        (heads, Orthogonality::Plain) => format!("{heads} heads"),
        (heads, orthogonality) => format!("{heads} heads, {orthogonality}"),
    }
}

impl DataSummary {
    pub fn of(data: &Data) -> Self {
        Self { name: data.name.clone(), rows: data.images.len(), classes: data.images.labels().class_count() }
    }

    fn describe(&self) -> String {
        format!("{} images in {} classes of `{}`", self.rows, self.classes, self.name.replace('`', "'"))
    }
}

impl Results {
    pub fn write(&self, out: &Path) -> Result<()> {
        plots::write_spectra(out, &self.runs.iter().map(|run| (run.name.clone(), &run.spectra)).collect::<Vec<_>>())?;
        mv_core::write_atomically(out.join("transfer.md"), self.markdown().as_bytes())?;
        output::write_json(&out.join(JSON_FILE), self)
    }

    pub fn markdown(&self) -> String {
        let header = ["Run", "Validation error", "Cosine", "Joint Bayesian", "Head cosine", "Rank", "Seconds"];
        let rows = self.runs.iter().map(|run| {
            vec![
                run.name.clone(),
                rate(run.validation_error),
                rate(run.cosine_accuracy),
                rate(run.joint_bayesian_accuracy),
                rate(run.max_head_cosine),
                run.effective_rank.to_string(),
                format!("{:.0}", run.seconds),
            ]
        });
        format!(
            "Source: {}.\nTarget: {}.\nCosine and Joint Bayesian are same/not-same accuracies on {} target pairs, over {FOLDS} folds.\n\n{}",
            self.source.describe(),
            self.target.describe(),
            self.pairs,
            output::table(&header, rows)
        )
    }
}
