//! How well one set of target embeddings verifies.

use std::collections::BTreeMap;

use mv_eval::Estimate;
use serde::{Deserialize, Serialize};

/// One of the three ways in which a transfer measures accuracy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AccuracyColumn {
    /// By cosine.
    Cosine,
    /// By Joint Bayesian, fitted on the source.
    JointBayesian,
    /// By Joint Bayesian, fitted on the target's training folds.
    JointBayesianOnFolds,
}

/// Same/not-same accuracies on the target's pairs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Accuracies {
    /// By cosine.
    pub cosine_accuracy: f64,
    /// Of the cosine accuracy, over the folds.
    pub standard_error: f64,
    /// By Joint Bayesian, fitted on the source.
    pub joint_bayesian_accuracy: f64,
    /// Fitted on the target's training folds, if the pairs' folds share no class.
    pub joint_bayesian_on_folds_accuracy: Option<f64>,
    /// The same accuracies, with their intervals.
    pub estimates: BTreeMap<AccuracyColumn, Estimate>,
    /// Less those of the first run, which has none.
    pub differences: BTreeMap<AccuracyColumn, Estimate>,
}

impl AccuracyColumn {
    pub(super) fn heading(self) -> &'static str {
        match self {
            Self::Cosine => "Cosine",
            Self::JointBayesian => "Joint Bayesian",
            Self::JointBayesianOnFolds => "Fitted on folds",
        }
    }
}

impl Accuracies {
    pub(super) fn cosine(&self) -> Estimate {
        self.estimates.get(&AccuracyColumn::Cosine).copied().unwrap_or(Estimate::new(self.cosine_accuracy, None))
    }
}
