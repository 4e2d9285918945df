//! What the binary reported, joined to the published figures. `Results` is the content of `results.json`.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value};

use super::plan::{Call, Plan};
use super::recipe::{Published, PublishedEnsemble, PublishedRow};
use crate::binary::command_line;
use crate::console;

const PLOTS: [&str; 2] = ["kernel-spectrum.svg", "fisher-spectrum.svg"];
/// Of the first run, and of a second if there is one.
const MAPS: [&str; 2] = ["tsne.svg", "tsne-2.svg"];

#[derive(Serialize)]
pub struct Results<'a> {
    experiment: &'a str,
    profile: Option<&'a str>,
    pub title: &'a str,
    command: &'a str,
    pub notes: &'a [String],
    pub published_source: Option<&'a str>,
    #[serde(skip)]
    published: Option<&'a Published>,
    #[serde(flatten)]
    pub protocol: Option<Protocol>,
    pub runs: Vec<Row<'a>>,
    pub ensemble: Option<EnsembleRow<'a>>,
    pub pixels: Option<Accuracies>,
    /// Those of the calls that have controls.
    pub comparisons: Vec<Value>,
    pub commands: Vec<String>,
    /// Relative to the results folder, so that it can be moved.
    pub plots: Vec<PathBuf>,
}

/// What `multiverse transfer --json` prints.
#[derive(Deserialize)]
pub struct TransferOutput {
    runs: Vec<Run>,
    #[serde(default)]
    comparisons: Vec<Value>,
    ensemble: Option<Ensemble>,
    pixels: Option<Accuracies>,
    #[serde(flatten)]
    protocol: Protocol,
}

#[derive(Deserialize, Serialize)]
pub struct Protocol {
    pub source: DataSummary,
    pub target: DataSummary,
    pub pairs: u64,
}

#[derive(Deserialize, Serialize)]
pub struct DataSummary {
    name: String,
    pub rows: u64,
    pub classes: u64,
}

#[derive(Serialize)]
pub struct Row<'a> {
    #[serde(flatten)]
    pub ours: Run,
    pub published: Option<&'a PublishedRow>,
}

#[derive(Serialize)]
pub struct EnsembleRow<'a> {
    #[serde(flatten)]
    pub ours: Ensemble,
    pub published: Option<&'a PublishedEnsemble>,
}

#[derive(Deserialize, Serialize)]
pub struct Ensemble {
    pub members: u32,
    #[serde(flatten)]
    pub accuracies: Accuracies,
}

#[derive(Deserialize, Serialize)]
pub struct Accuracies {
    pub cosine_accuracy: f64,
    /// Of the cosine accuracy.
    pub standard_error: Option<f64>,
    pub joint_bayesian_accuracy: Option<f64>,
    pub joint_bayesian_on_folds_accuracy: Option<f64>,
}

#[derive(Deserialize, Serialize)]
pub struct Run {
    pub heads: u32,
    pub seed: u64,
    pub control: Option<String>,
    pub orthogonality: Option<String>,
    pub validation_error: Option<f64>,
    #[serde(flatten)]
    pub accuracies: Accuracies,
    pub max_head_cosine: Option<f64>,
    pub effective_rank: Number,
    pub seconds: f64,
    /// Figures that the table does not show still reach `results.json`.
    #[serde(flatten)]
    other: Map<String, Value>,
}

impl<'a> Results<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self {
            experiment: &plan.experiment,
            profile: plan.profile.as_deref(),
            title: &plan.title,
            command: &plan.command,
            notes: &plan.notes,
            published_source: plan.published.as_ref().map(|published| published.source.as_str()),
            published: plan.published.as_ref(),
            protocol: None,
            runs: Vec::new(),
            ensemble: None,
            pixels: None,
            comparisons: Vec::new(),
            commands: Vec::new(),
            plots: Vec::new(),
        }
    }

    pub fn add(&mut self, call: &Call, output: TransferOutput, out: &Path) {
        self.commands.push(command_line(&call.arguments));
        // Every call of a recipe has the same source and target.
        self.protocol = Some(output.protocol);
        if output.runs.iter().any(|run| run.control.is_some()) {
            self.comparisons.extend(output.comparisons);
        }
        for ours in output.runs {
            if self.runs.iter().any(|row| row.ours.identity() == ours.identity()) {
                continue;
            }
            let published = self.published.and_then(|published| published.rows.iter().find(|row| ours.repeats(row)));
            self.runs.push(Row { ours, published });
        }
        if let Some(ours) = output.ensemble {
            let published = self.published.and_then(|published| published.ensemble.as_ref());
            let published = published.filter(|published| published.members == ours.members);
            self.ensemble = Some(EnsembleRow { ours, published });
        }
        self.runs.sort_by_key(|row| row.ours.identity());
        self.plots.extend(MAPS.map(|name| call.folder.join(name)).into_iter().filter(|map| out.join(map).is_file()));
        self.pixels = output.pixels.or(self.pixels.take());
        for plot in PLOTS.map(|name| call.folder.join(name)) {
            if out.join(&plot).is_file() {
                self.plots.push(plot);
            } else {
                console::note(format!("warning: the binary drew no {}", out.join(plot).display()));
            }
        }
    }
}

impl Run {
    /// Tells runs apart, and orders the table.
    fn identity(&self) -> (Option<String>, Option<String>, u32, u64) {
        (self.control.clone(), self.orthogonality.clone().filter(|_| self.heads > 1), self.heads, self.seed)
    }

    /// The paper has no controls.
    fn repeats(&self, row: &PublishedRow) -> bool {
        self.control.is_none()
            && self.heads == row.heads
            && (row.orthogonality.is_none() || self.orthogonality == row.orthogonality)
    }
}
