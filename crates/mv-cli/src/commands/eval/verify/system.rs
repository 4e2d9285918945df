//! One scorer on one set of embeddings, put through the protocol.

use std::path::Path;

use anyhow::{Context as _, Result};
use mv_core::Observer;
use mv_eval::{Bootstrap, Intervals, PairSet, Resampled, Roc, Verification, cllr, verify, verify_fitted_with};
use mv_linalg::Embeddings;
use mv_metric::{AnyScorer, AsNorm, Calibration};
use serde::Serialize;

use crate::args::{Context, Recipe, ScorerSource};
use crate::figures::{FigureArgs, Figures};

/// How far the accuracy may fall below one minus the EER before the threshold is to blame.
const THRESHOLD_SHORTFALL: f64 = 0.05;
pub const OVERFITTED: &str = "overfits its training pairs, so their threshold does not carry over and the accuracy is \
                              far below one minus the EER; give more rows, or keep fewer dimensions with --pca";

#[derive(Clone, Copy)]
pub struct System<'a> {
    pub source: &'a ScorerSource,
    pub data: &'a Embeddings,
    pub file: &'a str,
    /// The rows to normalise against, and the number of top scores.
    pub cohort: Option<(&'a Embeddings, usize)>,
}

/// What all the systems of a comparison share.
pub struct Protocol<'a> {
    pub pairs: &'a PairSet,
    pub pair_file: Option<&'a Path>,
    pub bootstrap: &'a Bootstrap<'a>,
    pub figures: &'a FigureArgs,
    pub context: &'a Context,
}

#[derive(Serialize)]
pub struct Outcome {
    pub scorer: String,
    pub data: String,
    #[serde(flatten)]
    pub verification: Verification,
    #[serde(flatten)]
    pub figures: Figures,
    pub saved_threshold_accuracy: Option<f64>,
    pub intervals: Option<Intervals>,
    #[serde(skip)]
    pub roc: Roc,
    #[serde(skip)]
    pub resampled: Resampled,
    #[serde(skip)]
    pub is_overfitted: bool,
}

impl System<'_> {
    /// Whether a scorer learns from the data, so that the folds must share no class.
    pub fn is_fitted(&self) -> bool {
        matches!(self.source, ScorerSource::Fitted(recipe) if !matches!(recipe, Recipe::Cosine))
    }

    pub fn is_plain_cosine(&self) -> bool {
        self.cohort.is_none() && matches!(self.source, ScorerSource::Fitted(Recipe::Cosine))
    }

    /// The result, and the name of the scorer.
    fn verify(&self, pairs: &PairSet, observer: &dyn Observer) -> Result<(Verification, &'static str)> {
        let mut name = "";
        let mut fit = |training: &Embeddings, observer: &dyn Observer| {
            self.source.scorer_for(training, observer).inspect(|scorer| name = scorer.name())
        };
        let verification = if self.is_fitted() {
            verify_fitted_with(self.data, pairs, self.cohort, fit, observer)?
        } else {
            let scorer = fit(self.data, observer)?;
            match self.cohort {
                Some((cohort, top)) => verify(&AsNorm::new(&scorer, cohort, top)?, self.data, pairs)?,
                None => verify(&scorer, self.data, pairs)?,
            }
        };
        // These would otherwise be named as a flat LMNN is, or as the baseline is.
        let name = match self.source {
            ScorerSource::Fitted(Recipe::Euclidean) => "euclidean",
            ScorerSource::Fitted(Recipe::PreprocessedCosine(_)) => "preprocessed cosine",
            ScorerSource::Saved(saved) if matches!(saved.scorer, AnyScorer::Cosine(_)) => "saved cosine",
            _ => name,
        };
        Ok((verification, name))
    }

    fn calibration(&self, context: &Context) -> Option<Calibration> {
        let ScorerSource::Saved(saved) = self.source else { return None };
        if saved.calibration.is_some() && self.cohort.is_some() {
            context.progress.warn("the scorer's calibration does not apply to normalised scores, and is not used");
            return None;
        }
        saved.calibration
    }
}

impl Protocol<'_> {
    pub fn run(&self, system: &System<'_>) -> Result<Outcome> {
        let (same, progress) = (self.pairs.same(), &self.context.progress);
        let (verification, name) = system.verify(self.pairs, progress).with_context(|| match self.pair_file {
            Some(path) => format!("verifying {} on {}", system.file, path.display()),
            None => system.file.to_owned(),
        })?;
        progress.warn_outside_domain(verification.outside_domain, "rows");
        let (scores, calibration) = (&verification.scores, system.calibration(self.context));

        let cllr = match calibration {
            Some(map) => Some(cllr(&scores.iter().map(|&s| map.log_likelihood_ratio(s)).collect::<Vec<_>>(), same)?),
            None if name == "joint-bayesian" && system.cohort.is_none() => Some(cllr(scores, same)?),
            None => None,
        };
        let saved_threshold_accuracy = calibration.map(|calibration| {
            let right = scores.iter().zip(same).filter(|&(&score, &same)| calibration.is_same(score) == same);
            right.count() as f64 / same.len() as f64
        });
        let (roc, resampled) = (Roc::new(scores, same)?, self.bootstrap.resample(&verification)?);
        let is_overfitted = system.is_fitted() && verification.accuracy < 1.0 - roc.eer() - THRESHOLD_SHORTFALL;
        if is_overfitted {
            progress.warn(&format!("{name} {OVERFITTED}"));
        }
        Ok(Outcome {
            scorer: if system.cohort.is_some() { format!("{name} with AS-norm") } else { name.to_owned() },
            data: system.file.to_owned(),
            figures: self.figures.figures(&roc, cllr)?,
            saved_threshold_accuracy,
            intervals: resampled.intervals(),
            verification,
            roc,
            resampled,
            is_overfitted,
        })
    }
}
