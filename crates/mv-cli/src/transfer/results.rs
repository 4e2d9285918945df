//! What a transfer found, as JSON, Markdown and plots.

use std::path::{Path, PathBuf};

use anyhow::Result;
use mv_linalg::Spectra;
use mv_loss::Orthogonality;
use mv_train::TrainSettings;
use serde::Serialize;

use super::Data;
use super::scoring::Accuracies;
use super::store::TrainedRun;
use crate::output::{self, rate};
use crate::plots;

pub const JSON_FILE: &str = "transfer.json";

#[derive(Serialize)]
pub struct Results {
    pub runs: Vec<RunResult>,
    pub ensemble: Option<Ensemble>,
    pub pixels: Option<Accuracies>,
    pub source: DataSummary,
    pub target: DataSummary,
    pub pairs: usize,
}

#[derive(Serialize)]
pub struct RunResult {
    heads: usize,
    seed: u64,
    control: Option<&'static str>,
    orthogonality: Orthogonality,
    validation_error: Option<f64>,
    #[serde(flatten)]
    accuracies: Accuracies,
    max_head_cosine: Option<f64>,
    effective_rank: usize,
    seconds: f64,
    /// Within the output folder.
    folder: PathBuf,
    #[serde(skip)]
    name: String,
    #[serde(skip)]
    spectra: Spectra,
}

#[derive(Serialize)]
pub struct Ensemble {
    pub members: usize,
    #[serde(flatten)]
    pub accuracies: Accuracies,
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

impl RunResult {
    pub fn new(settings: &TrainSettings, run: &TrainedRun, accuracies: Accuracies, folder: &Path) -> Result<Self> {
        let spectra = Spectra::of(&run.embedded.target)?;
        Ok(Self {
            heads: settings.heads,
            seed: settings.seed,
            control: None,
            orthogonality: settings.loss.orthogonality,
            validation_error: run.report.validation_error(),
            accuracies,
            max_head_cosine: run.report.max_head_cosine(),
            effective_rank: spectra.effective_rank,
            seconds: run.seconds,
            folder: folder.to_owned(),
            name: run_name(settings),
            spectra,
        })
    }
}

impl DataSummary {
    pub fn of(data: &Data) -> Self {
        Self { name: data.name.clone(), rows: data.samples.len(), classes: data.samples.labels().class_count() }
    }

    fn describe(&self) -> String {
        format!("{} samples in {} classes of `{}`", self.rows, self.classes, self.name.replace('`', "'"))
    }
}

impl Results {
    pub fn write(&self, out: &Path) -> Result<()> {
        plots::write_spectra(out, &self.runs.iter().map(|run| (run.name.clone(), &run.spectra)).collect::<Vec<_>>())?;
        mv_core::write_atomically(out.join("transfer.md"), self.markdown().as_bytes())?;
        output::write_json(&out.join(JSON_FILE), self)
    }

    pub fn markdown(&self) -> String {
        let on_folds = self.runs.iter().any(|run| run.accuracies.joint_bayesian_on_folds_accuracy.is_some());
        let scorers = &["Cosine", "Joint Bayesian", "Fitted on folds"][..2 + usize::from(on_folds)];
        let row = |name: String, accuracies: &Accuracies, run: Option<&RunResult>| {
            let by_scorer = [
                Some(accuracies.cosine_accuracy),
                Some(accuracies.joint_bayesian_accuracy),
                accuracies.joint_bayesian_on_folds_accuracy,
            ];
            let mut cells = vec![name];
            cells.extend(by_scorer[..scorers.len()].iter().copied().map(rate));
            cells.extend(run.map_or_else(
                || ["-"; 4].map(String::from),
                |run| {
                    [
                        rate(run.validation_error),
                        rate(run.max_head_cosine),
                        run.effective_rank.to_string(),
                        format!("{:.0}", run.seconds),
                    ]
                },
            ));
            cells
        };
        let runs = self.runs.iter().map(|run| row(run.name.clone(), &run.accuracies, Some(run)));
        let ensemble = self
            .ensemble
            .iter()
            .map(|ensemble| row(format!("ensemble of {}", ensemble.members), &ensemble.accuracies, None));
        let pixels = self.pixels.iter().map(|accuracies| row("raw input".into(), accuracies, None));
        let header = [&["Run"], scorers, &["Validation error", "Head cosine", "Rank", "Seconds"]].concat();
        format!(
            "Source: {}.\nTarget: {}.\nEach scorer's figure is its same/not-same accuracy on {} target pairs.\n\n{}",
            self.source.describe(),
            self.target.describe(),
            self.pairs,
            output::table(&header, runs.chain(ensemble).chain(pixels))
        )
    }
}
