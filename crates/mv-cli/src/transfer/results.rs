//! What a transfer found, as JSON and Markdown.

use std::path::{Path, PathBuf};

use anyhow::Result;
use mv_linalg::Spectra;
use mv_loss::Orthogonality;
use mv_train::{EpochReport, TrainSettings};
use serde::Serialize;

use super::Data;
use super::scoring::Accuracies;
use super::store::TrainedRun;
use crate::output::{self, rate};
use crate::report::{Sample, count};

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
    pub heads: usize,
    pub seed: u64,
    pub control: Option<&'static str>,
    orthogonality: Orthogonality,
    pub validation_error: Option<f64>,
    #[serde(flatten)]
    pub accuracies: Accuracies,
    pub max_head_cosine: Option<f64>,
    pub effective_rank: usize,
    seconds: f64,
    /// Within the output folder.
    folder: PathBuf,
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub spectra: Spectra,
    #[serde(skip)]
    pub epochs: Vec<EpochReport>,
    #[serde(skip)]
    pub sample: Option<Sample>,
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
            epochs: run.report.epochs.clone(),
            sample: Sample::of(&run.embedded.target),
        })
    }
}

impl DataSummary {
    pub fn of(data: &Data) -> Self {
        Self { name: data.name.clone(), rows: data.samples.len(), classes: data.samples.labels().class_count() }
    }

    pub fn in_words(&self) -> String {
        format!("{} samples in {} classes of {}", count(self.rows), count(self.classes), self.name)
    }

    fn describe(&self) -> String {
        format!("{} samples in {} classes of `{}`", self.rows, self.classes, self.name.replace('`', "'"))
    }
}

impl Results {
    /// Gives everything but the first run its paired difference from that.
    pub fn compared(mut self) -> Self {
        if let Some((first, others)) = self.runs.split_first_mut() {
            let ensemble = self.ensemble.iter_mut().map(|ensemble| &mut ensemble.accuracies);
            let others = others.iter_mut().map(|run| &mut run.accuracies).chain(ensemble).chain(&mut self.pixels);
            others.for_each(|accuracies| accuracies.compare_with(&first.accuracies));
        }
        self
    }

    /// All that was judged, by name: the runs, then any ensemble and baseline.
    pub fn systems(&self) -> Vec<(String, &Accuracies)> {
        let runs = self.runs.iter().map(|run| (run.name.clone(), &run.accuracies));
        let ensemble = self.ensemble.iter().map(|all| (format!("ensemble of {}", all.members), &all.accuracies));
        runs.chain(ensemble).chain(self.pixels.iter().map(|accuracies| ("raw input".into(), accuracies))).collect()
    }

    pub fn write(&self, out: &Path) -> Result<()> {
        mv_core::write_atomically(out.join("transfer.md"), self.markdown().as_bytes())?;
        output::write_json(&out.join(JSON_FILE), self)
    }

    pub fn markdown(&self) -> String {
        let systems = self.systems();
        let scorers: Vec<_> = systems[0].1.estimates.keys().map(|scorer| scorer.heading()).collect();
        let row = |(at, (name, accuracies)): (usize, (String, &Accuracies))| {
            let mut cells = vec![name];
            cells.extend(accuracies.estimates.values().map(|estimate| rate(estimate.value)));
            cells.extend(self.runs.get(at).map_or_else(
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
        let header = [&["Run"], &scorers[..], &["Validation error", "Head cosine", "Rank", "Seconds"]].concat();
        format!(
            "Source: {}.\nTarget: {}.\nEach scorer's figure is its same/not-same accuracy on {} target pairs.\n\n{}",
            self.source.describe(),
            self.target.describe(),
            self.pairs,
            output::table(&header, systems.into_iter().enumerate().map(row))
        )
    }
}
