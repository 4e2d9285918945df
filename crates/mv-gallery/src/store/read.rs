//! What a gallery holds.

use std::collections::HashMap;
use std::path::Path;

use mv_core::{ClassDigests, Pipeline};
use mv_linalg::{Embeddings, Labels, row_digest};
use mv_metric::ScorerKind;
use serde::Serialize;

use super::Store;
use super::selection::{Held, Selection, StoredSample, first_sample, read_samples, selected};
use crate::rule::Contents;
use crate::storage::{Filter, Snapshot, State};
use crate::{Error, Result};

/// The size of a gallery.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// The number of enrolled samples.
    pub rows: usize,
    /// The number of enrolled classes.
    pub classes: usize,
    /// The number of samples that are kept as strangers.
    #[serde(skip_serializing_if = "is_zero")]
    pub strangers: usize,
}

impl From<State> for Counts {
    fn from(State { rows, classes, strangers, .. }: State) -> Self {
        Self { rows, classes, strangers }
    }
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Store {
    /// The numbers of the gallery's samples, classes and strangers.
    pub fn counts(&self) -> Result<Counts> {
        self.read(|_, state| Ok(state.into()))
    }

    /// The kind of scorer that it uses now, which may be one that it has fitted for itself.
    pub fn scorer_kind(&self) -> Result<ScorerKind> {
        Ok(self.current_settings()?.scorer().kind())
    }

    /// The name of each enrolled class and the number of its samples, in the order of the names.
    pub fn classes(&self) -> Result<Vec<(String, usize)>> {
        self.read(|snapshot, _| snapshot.class_sizes())
    }

    /// The selected samples, or with an empty selection all that are enrolled, in the order in which they came. A
    /// stranger without a name has the label `unknown`.
    ///
    /// # Errors
    /// If a selected class or id is not there, or if the storage fails.
    pub fn samples(&self, selection: &Selection) -> Result<Embeddings> {
        let dimensions = self.dimensions();
        let samples = self.read(|snapshot, state| {
            if selection.is_empty() {
                read_samples(snapshot, Filter::Enrolled, dimensions)
            } else {
                selected(snapshot, &state, selection, dimensions, &self.path)
            }
        })?;
        let labels = Labels::from_names(samples.iter().map(StoredSample::shown_label));
        let pipeline = self.pipeline_for(&samples);
        Ok(table_of(samples, dimensions)?.with_labels(labels)?.with_pipeline(pipeline))
    }

    /// The gallery's pipeline, with the new names of any renamed `samples` that the network was trained on.
    ///
    /// Outside the gallery, nothing else would tell that the network has learned from a renamed class.
    fn pipeline_for(&self, samples: &[StoredSample]) -> Option<Pipeline> {
        let mut pipeline = self.scoring().scorer().pipeline.clone()?;
        if let Some(trained_on) = &mut pipeline.trained_on {
            let was_learned =
                |sample: &&StoredSample| sample.first_class.is_some_and(|first| trained_on.contains_digest(first));
            let new_names = ClassDigests::of(samples.iter().filter(was_learned).map(StoredSample::shown_label));
            *trained_on = trained_on.union(&new_names);
        }
        Some(pipeline)
    }

    /// For each image's [checksum](crate::Batch), where the gallery has that image, if it does.
    pub fn holders_of_sources(&self, sources: &[Option<u64>]) -> Result<Vec<Option<Held>>> {
        self.holders(sources.iter().map(|source| source.map(Filter::Source)))
    }

    /// For each row, where the gallery has that very vector or [its image](Embeddings::image_digest), if it does.
    pub fn holders_of_copies(&self, rows: &Embeddings) -> Result<Vec<Option<Held>>> {
        let by_vector = self.holders((0..rows.rows()).map(|row| Some(Filter::Digest(row_digest(rows.row(row))))))?;
        let by_image = self.holders((0..rows.rows()).map(|row| rows.image_digest(row).map(Filter::Source)))?;
        Ok(by_vector.into_iter().zip(by_image).map(|(first, second)| first.or(second)).collect())
    }

    fn holders<'a>(&self, filters: impl Iterator<Item = Option<Filter<'a>>>) -> Result<Vec<Option<Held>>> {
        let dimensions = self.dimensions();
        self.read(|snapshot, _| {
            let holder = |filter: Option<Filter<'_>>| match filter {
                Some(filter) => Ok(first_sample(snapshot, filter, dimensions)?.map(StoredSample::into_held)),
                None => Ok(None),
            };
            filters.map(holder).collect()
        })
    }
}

/// The digests of some samples' images as [`Embeddings`] holds them, or `None` if no sample has one.
fn image_digests(sources: Vec<Option<u64>>) -> Option<Vec<u64>> {
    sources.iter().any(Option::is_some).then(|| sources.into_iter().map(Option::unwrap_or_default).collect())
}

/// The vectors, with their ids and the digests of their images.
fn table_of(samples: Vec<StoredSample>, dimensions: usize) -> Result<Embeddings> {
    let digests = image_digests(samples.iter().map(|sample| sample.source).collect());
    let mut values = Vec::with_capacity(samples.len() * dimensions);
    let mut ids = Vec::new();
    for sample in samples {
        values.extend(sample.vector);
        ids.push(sample.id);
    }
    Ok(Embeddings::new(values, dimensions)?.with_ids(ids)?.with_image_digests(digests)?)
}

/// Everything that a rule is measured on.
pub(super) fn contents(snapshot: &dyn Snapshot, state: State, dimensions: usize, path: &Path) -> Result<Contents> {
    let (class_numbers, names): (Vec<_>, Vec<_>) =
        snapshot.classes()?.into_iter().map(|class| (class.number, class.name)).unzip();
    let places = HashMap::<usize, u32>::from_iter(class_numbers.iter().copied().zip(0..));
    let mut values = Vec::new();
    let mut indices = Vec::new();
    let mut first_classes = Vec::new();
    let mut sources = Vec::new();
    snapshot.samples(Filter::Enrolled, dimensions, &mut |_, sample| {
        sources.push(sample.source);
        values.extend_from_slice(sample.vector);
        indices.push(sample.owner.class().and_then(|class| places.get(&class)).copied().unwrap_or(u32::MAX));
        first_classes.push(sample.first_class);
    })?;
    let labels =
        Labels::from_indices(indices, names).map_err(|_| Error::damaged(path, "a sample's class is missing"))?;
    let enrolled =
        Embeddings::new(values, dimensions)?.with_labels(labels)?.with_image_digests(image_digests(sources))?;

    let strangers = read_samples(snapshot, Filter::Strangers, dimensions)?;
    let labels = Labels::from_names(strangers.iter().map(|stranger| &stranger.label));
    let strangers = table_of(strangers, dimensions)?.with_labels(labels)?;
    Ok(Contents { state, enrolled, class_numbers, first_classes, strangers })
}
