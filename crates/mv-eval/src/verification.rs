//! Same/not-same accuracy, with the threshold chosen by cross-validation.

use mv_linalg::Embeddings;
use mv_metric::Scorer;
use rayon::prelude::*;
use serde::Serialize;

use crate::pairs::checked_folds;
use crate::summary::mean_and_standard_error;
use crate::{Error, PairSet, Result};

/// The outcome of the verification protocol. Rates are fractions.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Verification {
    /// The mean of the folds' accuracies.
    pub accuracy: f64,
    /// Their sample deviation over the square root of the number of folds. Where folds share classes, this covers
    /// the choice of pairs but not the choice of classes.
    pub standard_error: f64,
    /// Each fold's own result, in ascending order of fold.
    pub folds: Vec<FoldResult>,
}

/// The outcome on one held-out fold.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FoldResult {
    /// The threshold that was most accurate on the other folds.
    pub threshold: f64,
    /// The share of this fold's pairs that it decides rightly.
    pub accuracy: f64,
}

/// Scores pairs of rows of `embeddings`, and runs [`verify_scores`] on them.
pub fn verify(scorer: &dyn Scorer, embeddings: &Embeddings, pairs: &PairSet) -> Result<Verification> {
    let prepared = scorer.prepare(embeddings)?;
    verify_scores(&scorer.score_pairs(&prepared, &prepared, pairs.rows())?, pairs.same(), pairs.folds())
}

/// Tests each fold with the threshold that is most accurate on all the others. Each list has one entry per pair.
///
/// A pair is accepted when its score is at least the threshold. Every distinct score of the other folds is tried,
/// and so is rejecting them all; of equally good thresholds the lowest wins.
pub fn verify_scores(scores: &[f64], same: &[bool], folds: &[usize]) -> Result<Verification> {
    let distinct_folds = checked_folds(scores.len(), same, folds)?;
    if let Some(pair) = scores.iter().position(|score| !score.is_finite()) {
        return Err(Error::NonFiniteScore { pair, score: scores[pair] });
    }
    let mut trials: Vec<Trial> =
        (0..scores.len()).map(|pair| Trial { score: scores[pair], same: same[pair], fold: folds[pair] }).collect();
    trials.par_sort_unstable_by(|a, b| a.score.total_cmp(&b.score));
    let folds: Vec<FoldResult> = distinct_folds.into_par_iter().map(|fold| hold_out(&trials, fold)).collect();

    let accuracies: Vec<f64> = folds.iter().map(|fold| fold.accuracy).collect();
    let (accuracy, standard_error) = mean_and_standard_error(&accuracies, folds.len());
    Ok(Verification { accuracy, standard_error, folds })
}

struct Trial {
    score: f64,
    same: bool,
    fold: usize,
}

fn hold_out(ascending: &[Trial], fold: usize) -> FoldResult {
    let threshold = best_threshold(ascending.iter().filter(|trial| trial.fold != fold));
    let (mut right, mut tested) = (0_usize, 0_usize);
    for trial in ascending.iter().filter(|trial| trial.fold == fold) {
        right += usize::from((trial.score >= threshold) == trial.same);
        tested += 1;
    }
    FoldResult { threshold, accuracy: right as f64 / tested as f64 }
}

fn best_threshold<'a>(ascending: impl Iterator<Item = &'a Trial>) -> f64 {
    // The gain is in right decisions over accepting everything, had all trials so far been rejected.
    let (mut gain, mut previous) = (0_i64, f64::NEG_INFINITY);
    let (mut best_gain, mut best) = (i64::MIN, previous);
    for trial in ascending {
        // A threshold cannot fall among tied scores.
        if trial.score > previous && gain > best_gain {
            (best_gain, best) = (gain, trial.score);
        }
        gain += if trial.same { -1 } else { 1 };
        previous = trial.score;
    }
    if gain > best_gain { previous.next_up() } else { best }
}
