//! Verification with a scorer that is fitted anew for each fold.

use mv_core::{Event, Observer, Silent};
use mv_linalg::Embeddings;
use mv_metric::{AsNorm, Scorer};

use crate::classes::{describe_class, row_classes};
use crate::pairs::checked_folds;
use crate::verification::{tested, threshold_without};
use crate::within_fold::WithinFold;
use crate::{Error, PairSet, Result, Verification};

/// Tests each fold with a scorer and a threshold that are both fitted on the other folds.
///
/// `fit` gets every row of the classes that the other folds' pairs name, whether or not the row is in a pair. Folds
/// that share a class are refused with [`Error::SharedClass`]; [`sample_disjoint_pairs`](crate::sample_disjoint_pairs)
/// and [`PairSet::split_by_classes`] make ones that do not.
pub fn verify_fitted<S: Scorer>(
    embeddings: &Embeddings,
    pairs: &PairSet,
    fit: impl Fn(&Embeddings) -> mv_metric::Result<S>,
) -> Result<Verification> {
    verify_fitted_with(embeddings, pairs, None, |training, _| fit(training), &Silent)
}

/// [`verify_fitted`] with progress, and with [`AsNorm`] if there is a `cohort` and its number of top scores.
///
/// `fit` gets an observer that passes on cancellation, and each distinct warning once.
pub fn verify_fitted_with<S: Scorer>(
    embeddings: &Embeddings,
    pairs: &PairSet,
    cohort: Option<(&Embeddings, usize)>,
    mut fit: impl FnMut(&Embeddings, &dyn Observer) -> mv_metric::Result<S>,
    observer: &dyn Observer,
) -> Result<Verification> {
    let fold_of_row = row_folds(embeddings, pairs)?;
    let folds = checked_folds(pairs.len(), pairs.same(), pairs.folds())?;
    let within_fold = WithinFold::new(observer);
    let (mut held_out, mut thresholds, mut outside_domain) = (vec![0.0; pairs.len()], Vec::new(), 0);
    observer.on_event(Event::Started { task: "Fitting for each fold", total: folds.len() as u64 });
    for &fold in &folds {
        if observer.is_cancelled() {
            return Err(mv_metric::Error::Cancelled.into());
        }
        let is_training = |row: &usize| fold_of_row[*row].is_some_and(|own| own != fold);
        let training: Vec<usize> = (0..embeddings.rows()).filter(is_training).collect();
        let scorer =
            fit(&embeddings.select(&training), &within_fold).map_err(|source| Error::FoldFit { fold, source })?;
        let normalised = cohort.map(|(cohort, top)| AsNorm::new(&scorer, cohort, top)).transpose()?;
        let scorer = normalised.as_ref().map_or(&scorer as &dyn Scorer, |normalised| normalised);
        let (prepared, moved) = scorer.prepare_for_search(embeddings)?;
        let scores = scorer.score_pairs(&prepared, &prepared, pairs.rows())?;
        thresholds.push(threshold_without(fold, &scores, pairs)?);
        (0..pairs.len()).filter(|&pair| pairs.folds()[pair] == fold).for_each(|pair| held_out[pair] = scores[pair]);
        outside_domain = outside_domain.max(moved);
        observer.on_event(Event::Advanced { done: thresholds.len() as u64 });
    }
    observer.on_event(Event::Finished);
    Ok(Verification { outside_domain, ..tested(held_out, pairs.same(), pairs.folds(), &folds, &thresholds) })
}

/// The one fold that names each row's class, if any does.
pub(crate) fn row_folds(embeddings: &Embeddings, pairs: &PairSet) -> Result<Vec<Option<usize>>> {
    let class_of = row_classes(embeddings, pairs)?;
    let mut fold_of_class = vec![None; class_of.len()];
    for (&(a, b), &fold) in pairs.rows().iter().zip(pairs.folds()) {
        for row in [a, b] {
            let first = *fold_of_class[class_of[row]].get_or_insert(fold);
            if first != fold {
                return Err(Error::SharedClass { class: describe_class(embeddings, row), first, second: fold });
            }
        }
    }
    Ok(class_of.iter().map(|&class| fold_of_class[class]).collect())
}
