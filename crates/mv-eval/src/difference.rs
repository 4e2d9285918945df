//! Differences between systems that met the same pairs, folds, rows or seeds.

use serde::{Deserialize, Serialize};

use crate::interval::TAIL;
use crate::summary::{mean_and_standard_error, student};
use crate::{Error, Estimate, Figures, Interval, Intervals, Resampled, Result, Verification};

/// One system's verification figures less another's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    /// In accuracy.
    pub accuracy: f64,
    /// In the area under the ROC curve.
    pub auc: f64,
    /// In the equal error rate.
    pub eer: f64,
    /// From the same resamples of the classes for both, if there are enough classes.
    pub intervals: Option<Intervals>,
}

impl Difference {
    /// The first system less the second. Both must have been resampled by one [`Bootstrap`](crate::Bootstrap).
    pub fn between(ours: (&Verification, &Figures, &Resampled), theirs: (&Verification, &Figures, &Resampled)) -> Self {
        Self {
            accuracy: ours.0.accuracy - theirs.0.accuracy,
            auc: ours.1.auc - theirs.1.auc,
            eer: ours.1.eer - theirs.1.eer,
            intervals: ours.2.minus(theirs.2).intervals(),
        }
    }
}

/// The mean difference between two methods' outcomes on the same folds, or on the same test rows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PairedDifference {
    /// The mean of the differences.
    pub mean: f64,
    /// Their sample deviation over the square root of their number.
    pub standard_error: f64,
}

impl PairedDifference {
    /// The first outcomes less the second, one by one: [the folds' accuracies](crate::CrossValidated::fold_accuracies),
    /// say, or [the rows' outcomes](crate::KnnAccuracy::outcomes).
    pub fn between(ours: &[f64], theirs: &[f64]) -> Result<Self> {
        if ours.len() != theirs.len() || ours.len() < 2 {
            return Err(Error::Unpaired { ours: ours.len(), theirs: theirs.len() });
        }
        let differences: Vec<f64> = ours.iter().zip(theirs).map(|(ours, theirs)| ours - theirs).collect();
        let (mean, standard_error) = mean_and_standard_error(&differences, differences.len());
        Ok(Self { mean, standard_error })
    }
}

impl Estimate {
    /// The mean of one difference for each seed, and half the width of Student's interval for it if there are several.
    ///
    /// For an accuracy, give that mean on each resample of the classes ([`Resampled::weighted_sum`]). The estimate's
    /// interval then covers other classes as well as other seeds, and is missing if there are too few classes.
    pub fn over_seeds(differences: &[f64], resampled: Option<&Resampled>) -> (Self, Option<f64>) {
        let (value, standard_error) = mean_and_standard_error(differences, differences.len());
        let seed_margin = student(differences.len().saturating_sub(1), 1.0 - TAIL).map(|t| t * standard_error);
        let margins = match resampled {
            None => seed_margin.map(|margin| [margin; 2]),
            // Classes and seeds are independent sources of error, so their margins add as squares.
            Some(resampled) => resampled.intervals().map(|all| {
                [value - all.accuracy.low, all.accuracy.high - value]
                    .map(|margin| margin.max(0.0).hypot(seed_margin.unwrap_or(0.0)))
            }),
        };
        let interval = margins.map(|[below, above]| Interval { low: value - below, high: value + above });
        (Self::new(value, interval), seed_margin)
    }
}
