//! Ranking the scorers on classes that they were not fitted on.

use mv_core::Observer;
use mv_eval::{
    Bootstrap, Estimate, PairSet, Protocol, Threshold, retrieval, retrieval_by_folds, sample_disjoint_pairs,
    sample_pairs, verify,
};
use mv_linalg::{Copies, Embeddings, Labels};
use mv_metric::ScorerKind;
use mv_report::{Purpose, Ranked, Ranking};

use super::candidate::{self, candidates};
use crate::data::DEFAULT_PAIRS;
use crate::{Result, Warning};

/// Two each to fit on, to calibrate on and to test on.
const LEAST_CLASSES: usize = 6;
/// Fewer folds leave less to fit on, but this many classes in each give a steadier threshold.
const CLASSES_IN_A_FOLD: usize = 4;

pub(super) struct Contest<'a> {
    pub rows: &'a Embeddings,
    pub seed: u64,
    pub observer: &'a dyn Observer,
}

/// In folds that share no class, if there are enough classes to fit anything.
pub(super) fn pairs(labels: &Labels, seed: u64) -> mv_eval::Result<PairSet> {
    match labels.repeated_classes() {
        ..LEAST_CLASSES => sample_pairs(labels, DEFAULT_PAIRS, 2, seed),
        classes => sample_disjoint_pairs(labels, DEFAULT_PAIRS, (classes / CLASSES_IN_A_FOLD).clamp(3, 5), seed),
    }
}

impl Contest<'_> {
    pub fn run(&self, purpose: Purpose) -> Result<Ranking> {
        match purpose {
            Purpose::Verification => self.verification(),
            Purpose::Retrieval => self.retrieval(),
        }
    }

    fn verification(&self) -> Result<Ranking> {
        let &Self { rows, seed, observer } = self;
        let pairs = pairs(rows.require_labels()?, seed)?.without_copies(&Copies::among(&[rows]))?;
        let bootstrap = Bootstrap::new(rows, &pairs, Bootstrap::default_resamples(&pairs), seed)?;
        let cosine = candidate::fit(ScorerKind::Cosine, rows, seed, observer)?;
        let cosine = verify(Protocol::fixed(&cosine, Threshold::Calibrated), rows, &pairs)?;
        let baseline = bootstrap.resample(&cosine)?;
        let ranking = self.ranked(cosine.estimate(&baseline), |scorer| {
            let fit = |training: &Embeddings, observer: &dyn Observer| candidate::fit(scorer, training, seed, observer);
            let outcome = verify(Protocol::fitted(fit, Threshold::Calibrated).observed_by(observer), rows, &pairs)?;
            let resampled = bootstrap.resample(&outcome)?;
            let interval = resampled.minus(&baseline).intervals().map(|all| all.accuracy);
            Ok((outcome.estimate(&resampled), Estimate::new(outcome.accuracy - cosine.accuracy, interval)))
        })?;
        Ok(Ranking::new(Purpose::Verification, ranking, bootstrap.classes(), pairs.len()))
    }

    fn retrieval(&self) -> Result<Ranking> {
        let (&Self { rows, seed, observer }, labels) = (self, self.rows.require_labels()?);
        let by_folds = |scorer| {
            let fit = |training: &Embeddings, observer: &dyn Observer| candidate::fit(scorer, training, seed, observer);
            retrieval_by_folds(fit, rows, &[], seed, observer)
        };
        let cosine = match labels.repeated_classes() {
            ..LEAST_CLASSES => {
                retrieval(&candidate::fit(ScorerKind::Cosine, rows, seed, observer)?, rows, &[], observer)?
            }
            _ => by_folds(ScorerKind::Cosine)?,
        };
        // An interval over queries would pass for one over classes.
        let estimate = |found: &mv_eval::Retrieval| {
            let estimates = found.estimates(labels, seed);
            estimates.classes.map_or(Estimate::new(found.map, None), |_| estimates.map)
        };
        let ranking = self.ranked(estimate(&cosine), |scorer| {
            by_folds(scorer).map(|found| (estimate(&found), found.map_less(&cosine, labels, seed)))
        })?;
        Ok(Ranking::new(Purpose::Retrieval, ranking, labels.repeated_classes(), cosine.queries))
    }

    /// Cosine and the candidates. `judge` gives one's figure, and that less cosine's.
    fn ranked(
        &self,
        cosine: Estimate,
        judge: impl Fn(ScorerKind) -> mv_eval::Result<(Estimate, Estimate)>,
    ) -> Result<Vec<Ranked>> {
        let mut ranking = vec![Ranked { scorer: ScorerKind::Cosine, figure: cosine, difference: None }];
        let found = self.rows.require_labels()?.repeated_classes();
        if found < LEAST_CLASSES {
            self.observer.warn(Warning::OnlyCosine { found, least: LEAST_CLASSES });
            return Ok(ranking);
        }
        for scorer in candidates() {
            self.observer.note(&format!("trying {scorer}"));
            match judge(scorer) {
                Ok((figure, difference)) => ranking.push(Ranked { scorer, figure, difference: Some(difference) }),
                Err(mv_eval::Error::Cancelled(cancelled)) => return Err(cancelled.into()),
                Err(cause) => self.observer.warn(Warning::ScorerLeftOut { scorer, cause: cause.to_string() }),
            }
        }
        Ok(ranking)
    }
}
