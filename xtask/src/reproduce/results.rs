//! What the binary reported, joined to the published figures. `Results` is the content of `results.json`.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value};

use super::binary::command_line;
use super::plan::{Call, Plan};
use super::recipe::PublishedRow;
use crate::console;

const PLOTS: [&str; 2] = ["kernel-spectrum.svg", "fisher-spectrum.svg"];

#[derive(Serialize)]
pub struct Results<'a> {
    experiment: &'a str,
    profile: Option<&'a str>,
    pub title: &'a str,
    pub notes: &'a [String],
    pub published_source: Option<&'a str>,
    #[serde(skip)]
    published_rows: &'a [PublishedRow],
    #[serde(flatten)]
    pub protocol: Option<Protocol>,
    pub runs: Vec<Row<'a>>,
    pub commands: Vec<String>,
    /// Relative to the results folder, so that it can be moved.
    pub plots: Vec<PathBuf>,
}

/// What `multiverse transfer --json` prints.
#[derive(Deserialize)]
pub struct TransferOutput {
    runs: Vec<Run>,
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

#[derive(Deserialize, Serialize)]
pub struct Run {
    pub heads: u32,
    pub seed: u64,
    pub control: Option<String>,
    pub orthogonality: Option<String>,
    pub validation_error: f64,
    pub cosine_accuracy: f64,
    pub joint_bayesian_accuracy: f64,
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
            notes: &plan.notes,
            published_source: plan.published.as_ref().map(|published| published.source.as_str()),
            published_rows: plan.published.as_ref().map_or(&[], |published| &published.rows),
            protocol: None,
            runs: Vec::new(),
            commands: Vec::new(),
            plots: Vec::new(),
        }
    }

    pub fn add(&mut self, call: &Call, output: TransferOutput, out: &Path) {
        self.commands.push(command_line(&call.arguments));
        // Every call of a recipe has the same source and target.
        self.protocol = Some(output.protocol);
        for ours in output.runs {
            let published = self.published_rows.iter().find(|row| ours.repeats(row));
            self.runs.push(Row { ours, published });
        }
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
    /// The paper has no controls, and one head is the same model under either orthogonality.
    fn repeats(&self, row: &PublishedRow) -> bool {
        self.control.is_none()
            && self.heads == row.heads
            && (self.heads == 1 || self.orthogonality == row.orthogonality)
    }
}
