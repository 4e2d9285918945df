//! The figures of one experiment: the part of its `results.json` that names no folder of the machine it ran on.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::markdown;

#[derive(Deserialize, Serialize)]
pub struct Record {
    experiment: String,
    profile: Option<String>,
    pub title: String,
    pub command: String,
    pub runs: Vec<Run>,
    ensemble: Option<Ensemble>,
    pub comparisons: Vec<Comparison>,
}

#[derive(Deserialize, Serialize)]
pub struct Run {
    pub heads: u32,
    seed: u64,
    pub control: Option<String>,
    pub orthogonality: String,
    #[serde(flatten)]
    figures: Figures,
    pub max_head_cosine: Option<f64>,
    pub head_disagreement: Option<f64>,
    effective_rank: u32,
    fisher_sum: Option<f64>,
    published: Option<Figures>,
}

#[derive(Deserialize, Serialize)]
struct Ensemble {
    members: u32,
    #[serde(flatten)]
    figures: Figures,
    published: Option<Figures>,
}

#[derive(Deserialize, Serialize)]
struct Figures {
    validation_error: Option<f64>,
    cosine_accuracy: f64,
    joint_bayesian_accuracy: f64,
}

#[derive(Deserialize, Serialize)]
pub struct Comparison {
    pub figure: String,
    pub against: String,
    pub value: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub seed_margin: Option<f64>,
}

impl Record {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        serde_json::from_slice(&bytes).with_context(|| format!("{} is not from a transfer experiment", path.display()))
    }

    pub fn file_name(&self) -> Result<String> {
        let name = self.profile.iter().fold(self.experiment.clone(), |name, profile| format!("{name}-{profile}"));
        ensure!(
            name.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter)),
            "`{name}` cannot name a file"
        );
        Ok(name + ".json")
    }

    /// A row for each kind of run, with the means over its seeds.
    pub fn table(&self) -> String {
        let runs = self.runs.chunk_by(|a, b| a.name() == b.name()).map(|seeds| {
            let figures = Vec::from_iter(seeds.iter().map(|run| &run.figures));
            let rank = mean(seeds.iter().map(|run| run.effective_rank.into())).unwrap_or_default();
            row([seeds[0].name(), seeds.len().to_string()], &figures, seeds[0].published.as_ref(), format!("{rank:.0}"))
        });
        let ensemble = self.ensemble.iter().map(|Ensemble { members, figures, published }| {
            row([format!("Ensemble of {members} M1"), "-".into()], &[figures], published.as_ref(), "-".into())
        });
        markdown::headed_table(
            &["Model", "Seeds", "Validation error", "Cosine", "Joint Bayesian", "Rank"],
            runs.chain(ensemble),
        )
    }
}

impl Run {
    fn name(&self) -> String {
        let variant = self.control.as_ref().or((self.heads > 1).then_some(&self.orthogonality));
        variant.into_iter().fold(format!("M{}", self.heads), |name, variant| format!("{name} {variant}"))
    }
}

pub fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (count, sum) = values.fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    (count > 0.0).then(|| sum / count)
}

fn row(start: [String; 2], seeds: &[&Figures], published: Option<&Figures>, rank: String) -> Vec<String> {
    let columns: [fn(&Figures) -> Option<f64>; 3] =
        [|all| all.validation_error, |all| Some(all.cosine_accuracy), |all| Some(all.joint_bayesian_accuracy)];
    let cells =
        columns.map(|pick| markdown::beside(mean(seeds.iter().copied().filter_map(pick)), published.and_then(pick)));
    start.into_iter().chain(cells).chain([rank]).collect()
}
