//! What a transfer found, as JSON and Markdown.

use std::path::{Path, PathBuf};

use anyhow::Result;
use mv_eval::{PairSet, verify};
use mv_linalg::Spectra;
use mv_loss::Orthogonality;
use mv_metric::Cosine;
use mv_train::EpochReport;
use serde::Serialize;

use super::Data;
use super::comparisons::{self, Comparison};
use super::scoring::Accuracies;
use super::store::TrainedRun;
use super::variants::{Control, Variant};
use crate::output::{self, rate};
use crate::report::{Sample, count};

pub const JSON_FILE: &str = "transfer.json";

#[derive(Serialize)]
pub struct Results {
    pub runs: Vec<RunResult>,
    pub comparisons: Vec<Comparison>,
    pub ensemble: Option<Ensemble>,
    pub pixels: Option<Accuracies>,
    /// The pretrained model, whose own embeddings are then the `pixels`.
    pub backbone: Option<String>,
    pub source: DataSummary,
    pub target: DataSummary,
    pub pairs: usize,
}

#[derive(Serialize)]
pub struct RunResult {
    pub heads: usize,
    pub seed: u64,
    pub control: Option<Control>,
    orthogonality: Orthogonality,
    pub validation_error: Option<f64>,
    #[serde(flatten)]
    pub accuracies: Accuracies,
    pub max_head_cosine: Option<f64>,
    pub head_disagreement: Option<f64>,
    pub effective_rank: usize,
    pub fisher_sum: Option<f64>,
    pub rank_cut: Option<RankCut>,
    seconds: f64,
    /// Within the output folder.
    folder: PathBuf,
    #[serde(skip)]
    pub name: String,
    /// The name without the seed.
    #[serde(skip)]
    pub kind: String,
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

/// What `embed --cut-rank` leaves.
#[derive(Serialize)]
pub struct RankCut {
    pub dimensions: usize,
    pub cosine_accuracy: f64,
}

impl Ensemble {
    pub fn name(&self) -> String {
        format!("ensemble of {}", self.members)
    }
}

impl RunResult {
    pub fn new(
        (variant, name): (&Variant, String),
        run: &TrainedRun,
        (accuracies, pairs): (Accuracies, &PairSet),
        folder: &Path,
    ) -> Result<Self> {
        let (settings, spectra) = (&variant.settings, Spectra::of(&run.embedded.target)?);
        let rank_cut = run.model.rank_cut().map(|cut| -> Result<_> {
            let cut = cut.apply(&run.embedded.target)?;
            Ok(RankCut {
                dimensions: cut.dimensions(),
                cosine_accuracy: verify(&Cosine::default(), &cut, pairs)?.accuracy,
            })
        });
        Ok(Self {
            heads: settings.heads,
            seed: settings.seed,
            control: variant.control,
            orthogonality: settings.loss.orthogonality,
            validation_error: run.report.validation_error(),
            accuracies,
            max_head_cosine: run.report.max_head_cosine(),
            head_disagreement: run.report.epochs.last().and_then(|last| last.head_disagreement),
            effective_rank: spectra.effective_rank,
            fisher_sum: crate::figures::fisher_sum(&spectra),
            rank_cut: rank_cut.transpose()?,
            seconds: run.seconds,
            folder: folder.to_owned(),
            name,
            kind: variant.name(),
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
        self.comparisons = comparisons::compare(&self.runs, self.ensemble.as_ref());
        self
    }

    /// All that was judged, by name: the runs, then any ensemble and baseline.
    pub fn systems(&self) -> Vec<(String, &Accuracies)> {
        let runs = self.runs.iter().map(|run| (run.name.clone(), &run.accuracies));
        let ensemble = self.ensemble.iter().map(|all| (all.name(), &all.accuracies));
        let baseline = if self.backbone.is_some() { "backbone alone" } else { "raw input" };
        runs.chain(ensemble).chain(self.pixels.iter().map(|accuracies| (baseline.into(), accuracies))).collect()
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
            "Source: {}.\nTarget: {}.\nEach scorer's figure is its same/not-same accuracy on {} target pairs.\n\n{}{}",
            self.source.describe(),
            self.target.describe(),
            self.pairs,
            output::table(&header, systems.into_iter().enumerate().map(row)),
            self.comparison_table().unwrap_or_default(),
        )
    }

    /// The comparisons, where they say more than a single run's differences do.
    pub fn shown_comparisons(&self) -> Option<&[Comparison]> {
        self.runs.iter().any(|run| run.control.is_some() || run.seed != self.runs[0].seed).then_some(&self.comparisons)
    }

    fn comparison_table(&self) -> Option<String> {
        let comparisons = self.shown_comparisons()?;
        let rows = comparisons.iter().map(|Comparison { against, figure, difference, .. }| {
            let interval = difference.interval().map_or("-".into(), |(low, high)| format!("{low:+.4} to {high:+.4}"));
            vec![against.clone(), figure.replace('_', " "), format!("{:+.4}", difference.value), interval]
        });
        let first = format!("{}, less", comparisons.first()?.of);
        Some(format!("\n{}", output::table(&[&first, "Figure", "Difference", "95% interval"], rows)))
    }
}
