//! The accuracy of nearest-neighbour classification on a test set.

use std::collections::HashSet;

use mv_core::{Event, Observer};
use mv_linalg::{Embeddings, Labels};
use mv_metric::{KnnClassifier, Scorer};
use serde::Serialize;

use crate::Result;

/// How well test rows were classified. Rates are fractions.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct KnnAccuracy {
    /// The share of rows that got their own class.
    pub accuracy: f64,
    /// Its binomial standard error, which covers the choice of test rows but not of training rows.
    pub standard_error: f64,
    /// The misclassified rows, ascending from 0, so that two scorers can be compared row by row.
    pub wrong_rows: Vec<usize>,
    /// The number of test rows.
    pub rows: usize,
    /// How many of them had to be moved into a hyperbolic metric's domain.
    pub outside_domain: usize,
}

/// Classifies each test row by its `k` nearest training rows.
///
/// Classes are matched by name. A row of a class that training lacks counts as wrong, with a warning.
pub fn knn_accuracy(
    scorer: &dyn Scorer,
    training: &Embeddings,
    test: &Embeddings,
    k: usize,
    observer: &dyn Observer,
) -> Result<KnnAccuracy> {
    let (truth, rows) = (test.require_labels()?, test.rows());
    if rows == 0 {
        return Err(mv_linalg::Error::NoRows.into());
    }
    warn_of_unseen_classes(training.require_labels()?, truth, observer);
    let found = KnnClassifier::new(scorer, training, k)?.classify(test, observer)?;
    let wrong_rows: Vec<usize> = (0..rows).filter(|&row| found.labels.name_of(row) != truth.name_of(row)).collect();
    let accuracy = (rows - wrong_rows.len()) as f64 / rows as f64;
    let standard_error = (accuracy * (1.0 - accuracy) / rows as f64).sqrt();
    Ok(KnnAccuracy { accuracy, standard_error, wrong_rows, rows, outside_domain: found.outside_domain })
}

fn warn_of_unseen_classes(training: &Labels, test: &Labels, observer: &dyn Observer) {
    let known: HashSet<&str> = (0..training.len()).map(|row| training.name_of(row)).collect();
    let mut unseen = (0..test.len()).map(|row| test.name_of(row)).filter(|name| !known.contains(name));
    if let Some(example) = unseen.next() {
        observer.on_event(Event::Warning(&format!(
            "{} of {} test rows are of classes that no training row has, such as `{example}`, and count as wrong",
            1 + unseen.count(),
            test.len()
        )));
    }
}
