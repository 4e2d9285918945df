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
        let without_copies =
            format!("{}, leaving out {} copies of training rows", rate(result.accuracy_without_copies), result.copies);
        let copies = (result.copies > 0).then_some(("Without copies", without_copies));
        f.write_str(&summary(
            *k,
            result.accuracy,
            result.standard_error,
            [("Test rows", rows)].into_iter().chain(copies),
        ))
    }
}

impl fmt::Display for KnnCrossValidated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { protocol, result } = self;
        let rows = format!("{}, in {} x {} folds", result.rows, protocol.repeats, protocol.folds);
        f.write_str(&summary(protocol.k, result.accuracy, result.standard_error, [("Rows", rows)]))
    }
}

fn summary(
    k: usize,
    accuracy: f64,
    standard_error: f64,
    more: impl IntoIterator<Item = (&'static str, String)>,
) -> String {
    let first = [(format!("{k}-NN accuracy"), rate(accuracy)), ("Standard error".into(), rate(standard_error))];
    facts(&Vec::from_iter(first.into_iter().chain(more.into_iter().map(|(name, value)| (name.into(), value)))))
}
