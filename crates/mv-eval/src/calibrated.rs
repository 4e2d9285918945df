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
        thresholds.push(threshold(&scores, pairs, |own| own == next)?);
        (0..pairs.len()).filter(|&pair| pairs.folds()[pair] == fold).for_each(|pair| held_out[pair] = scores[pair]);
        outside_domain = outside_domain.max(moved);
        observer.on_event(Event::Advanced { done: thresholds.len() as u64 });
    }
    observer.on_event(Event::Finished);
    Ok(Verification { outside_domain, ..tested(held_out, pairs.same(), pairs.folds(), &folds, &thresholds) })
}

/// As [`verify_calibrated`], for a scorer that needs no fitting: each fold's calibration is from all the others, which
/// may share classes with it.
pub fn verify_calibrated_fixed(scorer: &dyn Scorer, embeddings: &Embeddings, pairs: &PairSet) -> Result<Verification> {
    let folds = checked_folds(pairs.len(), pairs.same(), pairs.folds())?;
    let Verification { scores, outside_domain, .. } = crate::verify(scorer, embeddings, pairs)?;
    let thresholds =
        folds.iter().map(|&fold| threshold(&scores, pairs, |own| own != fold)).collect::<Result<Vec<_>>>()?;
    Ok(Verification { outside_domain, ..tested(scores, pairs.same(), pairs.folds(), &folds, &thresholds) })
}

/// Where the pairs of the chosen folds give a probability of a half.
fn threshold(scores: &[f64], pairs: &PairSet, is_chosen: impl Fn(usize) -> bool) -> Result<f64> {
    let chosen = (0..pairs.len()).filter(|&pair| is_chosen(pairs.folds()[pair]));
    let (scores, same): (Vec<_>, Vec<_>) = chosen.map(|pair| (scores[pair], pairs.same()[pair])).unzip();
    Ok(Calibration::fit(&scores, &same)?.threshold())
}
