//! The difference between two methods that met the same folds, or the same test rows.

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::runs::Run;

#[derive(Serialize)]
pub struct Difference {
    pub mean: f64,
    pub standard_error: f64,
}

impl Difference {
    pub fn between(run: &Run, baseline: &Run, test_rows: Option<usize>) -> Result<Self> {
        let (ours, theirs) = (outcomes(run, test_rows)?, outcomes(baseline, test_rows)?);
        ensure!(ours.len() == theirs.len() && ours.len() > 1, "pairing needs the same folds or rows, and at least two");
        let differences = Vec::from_iter(ours.iter().zip(theirs).map(|(ours, theirs)| ours - theirs));
        let count = differences.len() as f64;
        let mean = differences.iter().sum::<f64>() / count;
        let variance = differences.iter().map(|difference| (difference - mean).powi(2)).sum::<f64>() / (count - 1.0);
        Ok(Self { mean, standard_error: (variance / count).sqrt() })
    }
}

/// The accuracy of each fold, or 1 or 0 for each test row.
fn outcomes(run: &Run, test_rows: Option<usize>) -> Result<Vec<f64>> {
    let Some(rows) = test_rows else {
        return run.fold_accuracies.clone().context("the binary reported no fold_accuracies");
    };
    let mut outcomes = vec![1.0; rows];
    for &row in run.wrong_rows.as_ref().context("the binary reported no wrong_rows")? {
        *outcomes.get_mut(row).with_context(|| format!("the binary reported row {row} of {rows} test rows"))? = 0.0;
    }
    Ok(outcomes)
}
