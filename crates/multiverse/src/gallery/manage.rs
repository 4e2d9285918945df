//! Looking into a gallery, and changing what is in it.

use std::path::Path;

use mv_core::{Observer, Silent};
use mv_data::{check_embeddings_path, write_private_embeddings};
use mv_gallery::storage::Location;
use mv_gallery::{Counts, Selection, Store};

use super::class_name;
use super::listing::{Listing, RuleSummary};
use super::open::Gallery;
use super::paths::pipeline_from_copy;
use crate::{Conflict, Error, FileKind, Output, Question, Result, Warning};

impl Gallery {
    /// Lists the selection, or with an empty one all classes and how the gallery decides.
    ///
    /// # Errors
    ///
    /// It fails if the gallery is missing or cannot be read.
    pub fn list(&self, selection: &Selection) -> Result<Listing> {
        let store = self.store()?;
        if selection.is_empty() {
            let rule = Some(self.summary(&store)?);
            return Ok(Listing {
                classes: store.classes()?,
                samples: None,
                strangers: store.counts()?.strangers,
                rule,
            });
        }
        let rows = store.samples(selection)?;
        let labels = rows.require_labels()?;
        let mut classes =
            Vec::from_iter(labels.class_names().iter().cloned().zip(labels.rows_by_class().iter().map(Vec::len)));
        classes.sort();
        let samples =
            rows.ids().into_iter().flatten().enumerate().map(|(row, id)| [id.clone(), labels.name_of(row).into()]);
        Ok(Listing { classes, samples: Some(samples.collect()), strangers: 0, rule: None })
    }

    /// The numbers of its samples, classes and strangers.
    ///
    /// # Errors
    ///
    /// It fails if the gallery is missing or cannot be read.
    pub fn counts(&self) -> Result<Counts> {
        Ok(self.store()?.counts()?)
    }

    /// Erases the selection, also from a scorer that the gallery has fitted for itself. Gives the size of what is left.
    ///
    /// # Errors
    ///
    /// It fails if the selection is empty, or if the gallery is missing or cannot be changed.
    pub fn remove(&self, selection: &Selection, observer: &dyn Observer) -> Result<Counts> {
        Ok(self.store()?.remove(not_empty(selection)?, observer)?)
    }

    /// Gives the selection this class, which joins it to any of that name. Gives the gallery's size.
    ///
    /// # Errors
    ///
    /// It fails if the selection is empty, if `to` is no valid name, or if the gallery is missing or cannot be changed.
    pub fn rename(&self, selection: &Selection, to: &str, observer: &dyn Observer) -> Result<Counts> {
        let store = self.store()?;
        let to = mv_core::normal_name(class_name(to, "to")?);
        let counts = store.rename(not_empty(selection)?, &to, observer)?;
        let pairs = store.names_differing_in_case([&*to])?;
        if !pairs.is_empty() {
            observer.warn(Warning::ClassesDifferInCase { count: pairs.len(), first: pairs });
        }
        Ok(counts)
    }

    /// Writes the selection, or with an empty one all, as a file of embeddings that only its owner may read. Gives its
    /// size.
    ///
    /// # Errors
    ///
    /// It fails if the gallery is missing or empty, or if the output cannot be written.
    pub fn export(&self, selection: &Selection, out: impl Into<Output>) -> Result<Counts> {
        let out = out.into();
        check_embeddings_path(&out.path).map_err(Error::range)?;
        let _claim = out.claim(FileKind::Embeddings, &[&self.path])?;
        let rows = self.store()?.samples(selection)?;
        if rows.rows() == 0 {
            return Err(Error::EmptyGallery { path: self.path.clone() });
        }
        write_private_embeddings(&out.path, &rows)?;
        Ok(Counts { rows: rows.rows(), classes: rows.require_labels()?.class_count(), strangers: 0 })
    }

    /// Copies the whole gallery to a file or [an address](Location) that has none. Gives its size.
    ///
    /// # Errors
    ///
    /// It fails if the gallery is missing, if there is a gallery or another file at `to`, or if that cannot be written.
    pub fn copy(&self, to: impl AsRef<Path>, observer: &dyn Observer) -> Result<Counts> {
        let store = self.store()?;
        let to = Location::new(to);
        let mut target = to.create()?;
        let scoring = store.scoring();
        let moved =
            scoring.scorer().pipeline.as_ref().map(|pipeline| pipeline_from_copy(pipeline, &self.path, to.name()));
        Ok(store.copy_to(&mut *target, moved.as_ref(), observer)?)
    }

    fn summary(&self, store: &Store) -> Result<RuleSummary> {
        let rule = store.rule(&Silent)?;
        let decision = self.thresholds(&rule, store).decide(Question::default().false_matches, None);
        Ok(RuleSummary {
            scorer: rule.scorer(),
            rival: rule.uses_rival(),
            chosen: store.scoring().chooses(),
            threshold: decision.threshold,
            promised_false_matches: decision.promised,
            expected_found: rule.found_above(decision.threshold.unwrap_or(f64::INFINITY)),
            expected_rank_1: rule.found_above(f64::NEG_INFINITY),
        })
    }
}

fn not_empty(selection: &Selection) -> Result<&Selection> {
    if selection.is_empty() { Err(Conflict::OutOfRange("given, or an id").of("class")) } else { Ok(selection) }
}
