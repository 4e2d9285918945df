//! The accuracy of nearest-neighbour classification.

mod page;

use std::fmt;

use mv_eval::{CrossValidated, CrossValidation, KnnAccuracy};
use serde::Serialize;

pub use self::page::KnnDetails;
use crate::text::{facts, rate};

/// Nearest-neighbour accuracy on a test set. Its JSON is that of its `result`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct KnnTested {
    /// The number of neighbours that voted.
    #[serde(skip)]
    pub k: usize,
    /// The accuracy, and each row's vote.
    #[serde(flatten)]
    pub result: KnnAccuracy,
}

/// Nearest-neighbour accuracy by cross-validation. Its JSON is that of its `result`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct KnnCrossValidated {
    /// The neighbours, folds and repeats.
    #[serde(skip)]
    pub protocol: CrossValidation,
    /// The accuracy, and each row's vote.
    #[serde(flatten)]
    pub result: CrossValidated,
}

impl fmt::Display for KnnTested {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { k, result } = self;
        let rows = format!("{}, of which {} wrong", result.rows, result.wrong_rows.len());
        f.write_str(&summary(*k, result.accuracy, result.standard_error, ("Test rows", rows)))
    }
}

impl fmt::Display for KnnCrossValidated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { protocol, result } = self;
        let rows = format!("{}, in {} x {} folds", result.rows, protocol.repeats, protocol.folds);
        f.write_str(&summary(protocol.k, result.accuracy, result.standard_error, ("Rows", rows)))
    }
}

fn summary(k: usize, accuracy: f64, standard_error: f64, rows: (&str, String)) -> String {
    facts(&[(format!("{k}-NN accuracy").as_str(), rate(accuracy)), ("Standard error", rate(standard_error)), rows])
}
