//! Adding known samples to a gallery.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use mv_core::Observer;
use mv_gallery::{Counts, Store};
use mv_linalg::{Embeddings, Labels};
use mv_metric::{Cosine, SavedScorer, ScorerKind};
use mv_report::text::facts;
use serde::Serialize;

use super::class_name;
use super::intake::Intake;
use crate::data::{Features, Labelled, Screen, name_of_all};
use crate::scoring::Opened;
use crate::{Conflict, Data, Error, Result, ScorerSource, Warning};

/// Adds labelled images or vectors to a gallery, which it makes if there is none.
///
/// What is there already is skipped, and an image that is there is not embedded again. All is added, or nothing.
#[derive(Clone, Debug, Default)]
pub struct Enrol {
    /// That of a new gallery: by default plain cosine, or that of a verifier which is named as the model.
    pub scorer: Option<ScorerSource>,
    /// The class of all the samples, whatever labels they have.
    pub name: Option<String>,
}

/// What [`Enrol`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Enrolled {
    /// New samples.
    pub added: usize,
    /// Samples that were there already.
    pub skipped: usize,
    /// The gallery's size now.
    #[serde(flatten)]
    pub counts: Counts,
}

/// One set's rows that may be new, with the checksums of any images.
type Batch = (Embeddings, Vec<Option<u64>>);

/// An enrolment, while it reads.
struct Reading<'a> {
    name: Option<&'a str>,
    store: Option<&'a Store>,
    intake: Intake,
    /// The class that each known sample came with, and the one that it has.
    skipped: Vec<[String; 2]>,
    observer: &'a dyn Observer,
}

impl Enrol {
    /// Enrols one set.
    pub fn run(&self, gallery: impl AsRef<Path>, data: impl Into<Data>, observer: &dyn Observer) -> Result<Enrolled> {
        self.run_on_all(gallery, &[data.into()], observer)
    }

    /// Enrols several sets together.
    pub fn run_on_all(&self, gallery: impl AsRef<Path>, all: &[Data], observer: &dyn Observer) -> Result<Enrolled> {
        let (path, first) = (gallery.as_ref(), all.first().ok_or(mv_linalg::Error::NoRows)?);
        let name = self.name.as_deref().map(|name| class_name(name, "as")).transpose()?;
        let store = match Store::open(path) {
            Err(mv_gallery::Error::Missing { .. }) => None,
            store => Some(store?),
        };
        let source =
            if store.is_some() { self.scorer.clone() } else { ScorerSource::or_of_model(self.scorer.as_ref(), first) };
        let given = source.as_ref().map(ScorerSource::open).transpose()?;
        let features = match (&store, &given, &source) {
            (Some(store), Some(given), _) if !is_that_of(given, store) => {
                return Err(mv_gallery::Error::OtherScorer { path: path.into() }.into());
            }
            (Some(store), ..) => Some(Features::of_scorer(path.display(), store.scorer())),
            (None, Some(Opened::Saved(scorer)), Some(source)) => Some(Features::of_scorer(source, scorer)),
            _ => None,
        };

        let mut reading = Reading {
            name,
            store: store.as_ref(),
            intake: Intake::new(features, false),
            skipped: Vec::new(),
            observer,
        };
        let batches: Vec<Batch> =
            all.iter().filter_map(|data| reading.read(data).transpose()).collect::<Result<_>>()?;
        let (mut skipped, names) = (reading.skipped, reading.intake.features.and_then(Features::into_names));
        let mut store = match store {
            Some(mut store) => {
                batches.iter().filter_map(|(rows, _)| rows.pipeline()).for_each(|pipeline| store.adopt(pipeline));
                store
            }
            None => {
                let mut scorer = new_scorer(given, &batches, all)?;
                scorer.feature_names = names;
                Store::create(path, scorer)?
            }
        };
        let added = store.add(&Vec::from_iter(batches.iter().map(|(rows, sources)| (rows, &sources[..]))), observer)?;
        if added.renumbered > 0 {
            observer.note(&format!("{} id(s) were taken, and have ~2, ~3 and so on at their end", added.renumbered));
        }
        skipped.extend(added.skipped);
        if let otherwise @ [[given, enrolled], ..] =
            &Vec::from_iter(skipped.iter().filter(|[given, own]| given != own))[..]
        {
            observer.warn(Warning::EnrolledOtherwise {
                count: otherwise.len(),
                given: given.clone(),
                enrolled: enrolled.clone(),
            });
        }
        Ok(Enrolled { added: added.added, skipped: skipped.len(), counts: added.counts })
    }
}

fn is_that_of(given: &Opened, store: &Store) -> bool {
    match given {
        Opened::Saved(scorer) => store.has_scorer(scorer),
        Opened::Plain(kind) => store.scorer().scorer.kind() == *kind,
    }
}

fn new_scorer(given: Option<Opened>, batches: &[Batch], all: &[Data]) -> Result<SavedScorer> {
    let (first, _) = batches.first().ok_or_else(|| Error::NoFaceAtAll { data: name_of_all(all) })?;
    let mut scorer = match given {
        Some(Opened::Saved(scorer)) => *scorer,
        // Standardising would be settled by the first samples, and keep their mean after they are removed.
        Some(Opened::Plain(kind)) if kind != ScorerKind::Cosine => {
            return Err(Conflict::OutOfRange("cosine, or the file of a fitted scorer").of("scorer"));
        }
        _ => SavedScorer::new(Cosine::default(), first.dimensions()),
    };
    // Images have just shown where their model lies, and a file of embeddings knows only its name.
    let (fitted, seen) = (scorer.pipeline.take(), first.pipeline().cloned());
    scorer.pipeline = if all[0].holds_images() { seen.or(fitted) } else { fitted.or(seen) };
    Ok(scorer)
}

impl Reading<'_> {
    fn read(&mut self, data: &Data) -> Result<Option<Batch>> {
        let batch =
            if Intake::has_images(data) { self.new_images(data)? } else { Some((self.vectors(data)?, Vec::new())) };
        let Some((rows, sources)) = batch.filter(|(rows, _)| rows.rows() > 0) else { return Ok(None) };
        // A warning would be seen once, and the rows would stay.
        if let Some(((ours, gallery), theirs)) =
            self.intake.features.as_ref().and_then(Features::origin).zip(rows.pipeline())
            && ours.mismatch(theirs).is_some()
            && !data.reading.running.allow_other_model
        {
            return Err(Error::OtherView { data: data.to_string(), gallery: gallery.into() });
        }
        let screen = Screen::of(&rows, data, &data.reading, self.observer)
            .labelled(rows.labels().filter(|_| self.name.is_none()))?;
        let kept = screen.not_blank(&rows, self.store.map(|store| store.scorer().scorer.kind())).unless_empty()?.kept();
        let sources = kept.iter().map(|&row| sources.get(row).copied().flatten()).collect();
        Ok(Some((crate::data::only(rows, &kept), sources)))
    }

    fn vectors(&mut self, data: &Data) -> Result<Embeddings> {
        let rows = self.intake.vectors(
            data,
            if self.name.is_some() { Labelled::IfNamed } else { Labelled::Always },
            self.observer,
        )?;
        Ok(match self.labels(rows.rows()) {
            Some(labels) => rows.with_labels(labels)?,
            None => rows,
        })
    }

    fn new_images(&mut self, data: &Data) -> Result<Option<Batch>> {
        let images = match self.name {
            Some(_) => data.images()?.with_class_depth(mv_data::ClassDepth::All),
            None => data.labelled_images(self.observer).map(|(images, _)| images).map_err(|error| match error {
                Error::UnlabelledImages { data } => Error::NoClass { data },
                _ => error,
            })?,
        };
        let labels = self.labels(images.len()).or(images.labels().cloned()).ok_or(mv_linalg::Error::Unlabelled)?;
        // Another face of a photo is another sample.
        let usual = self.store.and_then(|store| Some(store.scorer().pipeline.as_ref()?.faces.as_ref()?.which));
        let asked = data.reading.running.faces.as_ref().and_then(|faces| faces.which);
        let salt = u64::from(usual.zip(asked).is_some_and(|(usual, asked)| usual != asked));
        let sources = Vec::from_iter(
            images.digests().into_iter().map(|digest| Some(u64::from_le_bytes(*digest?.first_chunk()?) ^ salt)),
        );
        let known = self.store.map_or(Ok(vec![None; images.len()]), |store| store.classes_of_sources(&sources))?;
        let new = Vec::from_iter((0..images.len()).filter(|&row| known[row].is_none()));
        self.skipped.extend(
            known.into_iter().enumerate().filter_map(|(row, class)| Some([labels.name_of(row).into(), class?])),
        );
        if new.is_empty() {
            return Ok(None);
        }
        let (rows, loaded) =
            self.intake.images(data, &images.clone().with_labels(labels)?.select(&new), self.observer)?;
        let by_id = HashMap::<_, _>::from_iter(images.ids().iter().map(String::as_str).zip(sources));
        Ok(Some((rows, (0..loaded.len()).map(|row| by_id.get(loaded.file_id(row)).copied().flatten()).collect())))
    }

    fn labels(&self, rows: usize) -> Option<Labels> {
        self.name.map(|name| Labels::from_names(std::iter::repeat_n(name, rows)))
    }
}

impl fmt::Display for Enrolled {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { added, skipped, counts: Counts { rows, classes } } = *self;
        let lines = [("Added", added), ("There already", skipped), ("Samples now", rows), ("Classes now", classes)];
        formatter.write_str(&facts(&lines.map(|(name, count)| (name, count.to_string()))))
    }
}
