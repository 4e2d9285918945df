//! Adding known samples, and known strangers, to a gallery.

use std::path::Path;
use std::sync::Arc;

use mv_core::Observer;
use mv_gallery::{Added, Outcome, Store};

use super::batch::{Batch, Role};
use super::class_name;
use super::enrol_warnings::{
    tell_of_taken_ids, warn_if_nobody_can_be_named, warn_of_doubtful_strangers, warn_of_letter_case,
    warn_of_other_names, warn_of_twins,
};
use super::enrolled::{Enrolled, ItemOutcome};
use super::groups::has_clusters_as_labels;
use super::items::{BadImages, Failure, ItemReader};
use super::open::{Gallery, GalleryOptions};
use super::paths::{id_from_gallery, pipeline_from_gallery};
use crate::data::{Features, VectorReader, name_of_all};
use crate::scoring::OpenedScorer;
use crate::{Conflict, Data, Error, ModelChoice, Result, ScorerKind, ScorerSource, Warning};

/// What is added to a [`Gallery`] in one change.
#[derive(Clone, Debug, Default)]
pub struct Enrolment {
    /// Labelled images or vectors.
    pub known: Vec<Data>,
    /// The class of all the known samples, whatever labels they have. A photo with several faces of like size is then
    /// refused, unless one is named as `party.jpg#2`, or the model's options say which to take.
    pub name: Option<String>,
    /// Samples that are known to be of no enrolled class. The gallery keeps them, and sets its threshold by them. They
    /// need no labels.
    pub strangers: Vec<Data>,
}

/// Adds labelled images or vectors to a gallery, which it makes if there is none. To do so often, keep a [`Gallery`].
///
/// What is there already is skipped, and an image that is there is not embedded again. All is added, or nothing: an
/// image that cannot be used is an error, unless the data say to skip it.
#[derive(Clone, Debug, Default)]
pub struct Enrol {
    /// The scorer of a new gallery, which one that is there must have too; see [`GalleryOptions::scorer`].
    pub scorer: Option<ScorerSource>,
    /// What embeds images. By default it is the model that the gallery remembers.
    pub model: ModelChoice,
    /// The class of all the samples, whatever labels they have; see [`Enrolment::name`].
    pub name: Option<String>,
    /// Samples that are known to be of no enrolled class; see [`Enrolment::strangers`].
    pub strangers: Vec<Data>,
}

impl Enrol {
    /// Enrols one set.
    ///
    /// # Errors
    ///
    /// It fails, and adds nothing, if the data cannot be read, do not say whose their samples are, or do not fit the
    /// gallery's features and model.
    pub fn run(&self, gallery: impl AsRef<Path>, data: impl Into<Data>, observer: &dyn Observer) -> Result<Enrolled> {
        self.run_on_all(gallery, &[data.into()], observer)
    }

    /// Enrols several sets together. With none, it only adds the strangers, and brings the gallery up to date.
    pub fn run_on_all(&self, gallery: impl AsRef<Path>, all: &[Data], observer: &dyn Observer) -> Result<Enrolled> {
        Gallery::wait_for(&gallery, observer)?;
        let gallery = Gallery::open_or_create(
            gallery,
            GalleryOptions { scorer: self.scorer.clone(), model: self.model.clone() },
        )?;
        VectorReader::for_data(&self.model, all.iter().chain(&self.strangers))?;
        let enrolment = Enrolment { known: all.into(), name: self.name.clone(), strangers: self.strangers.clone() };
        gallery.add(&enrolment, BadImages::Refused, observer)
    }
}

impl Gallery {
    /// Enrols labelled images or vectors. What is there already is skipped, and an image that cannot be used gets a
    /// [failure](Enrolled::failures) of its own while the others are added.
    ///
    /// # Errors
    ///
    /// It fails, and adds nothing, if the data as a whole cannot be read, have no classes, or do not fit the gallery.
    pub fn enrol(&self, data: impl Into<Data>, observer: &dyn Observer) -> Result<Enrolled> {
        self.enrol_with(&Enrolment { known: vec![data.into()], ..Enrolment::default() }, observer)
    }

    /// Enrols several sets, samples of one class, or strangers, in the way that [`enrol`](Self::enrol) does one set.
    pub fn enrol_with(&self, enrolment: &Enrolment, observer: &dyn Observer) -> Result<Enrolled> {
        self.add(enrolment, BadImages::Reported, observer)
    }

    fn add(&self, enrolment: &Enrolment, bad_images: BadImages, observer: &dyn Observer) -> Result<Enrolled> {
        let sets = enrolment.sets()?;
        let store = if sets.is_empty() { Some(self.store()?) } else { self.store_if_any()? };
        let (first_scorer, features) = match &store {
            Some(store) => (None, Some(self.features_of(store))),
            None => self.first_scorer()?,
        };
        let mut reader = ItemReader { vector_reader: &self.vector_reader, features, bad_images, observer };
        let scorer = match &store {
            Some(store) => store.scoring().scorer().scorer.kind(),
            None => first_scorer.as_ref().map_or(ScorerKind::Cosine, OpenedScorer::kind),
        };
        let batches = self.read_batches(&sets, store.as_deref(), scorer, &mut reader)?;

        let first = batches.iter().zip(&sets).find_map(|(batch, set)| Some((batch.rows.as_ref()?, set.data)));
        let store = match (store, first) {
            (Some(store), _) => store,
            (None, Some((rows, data))) => {
                let names = reader.features.clone().and_then(Features::into_names);
                Arc::new(self.create(first_scorer, rows, names, data.holds_images())?)
            }
            (None, None) if bad_images == BadImages::Reported => return Ok(summary(batches, Added::default())),
            (None, None) => {
                let all = Vec::from_iter(sets.iter().map(|set| set.data.clone()));
                return Err(Error::NoFaceAtAll { data: name_of_all(&all) });
            }
        };
        self.record_pipelines(&store, &sets, &batches, &reader)?;
        let (known, strangers) = batches.split_at(enrolment.known.len());
        let added = store.add_with_strangers(&rows_of(known), &rows_of(strangers), observer)?;
        self.keep(Arc::clone(&store));
        enrolment.report(batches, added, &store, observer)
    }

    /// Reads every set, without changing the gallery.
    fn read_batches(
        &self,
        sets: &[Set<'_>],
        store: Option<&Store>,
        scorer: ScorerKind,
        reader: &mut ItemReader<'_>,
    ) -> Result<Vec<Batch>> {
        let mut batches = Vec::new();
        for set in sets {
            let mut batch = Batch::read(set.data, set.role, store, scorer, reader)?;
            if set.data.holds_images() {
                self.shorten_paths(&mut batch)?;
            }
            batches.push(batch);
        }
        if reader.bad_images == BadImages::Refused {
            refuse_if_all_are_poor(&batches)?;
        }
        Ok(batches)
    }

    /// Tells the store how the new rows were made, and where their model is now.
    fn record_pipelines(
        &self,
        store: &Store,
        sets: &[Set<'_>],
        batches: &[Batch],
        reader: &ItemReader<'_>,
    ) -> Result<()> {
        for pipeline in batches.iter().filter_map(|batch| batch.rows.as_ref()?.pipeline()) {
            store.adopt_pipeline(pipeline);
        }
        // Photos that are all there already need no model.
        let has_new_images =
            batches.iter().zip(sets).any(|(batch, set)| batch.rows.is_some() && set.data.holds_images());
        if sets.is_empty() || has_new_images {
            self.record_moved_model(store, reader.features.as_ref(), reader.observer)?;
        }
        Ok(())
    }

    /// Keeps the user's own folders out of what is stored of some images.
    fn shorten_paths(&self, batch: &mut Batch) -> Result<()> {
        for item in &mut batch.items {
            item.id = id_from_gallery(&item.id, &self.path);
        }
        let Some(rows) = batch.rows.take() else { return Ok(()) };
        let ids = rows.ids().into_iter().flatten().map(|id| id_from_gallery(id, &self.path)).collect();
        let pipeline = rows.pipeline().map(|pipeline| pipeline_from_gallery(pipeline, &self.path));
        batch.rows = Some(rows.with_ids(ids)?.with_pipeline(pipeline));
        Ok(())
    }

    /// A model or a detector that is given for a gallery which knows it already has moved.
    fn record_moved_model(&self, store: &Store, features: Option<&Features>, observer: &dyn Observer) -> Result<()> {
        let ModelChoice { source, options } = self.vector_reader.model();
        let names_detector = options.viewing.faces.as_ref().is_some_and(|faces| faces.detector.is_some());
        let names_file = source.is_some() || options.backbone.is_some() || names_detector;
        if names_file
            && store.scoring().scorer().pipeline.is_some()
            && let Some(embedder) = self.vector_reader.embedder(features, observer)?
        {
            let pipeline = embedder.pipeline();
            store.relocate(&pipeline_from_gallery(pipeline, &self.path));
            let model = Path::new(&pipeline.source);
            if options.backbone.as_ref().is_some_and(|moved| moved.exists() && moved.file_name() != model.file_name()) {
                observer.warn(Warning::BackboneNotRecorded { model: model.into() });
            }
        }
        Ok(())
    }
}

/// One set of an enrolment, and whose its samples are.
struct Set<'a> {
    data: &'a Data,
    role: Role<'a>,
}

impl Enrolment {
    /// Each set with its role, the strangers last.
    fn sets(&self) -> Result<Vec<Set<'_>>> {
        let role = match &self.name {
            Some(_) if self.known.is_empty() => {
                return Err(Conflict::OutOfRange("given with samples to enrol").of("as"));
            }
            Some(name) => Role::Named(class_name(name, "as")?),
            None => Role::Labelled,
        };
        let known = self.known.iter().map(|data| Set { data, role });
        let strangers = self.strangers.iter().map(|data| Set { data, role: Role::Strangers });
        Ok(known.chain(strangers).collect())
    }

    /// Sums up what was `added`, and warns of whatever the user should look into.
    fn report(&self, batches: Vec<Batch>, added: Added, store: &Store, observer: &dyn Observer) -> Result<Enrolled> {
        let (known, strangers) = batches.split_at(self.known.len());
        warn_of_twins(&added, observer);
        warn_of_letter_case(known, store, observer)?;
        warn_of_doubtful_strangers(strangers, store, observer)?;
        warn_if_nobody_can_be_named(store, observer)?;

        let known_items = known.iter().map(|batch| batch.items.len()).sum();
        let enrolled = summary(batches, added);
        tell_of_taken_ids(&enrolled.items, observer);
        // A clustering knows nothing of the names that its samples may have already.
        if !self.known.iter().any(has_clusters_as_labels) {
            warn_of_other_names(&enrolled.items, known_items, observer);
        }
        Ok(enrolled)
    }
}

/// Refuses an enrolment that can do nothing because its faces are poor, which must not pass for done.
fn refuse_if_all_are_poor(batches: &[Batch]) -> Result<()> {
    let items = || batches.iter().flat_map(|batch| &batch.items);
    if batches.iter().any(|batch| batch.rows.is_some())
        || items().any(|item| matches!(item.outcome, ItemOutcome::Skipped(_)))
    {
        return Ok(());
    }
    for item in items() {
        if let ItemOutcome::Failed(Failure::Poor(poor)) = item.outcome {
            return Err(Error::OnlyPoorFaces { first: item.id.clone(), poor });
        }
    }
    Ok(())
}

fn rows_of(batches: &[Batch]) -> Vec<mv_gallery::Batch<'_>> {
    batches.iter().filter_map(|batch| Some((batch.rows.as_ref()?, &[][..]))).collect()
}

/// Gives each item that had a row the outcome of that row.
fn summary(batches: Vec<Batch>, added: Added) -> Enrolled {
    let mut outcomes = added.outcomes.into_iter();
    let mut items = Vec::new();
    for mut batch in batches {
        for (&item, outcome) in batch.item_of_row.iter().zip(&mut outcomes) {
            batch.items[item].outcome = match outcome {
                Outcome::Added(id) => ItemOutcome::Added(id),
                Outcome::Skipped(held) => ItemOutcome::Skipped(held),
            };
        }
        items.append(&mut batch.items);
    }
    Enrolled {
        added: items.iter().filter(|item| matches!(item.outcome, ItemOutcome::Added(_))).count(),
        skipped: items.iter().filter(|item| matches!(item.outcome, ItemOutcome::Skipped(_))).count(),
        counts: added.counts,
        items,
        twin_classes: added
            .twins
            .into_iter()
            .filter(|twins| !twins.is_first_a_stranger)
            .map(|twins| twins.names)
            .collect(),
    }
}
