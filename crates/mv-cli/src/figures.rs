//! The figures of a ROC curve, the flags that choose them, and their intervals.

use std::path::PathBuf;

use anyhow::Result;
use mv_eval::{DetectionCost, Interval, OperatingPoint, PairSet, Roc};
use mv_linalg::Spectra;
use serde::Serialize;

use crate::args::{Context, usage};
use crate::plots;

const DEFAULT_TARGETS: [f64; 6] = [1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6];
/// A rate that rests on fewer errors is uncertain by more than a third of itself.
const LEAST_FALSE_ACCEPTS: f64 = 10.0;
/// By default the bootstrap visits about this many pairs in all, which takes a second or two.
const RESAMPLED_PAIRS: usize = 400_000_000;
/// A ratio that would be infinite is capped a little above this.
const UNBOUNDED_FISHER_RATIO: f64 = 1e9;
/// With fewer classes, the bootstrap's intervals are known to be too narrow.
pub const ENOUGH_CLASSES: usize = 20;
pub const GLOSSARY: &str = "AUC is the chance that a same pair outscores a not-same one. EER is the error rate where \
                            false accepts equal false rejects. TAR at FAR is the share of same pairs accepted at that \
                            false-accept rate. minDCF and Cllr are costs, so lower is better.";

/// A figure, with the ends of its 95% interval if it has one.
#[derive(Clone, Copy, Serialize)]
pub struct Estimate {
    pub value: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

impl Estimate {
    pub fn new(value: f64, interval: Option<Interval>) -> Self {
        Self { value, low: interval.map(|ends| ends.low), high: interval.map(|ends| ends.high) }
    }

    pub fn interval(&self) -> Option<(f64, f64)> {
        self.low.zip(self.high)
    }
}

/// The sum of the Fisher ratios, unless there are too few rows for the classes to vary in every direction.
pub fn fisher_sum(spectra: &Spectra) -> Option<f64> {
    Some(spectra.fisher.iter().sum()).filter(|&sum| sum < UNBOUNDED_FISHER_RATIO)
}

pub fn default_resamples(pairs: &PairSet) -> usize {
    (RESAMPLED_PAIRS / pairs.len()).clamp(100, 1000)
}

#[derive(clap::Args)]
#[command(next_help_heading = "Figures")]
pub struct FigureArgs {
    /// False-accept rates to give the true-accept rate at [default: the powers of ten that the pairs can measure]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = fraction)]
    far: Vec<f64>,
    /// minDCF: the prior probability of a same pair
    #[arg(long, value_name = "P", default_value_t = DetectionCost::default().p_target)]
    p_target: f64,
    /// minDCF: the cost of rejecting a same pair
    #[arg(long, value_name = "C", default_value_t = DetectionCost::default().miss)]
    cost_miss: f64,
    /// minDCF: the cost of accepting a not-same pair
    #[arg(long, value_name = "C", default_value_t = DetectionCost::default().false_accept)]
    cost_false_accept: f64,
    /// Also draw the ROC and DET curves as SVG files in this folder
    #[arg(long, value_name = "DIR")]
    plots: Option<PathBuf>,
}

#[derive(Serialize)]
pub struct Figures {
    pub auc: f64,
    pub eer: f64,
    min_dcf: f64,
    /// Only of log-likelihood ratios.
    cllr: Option<f64>,
    tar_at_far: Vec<AtTarget>,
}

#[derive(Serialize)]
struct AtTarget {
    target: f64,
    #[serde(flatten)]
    point: OperatingPoint,
}

fn fraction(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|rate| (0.0..=1.0).contains(rate)).ok_or("give a fraction from 0 to 1, such as 0.001")
}

fn is_measurable(target: f64, roc: &Roc) -> bool {
    target >= LEAST_FALSE_ACCEPTS / roc.not_same_pairs() as f64
}

impl FigureArgs {
    pub fn cost(&self) -> Result<DetectionCost> {
        let mut cost = DetectionCost::default();
        (cost.p_target, cost.miss, cost.false_accept) = (self.p_target, self.cost_miss, self.cost_false_accept);
        cost.check().map_err(|error| usage(format!("{error} (--p-target, --cost-miss, --cost-false-accept)")))?;
        Ok(cost)
    }

    pub fn figures(&self, roc: &Roc, cllr: Option<f64>) -> Result<Figures> {
        let mut targets = self.far.clone();
        if targets.is_empty() {
            targets.extend(DEFAULT_TARGETS.into_iter().filter(|&target| is_measurable(target, roc)));
        }
        let at_target = |target| Ok(AtTarget { target, point: roc.at_false_accept_rate(target)? });
        let tar_at_far = targets.into_iter().map(at_target).collect::<Result<_>>()?;
        Ok(Figures { auc: roc.auc(), eer: roc.eer(), min_dcf: roc.min_dcf(&self.cost()?)?, cllr, tar_at_far })
    }

    pub fn warn_of_small_targets(&self, roc: &Roc, context: &Context) {
        let pairs = roc.not_same_pairs();
        for target in self.far.iter().filter(|&&target| !is_measurable(target, roc)) {
            context.progress.warn(&format!(
                "the false-accept target {target} is too small for {pairs} not-same pairs: it allows fewer than \
                 {LEAST_FALSE_ACCEPTS} false accepts, so its true-accept rate is unreliable; give more pairs, or \
                 raise --far"
            ));
        }
    }

    pub fn plot(&self, curves: &[(&str, &Roc)]) -> Result<()> {
        self.plots.as_ref().map_or(Ok(()), |folder| plots::write(&plots::curves(curves)?, folder, ""))
    }

    /// What decides minDCF, for a report.
    pub fn settings(&self) -> [(&'static str, String); 3] {
        [
            ("prior of a same pair", self.p_target),
            ("cost of a miss", self.cost_miss),
            ("cost of a false accept", self.cost_false_accept),
        ]
        .map(|(name, value)| (name, value.to_string()))
    }
}

impl Figures {
    /// Each figure's name and value.
    pub fn named(&self) -> Vec<(String, Option<f64>)> {
        let fixed =
            [("AUC", Some(self.auc)), ("EER", Some(self.eer)), ("minDCF", Some(self.min_dcf)), ("Cllr", self.cllr)];
        let targets =
            self.tar_at_far.iter().map(|at| (format!("TAR at FAR {}", at.target), Some(at.point.true_accept_rate)));
        fixed.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(targets).collect()
    }
}

/// Four places, since good systems differ in the fourth.
pub fn figure(value: impl Into<Option<f64>>) -> String {
    match value.into() {
        Some(value) if value.abs() < 1e6 => format!("{value:.4}"),
        Some(value) => format!("{value:.4e}"),
        None => "-".into(),
    }
}
