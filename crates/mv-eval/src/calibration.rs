//! Fitting a scorer on most classes, and calibrating that very scorer on the others.

use std::cell::OnceCell;

use mv_core::Observer;
use mv_linalg::{Embeddings, Labels, RowSource, Subset};
use mv_metric::held_out::{HeldOut, MIN_CLASSES};
use mv_metric::{Calibration, Scorer};

use crate::verification::Tally;
use crate::{Error, Result, Roc, Warning};

/// One class in this many is held out.
const ONE_IN: usize = 5;
const SAMPLE_ROWS: usize = 4096;
/// Not-same pairs for the regression.
const NOT_SAME_PAIRS: usize = 50_000;
/// A threshold at a false-accept rate aims to rest on this many false accepts, and warns below the second number.
const WANTED_FALSE_ACCEPTS: f64 = 1000.0;
const FEW_FALSE_ACCEPTS: f64 = 10.0;

/// How to calibrate a scorer on classes that it was not fitted on.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct CalibrationSettings {
    /// Put the threshold at this false-accept rate, and not where the probability is a half.
    pub false_accept_rate: Option<f64>,
    /// Decides which classes are held out.
    pub seed: u64,
}

/// A calibration, and what it rests on.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Calibrated {
    /// The calibration.
    pub calibration: Calibration,
    /// The classes whose pairs were scored.
    pub classes: usize,
    /// Their rows, unless the scorer needed no fitting.
    pub held_out_rows: usize,
    /// The same pairs that were scored.
    pub same_pairs: usize,
    /// The not-same pairs that were scored.
    pub not_same_pairs: usize,
}

impl CalibrationSettings {
    /// Fits on all but a fifth of the classes that have two rows, or all but 1,024, and calibrates on those.
    ///
    /// `fit` returns the scorer and anything else, such as a report. With under 20 such classes it gets all rows,
    /// and there is a warning and no calibration. It may fail with any error that this crate's converts to.
    pub fn fit<S: Scorer, T, E: From<Error>>(
        &self,
        rows: &dyn RowSource,
        fit: impl FnOnce(&dyn RowSource) -> Result<(S, T), E>,
        observer: &dyn Observer,
    ) -> Result<(S, T, Option<Calibrated>), E> {
        let labels = rows.labels().ok_or(Error::Data(mv_linalg::Error::Unlabelled))?;
        let repeated = labels.repeated_classes();
        if repeated < ONE_IN * MIN_CLASSES {
            let (scorer, extra) = fit(rows)?;
            observer.warn(Warning::TooFewClassesToCalibrate { found: repeated, least: ONE_IN * MIN_CLASSES });
            return Ok((scorer, extra, None));
        }
        let others = Others::new(rows, labels, self.draw(labels, repeated / ONE_IN, SAMPLE_ROWS));
        let (scorer, extra) = fit(&others)?;
        let calibrated = self.calibrate_on(&scorer, &others, observer)?;
        Ok((scorer, extra, calibrated.map(|it| Calibrated { held_out_rows: rows.rows() - others.rows(), ..it })))
    }

    /// Calibrates a scorer that has seen none of these classes. With under four that have two rows, there is a
    /// warning and no calibration.
    pub fn calibrate(
        &self,
        scorer: &dyn Scorer,
        rows: &dyn RowSource,
        observer: &dyn Observer,
    ) -> Result<Option<Calibrated>> {
        let labels = rows.labels().ok_or(mv_linalg::Error::Unlabelled)?;
        let repeated = labels.repeated_classes();
        if repeated < MIN_CLASSES {
            observer.warn(Warning::TooFewClassesToCalibrate { found: repeated, least: MIN_CLASSES });
            return Ok(None);
        }
        self.calibrate_on(scorer, &Others::new(rows, labels, self.draw(labels, repeated, SAMPLE_ROWS)), observer)
    }

    /// The rows to fit on, and the rows to [calibrate](Self::calibrate) on, for a caller who does both itself.
    ///
    /// It holds out a fifth of the classes that have two rows, and at least four if there are so many.
    pub fn split(&self, labels: &Labels) -> (Vec<usize>, Vec<usize>) {
        let is_held = self.draw(labels, MIN_CLASSES.max(labels.repeated_classes() / ONE_IN), usize::MAX).classes;
        (0..labels.len()).partition(|&row| !is_held[labels.indices()[row] as usize])
    }

    fn draw(&self, labels: &Labels, classes: usize, max_rows: usize) -> HeldOut {
        HeldOut::draw(labels, classes, max_rows, self.seed, "calibration")
    }

    fn calibrate_on(
        &self,
        scorer: &dyn Scorer,
        others: &Others<'_>,
        observer: &dyn Observer,
    ) -> Result<Option<Calibrated>> {
        let sample = others.held_out_sample()?;
        let scored = |not_same: usize| {
            observer.check()?;
            let trials = others.held.trials(&sample, not_same);
            let scores = trials.scores(scorer, &sample)?;
            let same: Vec<bool> = (0..scores.len()).map(|pair| pair < trials.same).collect();
            Result::<_>::Ok((scores, same))
        };
        let (mut scores, mut same) = scored(NOT_SAME_PAIRS)?;
        if !same.contains(&true) || !same.contains(&false) {
            observer.warn(Warning::NoPairsToCalibrate);
            return Ok(None);
        }
        let mut calibration = Calibration::fit(&scores, &same)?;
        let same_pairs = same.iter().filter(|&&same| same).count();
        // By chance the AUC is a mean of uniform ranks, of which about one for each row is independent.
        let chance_error = (12.0 * same_pairs.min(sample.rows()) as f64).sqrt().recip();
        let is_flat = calibration.log_likelihood_ratio(f64::MAX) == calibration.log_likelihood_ratio(f64::MIN);
        if is_flat || Roc::new(&scores, &same)?.auc() < 0.5 + 2.5 * chance_error {
            observer.warn(Warning::NoBetterThanChance);
            return Ok(None);
        }
        if let Some(rate) = self.false_accept_rate {
            (scores, same) = scored(NOT_SAME_PAIRS.max((WANTED_FALSE_ACCEPTS / rate) as usize))?;
            calibration = calibration.at_false_accept_rate(rate, &scores, &same)?;
            let pairs = scores.len() - same_pairs;
            if rate * (pairs as f64) < FEW_FALSE_ACCEPTS {
                observer.warn(Warning::TooFewPairsForThreshold { pairs, rate });
            }
        }
        let (classes, not_same_pairs) =
            (others.held.classes.iter().filter(|&&held| held).count(), scores.len() - same_pairs);
        Ok(Some(Calibrated { calibration, classes, held_out_rows: 0, same_pairs, not_same_pairs }))
    }
}

/// The accuracy of a calibration's own decisions, with same and not-same pairs weighing equally. It needs both kinds.
pub fn accuracy_at(calibration: &Calibration, scores: &[f64], same: &[bool]) -> f64 {
    let mut tally = Tally::default();
    scores.iter().zip(same).for_each(|(&score, &same)| tally.add(same, calibration.is_same(score)));
    tally.accuracy()
}

/// The rows of the classes that are not held out. Reading them collects the held-out sample, which saves a pass.
struct Others<'a> {
    kept: Subset<'a>,
    held: HeldOut,
    sample: OnceCell<Vec<f64>>,
}

impl<'a> Others<'a> {
    fn new(all: &'a dyn RowSource, labels: &Labels, held: HeldOut) -> Self {
        let kept = Subset::new(all, |row| !held.classes[labels.indices()[row] as usize]);
        Self { kept, held, sample: OnceCell::new() }
    }

    fn held_out_sample(&self) -> mv_linalg::Result<Embeddings> {
        if self.sample.get().is_none() {
            self.for_each_block(&mut |_| {})?;
        }
        Embeddings::new(self.sample.get().cloned().unwrap_or_default(), self.dimensions())
    }
}

impl RowSource for Others<'_> {
    fn rows(&self) -> usize {
        self.kept.rows()
    }

    fn dimensions(&self) -> usize {
        self.kept.dimensions()
    }

    fn labels(&self) -> Option<&Labels> {
        self.kept.labels()
    }

    fn for_each_block(&self, visit: &mut dyn FnMut(&[f64])) -> mv_linalg::Result<()> {
        let mut sample = Vec::new();
        self.kept.partition(visit, &mut |row, values| {
            if self.held.samples(row) {
                sample.extend_from_slice(values);
            }
        })?;
        self.sample.get_or_init(|| sample);
        Ok(())
    }
}
