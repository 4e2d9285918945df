//! Verification of the scorers on some of the folds, or on all.

use mv_eval::{Bootstrap, Estimate, PairSet, Protocol, Resampled, Result, Threshold, verify};
use mv_metric::{AnyScorer, ScorerKind};
use mv_report::Ranked;

use super::contest::Contest;
use super::fits::Fits;

/// The first folds of some pairs, and how cosine does there.
pub(super) struct Heat<'a> {
    contest: &'a Contest<'a>,
    pairs: &'a PairSet,
    folds: usize,
    pub bootstrap: Bootstrap<'a>,
    pub cosine: Outcome,
}

/// One scorer's accuracy in a heat.
#[derive(Clone)]
pub(super) struct Outcome {
    pub accuracy: f64,
    resampled: Resampled,
}

impl<'a> Heat<'a> {
    /// `tested` are the pairs of those `folds`.
    pub fn new(
        contest: &'a Contest,
        [pairs, tested]: [&'a PairSet; 2],
        folds: usize,
        cosine: &AnyScorer,
    ) -> Result<Self> {
        let bootstrap = Bootstrap::new(contest.rows, tested, Bootstrap::default_resamples(tested), contest.seed)?;
        let found = verify(Protocol::fixed(cosine, Threshold::Calibrated).on_first_folds(folds), contest.rows, pairs)?;
        let cosine = Outcome { accuracy: found.accuracy, resampled: bootstrap.resample(&found)? };
        Ok(Self { contest, pairs, folds, bootstrap, cosine })
    }

    pub fn run(&self, scorer: ScorerKind, fits: &mut Fits) -> Result<Outcome> {
        let &Contest { rows, seed, observer, .. } = self.contest;
        let protocol = Protocol::fitted(fits.of(scorer, seed), Threshold::Calibrated).on_first_folds(self.folds);
        let found = verify(protocol.observed_by(observer), rows, self.pairs)?;
        Ok(Outcome { accuracy: found.accuracy, resampled: self.bootstrap.resample(&found)? })
    }

    pub fn ranked(&self, scorer: ScorerKind, outcome: &Outcome, is_dropped: bool) -> Ranked {
        Ranked { scorer, figure: outcome.estimate(), difference: Some(outcome.less(&self.cosine)), is_dropped }
    }
}

impl Outcome {
    pub fn estimate(&self) -> Estimate {
        Estimate::new(self.accuracy, self.resampled.intervals().map(|all| all.accuracy))
    }

    /// On the same resamples of the classes.
    pub fn less(&self, other: &Self) -> Estimate {
        let interval = self.resampled.minus(&other.resampled).intervals().map(|all| all.accuracy);
        Estimate::new(self.accuracy - other.accuracy, interval)
    }
}
