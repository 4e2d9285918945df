//! What the binary reported, joined to the published figures. `Results` is the content of `results.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use mv_report::Transfer;
use mv_report::transfer::{Accuracies, Comparison, DataSummary, Ensemble, Run, RunKind};
use serde::{Deserialize, Serialize};

use super::plan::{Call, Plan};
use super::recipe::{Published, PublishedEnsemble, PublishedRow};
use crate::binary::command_line;
use crate::published::table_order;
use crate::sweep::Gain;

/// The plots that `results.md` shows of each call, as far as it has them.
const SHOWN_PLOTS: [&str; 4] = ["tsne.svg", "tsne-2.svg", "kernel-spectrum.svg", "fisher-spectrum.svg"];

#[derive(Deserialize, Serialize)]
pub struct Results {
    pub experiment: String,
    pub profile: Option<String>,
    pub title: String,
    pub command: String,
    /// The recipe's arguments for each of the profile's calls, whether or not it was made.
    pub arguments: BTreeMap<String, String>,
    /// The profile's calls that were not made, because `--only` named another.
    #[serde(default)]
    pub missing_calls: Vec<String>,
    /// The device that `--device` asked for.
    #[serde(default)]
    pub device: Option<String>,
    /// The precision that `--precision` asked for.
    #[serde(default)]
    pub precision: Option<String>,
    pub notes: Vec<String>,
    pub published_source: Option<String>,
    /// The source, target and pairs are those of the last call. Only in a sweep may other calls' differ.
    pub source: DataSummary,
    pub target: DataSummary,
    pub pairs: usize,
    pub runs: Vec<WithPublished<Run, PublishedRow>>,
    pub ensemble: Option<WithPublished<Ensemble, PublishedEnsemble>>,
    pub pixels: Option<Accuracies>,
    /// The comparisons of the calls that have controls.
    pub comparisons: Vec<Comparison>,
    /// A gain for each call that names a setting. Such a call's runs are in no other field.
    #[serde(default)]
    pub gains: Vec<Gain>,
    pub commands: Vec<String>,
    /// The plots to show, relative to the results folder so that it can be moved.
    pub plots: Vec<PathBuf>,
    /// The plots that the record keeps, also relative to the results folder.
    #[serde(default)]
    pub figures: Vec<CaptionedPlot>,
}

/// A plot with its caption.
#[derive(Clone, Deserialize, Serialize)]
pub struct CaptionedPlot {
    pub file: PathBuf,
    pub caption: String,
}

/// One of our results, with the paper's figures for it if there are any.
#[derive(Deserialize, Serialize)]
pub struct WithPublished<Ours, Theirs> {
    #[serde(flatten)]
    pub ours: Ours,
    pub published: Option<Theirs>,
}

/// A call of the binary, and what it reported.
pub struct FinishedCall<'a> {
    pub call: &'a Call,
    pub transfer: Transfer,
}

impl Results {
    pub fn new(plan: &Plan, finished: &[FinishedCall<'_>]) -> Result<Self> {
        let last = &finished.last().context("the profile has no call; add a `transfer` to its recipe")?.transfer;
        let published = plan.published.as_ref();
        // The calls of a sweep train in different settings, so their runs cannot share a table.
        let comparable = Vec::from_iter(finished.iter().filter(|finished| finished.call.setting.is_none()));
        let transfers = Vec::from_iter(comparable.iter().map(|finished| &finished.transfer));
        Ok(Self {
            experiment: plan.experiment.clone(),
            profile: plan.profile.clone(),
            title: plan.title.clone(),
            command: plan.command.clone(),
            arguments: plan.arguments.clone(),
            missing_calls: plan.missing_calls(),
            device: plan.device.clone(),
            precision: plan.precision.clone(),
            notes: plan.notes.clone(),
            published_source: published.map(|paper| paper.source.clone()),
            source: last.source.clone(),
            target: last.target.clone(),
            pairs: last.pairs,
            runs: distinct_runs(&transfers, published),
            ensemble: last_ensemble(&transfers, published),
            pixels: transfers.iter().rev().find_map(|transfer| transfer.pixels.clone()),
            comparisons: controlled_comparisons(&transfers),
            gains: gains(finished)?,
            commands: finished.iter().map(|finished| command_line(&finished.call.arguments)).collect(),
            plots: comparable.into_iter().flat_map(shown_plots).collect(),
            figures: finished.iter().flat_map(|finished| figures(finished.call)).collect(),
        })
    }
}

/// The runs in the order of the table. One that several calls have is listed once.
fn distinct_runs(transfers: &[&Transfer], published: Option<&Published>) -> Vec<WithPublished<Run, PublishedRow>> {
    let mut runs = Vec::from_iter(transfers.iter().flat_map(|transfer| &transfer.runs));
    runs.sort_by_key(|run| table_order(run.kind, run.seed));
    runs.dedup_by_key(|run| (run.kind, run.seed));
    let rows = published.map(|paper| paper.rows.as_slice()).unwrap_or_default();
    let with_row = |run: &Run| WithPublished {
        ours: run.clone(),
        published: rows.iter().find(|row| repeats(&run.kind, row)).copied(),
    };
    runs.into_iter().map(with_row).collect()
}

/// Whether this kind of run repeats a row of the paper, which has no controls.
fn repeats(kind: &RunKind, row: &PublishedRow) -> bool {
    kind.control.is_none()
        && !kind.averaged
        && kind.heads == row.heads
        && row.orthogonality.is_none_or(|orthogonality| orthogonality == kind.orthogonality)
}

fn last_ensemble(
    transfers: &[&Transfer],
    published: Option<&Published>,
) -> Option<WithPublished<Ensemble, PublishedEnsemble>> {
    let ours = transfers.iter().rev().find_map(|transfer| transfer.ensemble.clone())?;
    let published = published.and_then(|paper| paper.ensemble).filter(|theirs| theirs.members == ours.members);
    Some(WithPublished { ours, published })
}

fn controlled_comparisons(transfers: &[&Transfer]) -> Vec<Comparison> {
    let mut comparisons = Vec::new();
    for transfer in transfers {
        if transfer.runs.iter().any(|run| run.kind.control.is_some()) {
            comparisons.extend(&transfer.comparisons);
        }
    }
    comparisons
}

fn gains(finished: &[FinishedCall<'_>]) -> Result<Vec<Gain>> {
    let mut gains = Vec::new();
    for FinishedCall { call, transfer } in finished {
        let Some(setting) = &call.setting else { continue };
        let gain = Gain::new(setting, transfer)
            .with_context(|| format!("`{setting}` has no gain to show; give its call `--heads 1,N --control`"))?;
        gains.push(gain);
    }
    Ok(gains)
}

fn shown_plots(finished: &FinishedCall<'_>) -> Vec<PathBuf> {
    let is_drawn = |name: &&str| finished.transfer.plots.iter().any(|plot| plot == Path::new(name));
    SHOWN_PLOTS.into_iter().filter(is_drawn).map(|name| finished.call.folder.join(name)).collect()
}

fn figures(call: &Call) -> impl Iterator<Item = CaptionedPlot> {
    call.figures.iter().map(|(file, caption)| CaptionedPlot { file: call.folder.join(file), caption: caption.clone() })
}
