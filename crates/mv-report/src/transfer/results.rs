//! The content of `transfer.json`.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::accuracies::{Accuracies, AccuracyColumn};
use super::comparison::{Against, Comparison};
use super::run_kind::RunKind;

/// The results of a transfer. It displays as `transfer.md`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transfer {
    /// The first is the one that all differences are from.
    pub runs: Vec<Run>,
    /// Of the runs with the most heads.
    pub comparisons: Vec<Comparison>,
    /// One-head networks, judged together.
    pub ensemble: Option<Ensemble>,
    /// The input itself, with no network.
    pub pixels: Option<Accuracies>,
    /// The pretrained model, whose own embeddings are then the `pixels`.
    pub backbone: Option<String>,
    /// What was trained on.
    pub source: DataSummary,
    /// What was tested on.
    pub target: DataSummary,
    /// The number of target pairs.
    pub pairs: usize,
    /// The report's plots, within the output folder. [`files`](Self::files) fills it in.
    pub plots: Vec<PathBuf>,
}

/// One trained network.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// What it has in common with its other seeds.
    #[serde(flatten)]
    pub kind: RunKind,
    /// That of its training.
    pub seed: u64,
    /// The share of held-out source samples that got the wrong class.
    pub validation_error: Option<f64>,
    /// On the target.
    #[serde(flatten)]
    pub accuracies: Accuracies,
    /// The largest cosine between two heads, if there are several.
    pub max_head_cosine: Option<f64>,
    /// How far the heads' probabilities differ, if there are several.
    pub head_disagreement: Option<f64>,
    /// The number of directions that hold 99% of the variance of the target's embeddings.
    pub effective_rank: usize,
    /// The sum of their Fisher ratios, if it is bounded.
    pub fisher_sum: Option<f64>,
    /// What is left when only the source's main directions are kept.
    pub rank_cut: Option<RankCut>,
    /// If classes were held out to judge the epochs, the one that was kept; 0 stands for no training at all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept_epoch: Option<usize>,
    /// The time that it took to train and to embed.
    pub seconds: f64,
    /// Where its model and embeddings are, within the output folder.
    pub folder: PathBuf,
}

/// One-head networks, judged together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ensemble {
    /// Their number.
    pub members: usize,
    /// On the target.
    #[serde(flatten)]
    pub accuracies: Accuracies,
}

/// The size of a source or a target.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DataSummary {
    /// What to call it.
    pub name: String,
    /// The number of samples.
    pub rows: usize,
    /// The number of classes.
    pub classes: usize,
}

/// Embeddings that are cut to their effective rank.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankCut {
    /// How many are kept.
    pub dimensions: usize,
    /// The accuracy by cosine then.
    pub cosine_accuracy: f64,
}

impl Transfer {
    /// The results as JSON, in the output folder.
    pub const JSON_FILE: &str = "transfer.json";
    /// The results as Markdown.
    pub const MARKDOWN_FILE: &str = "transfer.md";
    /// The report.
    pub const REPORT_FILE: &str = "report.html";
    /// Where the embeddings are of a backbone as it came, if the runs tune it.
    pub const UNTOUCHED_FOLDER: &'static str = "runs/untouched";

    pub(super) fn has_several_seeds(&self) -> bool {
        self.runs.windows(2).any(|pair| pair[0].seed != pair[1].seed)
    }

    pub(super) fn has_controls(&self) -> bool {
        self.runs.iter().any(|run| run.kind.control.is_some())
    }

    pub(super) fn name_of(&self, run: &Run) -> String {
        let name = if self.has_several_seeds() { run.kind.name_with_seed(run.seed) } else { run.kind.to_string() };
        if run.kept_epoch == Some(0) { name + " (untouched)" } else { name }
    }

    /// All that was judged, by name: the runs, then any ensemble and baseline.
    pub(super) fn systems(&self) -> Vec<(String, &Accuracies)> {
        let runs = self.runs.iter().map(|run| (self.name_of(run), &run.accuracies));
        let ensemble =
            self.ensemble.iter().map(|all| (Against::Ensemble { members: all.members }.to_string(), &all.accuracies));
        let baseline = if self.backbone.is_some() { "backbone alone" } else { "raw input" };
        runs.chain(ensemble).chain(self.pixels.iter().map(|accuracies| (baseline.into(), accuracies))).collect()
    }

    /// Those that the first run has.
    pub(super) fn columns(&self) -> Vec<AccuracyColumn> {
        self.runs.first().into_iter().flat_map(|run| run.accuracies.estimates.keys().copied()).collect()
    }

    /// The heading of the comparisons' first column, if they say more than a single run's differences do.
    pub(super) fn comparisons_heading(&self) -> Option<String> {
        let first = self.comparisons.first().filter(|_| self.has_controls() || self.has_several_seeds())?;
        Some(format!("{}, less", first.of))
    }
}
