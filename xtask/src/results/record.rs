//! The figures of one experiment that are kept: those that name no folder of the machine it ran on.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use mv_eval::mean;
use mv_report::text;
use mv_report::transfer::{Accuracies, Against, Comparison, DataSummary, RunKind};
use serde::{Deserialize, Serialize};

use crate::published::{
    ABSENT, ON_FOLDS, PIXELS, ensemble_name, model_name, table_order, with_published, without_empty_columns,
};
use crate::reproduce::{CaptionedPlot, Results, WithPublished};
use crate::sweep::{self, Gain};

const HEADER: [&str; 10] = [
    "Model",
    "Seeds",
    "Validation error",
    "Cosine",
    "Joint Bayesian",
    ON_FOLDS,
    "Rank",
    "Minutes",
    "Device",
    "Precision",
];

#[derive(Deserialize, Serialize)]
pub struct Record {
    experiment: String,
    profile: Option<String>,
    pub title: String,
    /// The command that makes all the profile's calls.
    pub command: String,
    /// The recipe's arguments for each of the profile's calls, by the call's name.
    pub arguments: BTreeMap<String, String>,
    /// The profile's calls that have not been recorded yet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing_calls: Vec<String>,
    /// What was trained on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<DataSummary>,
    pub runs: Vec<Run>,
    ensemble: Option<Ensemble>,
    /// The figures of the input itself, with no network.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pixels: Option<Figures>,
    pub comparisons: Vec<Comparison>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gains: Vec<Gain>,
    /// The plots that are kept, with their paths in the results folder.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub figures: Vec<CaptionedPlot>,
}

#[derive(Deserialize, Serialize)]
pub struct Run {
    #[serde(flatten)]
    pub kind: RunKind,
    seed: u64,
    #[serde(flatten)]
    figures: Figures,
    pub max_head_cosine: Option<f64>,
    pub head_disagreement: Option<f64>,
    effective_rank: usize,
    fisher_sum: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    seconds: Option<f64>,
    /// Where it trained, if a device was asked for. Its seconds mean little without that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    device: Option<String>,
    /// The precision of training, if one was asked for. A record may go on with a processor that lacks it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    precision: Option<String>,
    published: Option<Figures>,
}

#[derive(Deserialize, Serialize)]
struct Ensemble {
    members: usize,
    #[serde(flatten)]
    figures: Figures,
    published: Option<Figures>,
}

/// The figures that the paper gives too.
#[derive(Deserialize, Serialize)]
struct Figures {
    validation_error: Option<f64>,
    cosine_accuracy: f64,
    joint_bayesian_accuracy: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    joint_bayesian_on_folds_accuracy: Option<f64>,
}

impl From<Results> for Record {
    fn from(results: Results) -> Self {
        let runs = results.runs.into_iter().map(|WithPublished { ours, published }| Run {
            kind: ours.kind,
            seed: ours.seed,
            figures: Figures::of(ours.validation_error, &ours.accuracies),
            max_head_cosine: ours.max_head_cosine,
            head_disagreement: ours.head_disagreement,
            effective_rank: ours.effective_rank,
            fisher_sum: ours.fisher_sum,
            seconds: Some(ours.seconds.round()),
            device: results.device.clone(),
            precision: results.precision.clone(),
            published: published.map(|row| Figures {
                validation_error: Some(row.validation_error),
                cosine_accuracy: row.cosine_accuracy,
                joint_bayesian_accuracy: row.joint_bayesian_accuracy,
                joint_bayesian_on_folds_accuracy: row.joint_bayesian_on_folds_accuracy,
            }),
        });
        let ensemble = results.ensemble.map(|WithPublished { ours, published }| Ensemble {
            members: ours.members,
            figures: Figures::of(None, &ours.accuracies),
            published: published.map(|row| Figures {
                validation_error: None,
                cosine_accuracy: row.cosine_accuracy,
                joint_bayesian_accuracy: row.joint_bayesian_accuracy,
                joint_bayesian_on_folds_accuracy: row.joint_bayesian_on_folds_accuracy,
            }),
        });
        Self {
            experiment: results.experiment,
            profile: results.profile,
            title: results.title,
            command: results.command,
            arguments: results.arguments,
            missing_calls: results.missing_calls,
            // The calls of a sweep may each have a source of their own.
            source: results.gains.is_empty().then_some(results.source),
            runs: runs.collect(),
            ensemble,
            pixels: results.pixels.map(|pixels| Figures::of(None, &pixels)),
            comparisons: results.comparisons,
            gains: results.gains,
            figures: results.figures,
        }
    }
}

impl Record {
    /// Whether the record is of only some of its profile's calls.
    pub fn is_partial(&self) -> bool {
        !self.missing_calls.is_empty()
    }

    /// Whether the record holds the figures of the call with this name.
    pub fn has_call(&self, call: &str) -> bool {
        self.arguments.contains_key(call) && !self.missing_calls.iter().any(|missing| missing == call)
    }

    /// A recorded call that a recipe with these `arguments` no longer makes in the same way.
    pub fn outdated_call(&self, arguments: &BTreeMap<String, String>) -> Option<&String> {
        let mut recorded = self.arguments.keys().filter(|call| self.has_call(call));
        recorded.find(|&call| arguments.get(call) != self.arguments.get(call))
    }

    /// This record, with the figures of a `part` of the experiment in place of its own.
    pub fn updated_with(mut self, mut part: Self) -> Self {
        // Verdicts stay with the runs that they rest on.
        if part.comparisons.is_empty() {
            part.runs.retain(|run| !self.compares(run.kind));
        } else {
            self.comparisons = part.comparisons;
        }
        self.runs.retain(|old| !part.runs.iter().any(|new| (new.kind, new.seed) == (old.kind, old.seed)));
        self.runs.extend(part.runs);
        self.runs.sort_by_key(|run| table_order(run.kind, run.seed));
        for gain in part.gains {
            match self.gains.iter_mut().find(|old| old.setting == gain.setting) {
                Some(old) => *old = gain,
                None => self.gains.push(gain),
            }
        }
        self.figures.retain(|old| !part.figures.iter().any(|new| new.file == old.file));
        self.figures.extend(part.figures);
        part.missing_calls.retain(|call| !self.has_call(call));
        self.missing_calls = part.missing_calls;
        self.arguments = part.arguments;
        Self { ensemble: part.ensemble.or(self.ensemble), pixels: part.pixels.or(self.pixels), ..self }
    }

    /// Whether any comparison rests on the runs of this kind.
    fn compares(&self, kind: RunKind) -> bool {
        self.comparisons.iter().any(|comparison| comparison.of == kind || comparison.against == Against::Runs(kind))
    }

    /// The command that repeats the runs, with their device and their precision if they all had the same.
    pub fn repeating_command(&self) -> String {
        let mut command = self.command.clone();
        for (flag, values) in [("--device", devices(&self.runs)), ("--precision", precisions(&self.runs))] {
            if let [Some(value)] = values[..] {
                command += &format!(" {flag} {value}");
            }
        }
        command
    }

    /// The name of the record's files, without an extension.
    pub fn name(&self) -> Result<String> {
        let name = match &self.profile {
            Some(profile) => format!("{}-{profile}", self.experiment),
            None => self.experiment.clone(),
        };
        ensure!(
            name.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter)),
            "`{name}` cannot name a file"
        );
        Ok(name)
    }

    /// A row for each kind of run, with the means over its seeds; or in a sweep for each setting.
    pub fn table(&self) -> String {
        if !self.gains.is_empty() {
            return text::table(&sweep::HEADER, self.gains.iter().map(Gain::row));
        }
        let mut rows = Vec::from_iter(self.runs.chunk_by(|a, b| a.kind == b.kind).map(row_over_seeds));
        if let Some(Ensemble { members, figures, published }) = &self.ensemble {
            rows.push(row_without_runs(ensemble_name(*members), figures, published.as_ref()));
        }
        if let Some(pixels) = &self.pixels {
            rows.push(row_without_runs(PIXELS.into(), pixels, None));
        }
        let (header, rows) = without_empty_columns(&HEADER, rows);
        text::table(&header, rows)
    }
}

impl Figures {
    fn of(validation_error: Option<f64>, accuracies: &Accuracies) -> Self {
        let Accuracies { cosine_accuracy, joint_bayesian_accuracy, joint_bayesian_on_folds_accuracy, .. } = *accuracies;
        Self { validation_error, cosine_accuracy, joint_bayesian_accuracy, joint_bayesian_on_folds_accuracy }
    }
}

/// The row of one kind of run, from its run for each seed.
fn row_over_seeds(runs: &[Run]) -> Vec<String> {
    let first = &runs[0];
    let figures = Vec::from_iter(runs.iter().map(|run| &run.figures));
    let ranks = Vec::from_iter(runs.iter().map(|run| run.effective_rank as f64));
    let minutes = Vec::from_iter(runs.iter().filter_map(|run| Some(run.seconds? / 60.0)));
    let mut row = vec![model_name(&first.kind), runs.len().to_string()];
    row.extend(figure_cells(&figures, first.published.as_ref()));
    row.push(format!("{:.0}", mean(&ranks).unwrap_or_default()));
    row.push(mean(&minutes).map_or(ABSENT.into(), |minutes| format!("{minutes:.1}")));
    row.push(asked_for_cell(&devices(runs), "cpu"));
    row.push(asked_for_cell(&precisions(runs), "default"));
    row
}

/// The devices that these runs asked for, each once.
fn devices(runs: &[Run]) -> Vec<Option<&str>> {
    Vec::from_iter(BTreeSet::from_iter(runs.iter().map(|run| run.device.as_deref())))
}

/// The precisions that these runs asked for, each once.
fn precisions(runs: &[Run]) -> Vec<Option<&str>> {
    Vec::from_iter(BTreeSet::from_iter(runs.iter().map(|run| run.precision.as_deref())))
}

/// The `values` that a flag had in some runs, with its `default` for those that left it out.
fn asked_for_cell(values: &[Option<&str>], default: &str) -> String {
    if values.iter().all(Option::is_none) {
        return ABSENT.into();
    }
    let names = BTreeSet::from_iter(values.iter().map(|value| value.unwrap_or(default)));
    Vec::from_iter(names).join(", ")
}

/// The row of an ensemble or a baseline, which lacks the columns of a training run.
fn row_without_runs(name: String, figures: &Figures, published: Option<&Figures>) -> Vec<String> {
    let mut row = vec![name, ABSENT.into()];
    row.extend(figure_cells(&[figures], published));
    row.resize(HEADER.len(), ABSENT.into());
    row
}

/// The mean of each figure over the seeds, beside any published one.
fn figure_cells(seeds: &[&Figures], published: Option<&Figures>) -> [String; 4] {
    let cell = |figure: fn(&Figures) -> Option<f64>| {
        let values = Vec::from_iter(seeds.iter().copied().filter_map(figure));
        with_published(mean(&values), published.and_then(figure))
    };
    [
        cell(|figures| figures.validation_error),
        cell(|figures| Some(figures.cosine_accuracy)),
        cell(|figures| Some(figures.joint_bayesian_accuracy)),
        cell(|figures| figures.joint_bayesian_on_folds_accuracy),
    ]
}
