//! What the user is told after an enrolment, while it can still be mended.

use std::collections::HashSet;

use mv_core::Observer;
use mv_gallery::{Added, Basis, Held, Holder, Obstacle, Store};

use super::batch::Batch;
use super::enrolled::{EnrolledItem, ItemOutcome};
use super::threshold::warning_for;
use crate::{Question, Result, Warning};

/// How many pairs of twins a warning names.
const TWINS_NAMED: usize = 20;

/// Warns if the gallery has no threshold, which the user can still mend before the first query.
///
/// A gallery of one class is most likely just starting, and gets no warning.
pub(super) fn warn_if_nobody_can_be_named(store: &Store, observer: &dyn Observer) -> Result<()> {
    let threshold = store.rule(observer)?.threshold(Question::default().false_matches);
    if let Some(Basis::Nothing(obstacle)) = threshold.map(|threshold| threshold.basis)
        && obstacle != Obstacle::OneClass
    {
        observer.warn(warning_for(obstacle));
    }
    Ok(())
}

/// Warns of classes whose names differ only in case from those that were just enrolled.
pub(super) fn warn_of_letter_case(known: &[Batch], store: &Store, observer: &dyn Observer) -> Result<()> {
    /// A reader has warned of those within one set, so a very large one need not be looked up whole.
    const MOST_NAMES: usize = 100_000;
    let labels = known.iter().filter_map(|batch| batch.rows.as_ref()?.labels());
    let names = labels.flat_map(|labels| labels.class_names()).map(String::as_str).take(MOST_NAMES);
    let mut pairs = store.names_differing_in_case(names)?;
    if let count @ 1.. = pairs.len() {
        pairs.truncate(TWINS_NAMED);
        observer.warn(Warning::ClassesDifferInCase { count, first: pairs });
    }
    Ok(())
}

/// Warns of classes, and of strangers, that are so like an enrolled class that they may be it.
pub(super) fn warn_of_twins(added: &Added, observer: &dyn Observer) {
    for of_strangers in [false, true] {
        let pairs = Vec::from_iter(added.twins.iter().filter(|twins| twins.is_first_a_stranger == of_strangers));
        let first = pairs.iter().take(TWINS_NAMED).map(|twins| twins.names.clone()).collect();
        match (pairs.len(), of_strangers) {
            (0, _) => {}
            (count, false) => observer.warn(Warning::TwinClasses { count, first }),
            (count, true) => observer.warn(Warning::StrangersLikeEnrolled { count, first }),
        }
    }
}

/// Tells of strangers who cannot set the threshold, and of those for whom that cannot be checked.
pub(super) fn warn_of_doubtful_strangers(strangers: &[Batch], store: &Store, observer: &dyn Observer) -> Result<()> {
    let names = HashSet::<&String>::from_iter(strangers.iter().flat_map(|batch| &batch.items).map(|item| &item.label));
    if names.is_empty() {
        return Ok(());
    }
    let enrolled =
        Vec::from_iter(store.classes()?.into_iter().map(|(name, _)| name).filter(|name| names.contains(name)));
    if let Some(first) = enrolled.first() {
        observer.warn(Warning::StrangersAreEnrolled { count: enrolled.len(), first: first.clone() });
    }
    let scoring = store.scoring();
    let trained_on =
        scoring.scorer().pipeline.as_ref().and_then(|pipeline| pipeline.trained_on.clone()).unwrap_or_default();
    let fitted_on = scoring.scorer().fitting.as_ref().map(|fitting| fitting.classes.clone()).unwrap_or_default();
    let learned = trained_on.union(&fitted_on);
    if let count @ 1.. = names.iter().filter(|name| learned.contains(name)).count() {
        observer.warn(Warning::StrangersWereLearned { count });
    }
    if learned.count() > 0 && names.contains(&String::new()) {
        observer.warn(Warning::StrangersMayBeLearned);
    }
    Ok(())
}

/// Notes the items that got another id than their own, as that was taken.
pub(super) fn tell_of_taken_ids(items: &[EnrolledItem], observer: &dyn Observer) {
    let renumbered = Vec::from_iter(items.iter().filter_map(|item| match &item.outcome {
        ItemOutcome::Added(id) if *id != item.id => Some(id),
        _ => None,
    }));
    if let [first, ..] = renumbered[..] {
        let count = renumbered.len();
        observer.note(&format!("{count} id(s) were taken, and have ~2, ~3 and so on at their end, as {first} has"));
    }
}

/// Warns of items that are enrolled already under another name. The first `known` of the items are no strangers.
pub(super) fn warn_of_other_names(items: &[EnrolledItem], known: usize, observer: &dyn Observer) {
    let otherwise = Vec::from_iter(items.iter().enumerate().filter_map(|(at, item)| match &item.outcome {
        ItemOutcome::Skipped(Held { holder: Holder::Class(class), .. }) if *class != item.label => {
            Some((if at < known { &item.label } else { &item.id }, class))
        }
        _ => None,
    }));
    if let Some(&(given, enrolled)) = otherwise.first() {
        observer.warn(Warning::EnrolledOtherwise {
            count: otherwise.len(),
            given: given.clone(),
            enrolled: enrolled.clone(),
        });
    }
}
