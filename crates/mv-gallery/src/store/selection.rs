//! Picking some of a gallery's samples out of storage.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use mv_core::normal_name;

use super::names::classes_named;
use crate::storage::{Filter, Owner, Snapshot, State};
use crate::{Error, Result};

/// The label of a stranger who has no name, outside the gallery.
const NAMELESS: &str = "unknown";

/// Some of a gallery: whole classes and the strangers, or single samples. With `ids`, only those are selected, and they
/// must be among any classes or strangers that are named. It is an error if a class or an id is not there.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// Enrolled classes and strangers, by name.
    pub classes: Vec<String>,
    /// Samples, by id.
    pub ids: Vec<String>,
    /// All the samples that are kept as strangers.
    pub strangers: bool,
}

impl Selection {
    /// Whether it names nothing.
    pub fn is_empty(&self) -> bool {
        self.classes.is_empty() && self.ids.is_empty() && !self.strangers
    }

    /// Each id by itself, or without ids each class.
    pub(super) fn one_by_one(&self) -> Vec<Self> {
        if self.ids.is_empty() {
            self.classes.iter().map(|class| Self { classes: vec![class.clone()], ..Self::default() }).collect()
        } else {
            self.ids.iter().map(|id| Self { ids: vec![id.clone()], ..Self::default() }).collect()
        }
    }
}

/// Where in a gallery a sample is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Holder {
    /// In the class of this name.
    Class(String),
    /// Among the strangers.
    Strangers,
}

/// The sample that a gallery has already for some vector or image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Held {
    /// The id that it has in the gallery.
    pub id: String,
    /// Where in the gallery it is.
    pub holder: Holder,
}

/// A sample that was read from storage, with the name of its class.
pub(super) struct StoredSample {
    pub number: i64,
    /// `None` for a stranger.
    pub class: Option<usize>,
    /// Empty for a stranger who has no name.
    pub label: String,
    pub first_class: Option<u64>,
    pub id: String,
    pub source: Option<u64>,
    pub vector: Vec<f64>,
}

impl StoredSample {
    /// The label that the sample has outside the gallery.
    pub fn shown_label(&self) -> &str {
        if self.label.is_empty() { NAMELESS } else { &self.label }
    }

    pub fn into_held(self) -> Held {
        let holder = if self.class.is_some() { Holder::Class(self.label) } else { Holder::Strangers };
        Held { id: self.id, holder }
    }
}

/// The samples that a `selection` names, each once, in the order in which they came.
pub(super) fn selected(
    snapshot: &dyn Snapshot,
    state: &State,
    selection: &Selection,
    dimensions: usize,
    path: &Path,
) -> Result<Vec<StoredSample>> {
    let mut samples = in_named_classes(snapshot, state, selection, dimensions, path)?;
    if !selection.ids.is_empty() {
        let names_classes = selection.strangers || !selection.classes.is_empty();
        let within = HashSet::<i64>::from_iter(samples.drain(..).map(|sample| sample.number));
        for id in &selection.ids {
            let Some(sample) = read_samples(snapshot, Filter::Id(id), dimensions)?.pop() else {
                return Err(Error::NotThere { path: path.into(), what: "id", name: id.clone() });
            };
            if names_classes && !within.contains(&sample.number) {
                return Err(Error::NotInClasses { path: path.into(), id: id.clone() });
            }
            samples.push(sample);
        }
    }
    samples.sort_unstable_by_key(|sample| sample.number);
    samples.dedup_by_key(|sample| sample.number);
    Ok(samples)
}

/// The samples of the classes and the strangers that a `selection` names, whatever its ids.
fn in_named_classes(
    snapshot: &dyn Snapshot,
    state: &State,
    selection: &Selection,
    dimensions: usize,
    path: &Path,
) -> Result<Vec<StoredSample>> {
    let names = Vec::from_iter(selection.classes.iter().map(|name| normal_name(name).into_owned()));
    let mut strangers = read_samples(snapshot, Filter::Strangers, dimensions)?;
    strangers.retain(|stranger| selection.strangers || names.iter().any(|name| name == stranger.shown_label()));
    let mut samples = Vec::new();
    for name in names {
        let classes = classes_named(snapshot, state, &name)?;
        if classes.is_empty() && strangers.iter().all(|stranger| stranger.shown_label() != name) {
            return Err(Error::NotThere { path: path.into(), what: "class", name });
        }
        for class in classes {
            samples.extend(read_samples(snapshot, Filter::Class(class), dimensions)?);
        }
    }
    samples.extend(strangers);
    Ok(samples)
}

/// The first sample that `filter` picks.
pub(super) fn first_sample(
    snapshot: &dyn Snapshot,
    filter: Filter<'_>,
    dimensions: usize,
) -> Result<Option<StoredSample>> {
    Ok(read_samples(snapshot, filter, dimensions)?.into_iter().next())
}

/// Every sample that `filter` picks, in the order in which they came.
pub(super) fn read_samples(
    snapshot: &dyn Snapshot,
    filter: Filter<'_>,
    dimensions: usize,
) -> Result<Vec<StoredSample>> {
    let mut samples = Vec::new();
    snapshot.samples(filter, dimensions, &mut |number, sample| {
        let label = match sample.owner {
            // Strangers keep the spelling that they came with.
            Owner::Stranger(name) => normal_name(name).into_owned(),
            // The names of classes are looked up below.
            Owner::Class(_) => String::new(),
        };
        samples.push(StoredSample {
            number,
            class: sample.owner.class(),
            label,
            first_class: sample.first_class,
            id: sample.id.into(),
            source: sample.source,
            vector: sample.vector.into(),
        });
    })?;
    let mut names = BTreeMap::new();
    for sample in &mut samples {
        let Some(class) = sample.class else { continue };
        if let Entry::Vacant(entry) = names.entry(class) {
            entry.insert(snapshot.class_name(class)?);
        }
        sample.label.clone_from(&names[&class]);
    }
    Ok(samples)
}
