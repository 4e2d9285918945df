//! The figures that are read from a ROC curve, and the choice of them.

use mv_core::Observer;
use serde::{Deserialize, Serialize};

use crate::roc::check_target;
use crate::{DetectionCost, OperatingPoint, Result, Roc, Warning};

const DEFAULT_TARGETS: [f64; 6] = [1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6];
/// A rate that rests on fewer errors is uncertain by more than a third of itself.
const LEAST_FALSE_ACCEPTS: u32 = 10;

/// Which [`Figures`] to give.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FigureSettings {
    /// The rates to give the true-accept rate at. If there are none, the powers of ten that the pairs can measure.
    pub false_accept_rates: Vec<f64>,
    /// The application that minDCF is for.
    pub cost: DetectionCost,
}

/// The figures of one system's scores. Rates are fractions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    /// See [`Roc::auc`].
    pub auc: f64,
    /// See [`Roc::eer`].
    pub eer: f64,
    /// See [`Roc::min_dcf`].
    pub min_dcf: f64,
    /// See [`cllr`](crate::cllr). Only log-likelihood ratios have it.
    pub cllr: Option<f64>,
    /// The true-accept rate at each false-accept target.
    pub tar_at_far: Vec<AtTarget>,
}

/// The best threshold within a false-accept target.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct AtTarget {
    /// The false-accept rate that was asked for.
    pub target: f64,
    /// The threshold, and the rates that it gives.
    #[serde(flatten)]
    pub point: OperatingPoint,
}

impl FigureSettings {
    /// Refuses a rate, a prior or a cost that is out of range.
    pub fn check(&self) -> Result<()> {
        self.false_accept_rates.iter().copied().try_for_each(check_target)?;
        self.cost.check()
    }

    /// The figures of a curve, with the `cllr` of its scores if they have one.
    pub fn figures(&self, roc: &Roc, cllr: Option<f64>) -> Result<Figures> {
        let mut targets = self.false_accept_rates.clone();
        if targets.is_empty() {
            targets.extend(DEFAULT_TARGETS.into_iter().filter(|&target| is_measurable(target, roc)));
        }
        let at_target = |target| Ok(AtTarget { target, point: roc.at_false_accept_rate(target)? });
        let tar_at_far = targets.into_iter().map(at_target).collect::<Result<_>>()?;
        Ok(Figures { auc: roc.auc(), eer: roc.eer(), min_dcf: roc.min_dcf(&self.cost)?, cllr, tar_at_far })
    }

    /// Warns of each rate that was asked for and that the curve has too few pairs to measure.
    pub fn warn_of_small_targets(&self, roc: &Roc, observer: &dyn Observer) {
        for &target in self.false_accept_rates.iter().filter(|&&target| !is_measurable(target, roc)) {
            observer.warn(Warning::SmallTarget { target, pairs: roc.not_same_pairs(), least: LEAST_FALSE_ACCEPTS });
        }
    }
}

fn is_measurable(target: f64, roc: &Roc) -> bool {
    target >= f64::from(LEAST_FALSE_ACCEPTS) / roc.not_same_pairs() as f64
}
