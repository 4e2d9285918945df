//! Verification with a scorer that is fitted, calibrated and tested on three separate sets of classes.

use mv_core::{Event, Observer};
use mv_linalg::Embeddings;
use mv_metric::{Calibration, Scorer};

use crate::fitted::row_folds;
use crate::pairs::checked_folds;
use crate::verification::tested;
use crate::{Error, PairSet, Result, Verification};

const LEAST_FOLDS: usize = 3;

/// Tests each fold with a scorer that is calibrated on the next fold and fitted on all the others.
///
/// A flexible scorer separates the classes that it was fitted on far better than new ones, so the threshold of
/// [`verify_fitted`](crate::verify_fitted) can be far off. This one is placed as a saved scorer's is. It needs three
/// folds that share no class. `fit` may fail with any error that this crate's converts to.
pub fn verify_calibrated<S: Scorer, E: From<Error>>(
    embeddings: &Embeddings,
    pairs: &PairSet,
    mut fit: impl FnMut(&Embeddings) -> Result<S, E>,
    observer: &dyn Observer,
) -> Result<Verification, E> {
    let (fold_of_row, folds) =
        (row_folds(embeddings, pairs)?, checked_folds(pairs.len(), pairs.same(), pairs.folds())?);
    if folds.len() < LEAST_FOLDS {
        let (name, requirement) = ("the number of folds", "at least 3");
        return Err(Error::InvalidSetting { name, value: folds.len() as f64, requirement }.into());
    }
    let pairs_of = |fold| (0..pairs.len()).filter(move |&pair| pairs.folds()[pair] == fold);
    let (mut held_out, mut thresholds, mut outside_domain) = (vec![0.0; pairs.len()], Vec::new(), 0);
    observer.on_event(Event::Started { task: "Fitting for each fold", total: folds.len() as u64 });
    for (&fold, &next) in folds.iter().zip(folds.iter().cycle().skip(1)) {
        if observer.is_cancelled() {
            return Err(Error::from(mv_metric::Error::Cancelled).into());
        }
        let training =
            (0..embeddings.rows()).filter(|&row| fold_of_row[row].is_some_and(|own| own != fold && own != next));
        let scorer = fit(&embeddings.select(&Vec::from_iter(training)))?;
        let (prepared, moved) = scorer.prepare_for_search(embeddings).map_err(Error::from)?;
        let scores = scorer.score_pairs(&prepared, &prepared, pairs.rows()).map_err(Error::from)?;
        let (seen, same): (Vec<_>, Vec<_>) = pairs_of(next).map(|pair| (scores[pair], pairs.same()[pair])).unzip();
        thresholds.push(Calibration::fit(&seen, &same).map_err(Error::from)?.threshold());
        pairs_of(fold).for_each(|pair| held_out[pair] = scores[pair]);
        outside_domain = outside_domain.max(moved);
        observer.on_event(Event::Advanced { done: thresholds.len() as u64 });
    }
    observer.on_event(Event::Finished);
    Ok(Verification { outside_domain, ..tested(held_out, pairs.same(), pairs.folds(), &folds, &thresholds) })
}
