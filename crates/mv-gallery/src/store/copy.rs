//! Copying a whole gallery to another storage.

use mv_core::{Observer, Pipeline};

use super::settings::{Settings, scorer_bytes};
use super::wait::wait;
use super::{Counts, Store};
use crate::classes::BLOCK;
use crate::index::BlockReader;
use crate::storage::{Access, Document, Filter, Sample, Snapshot, State, Storage, Transaction};
use crate::{Error, Result};

impl Store {
    /// Copies the gallery, as it is now, into a storage that has none. The copy gives the same answers.
    ///
    /// If the copy is to find its model and its face detector in another place, `moved` says where.
    ///
    /// # Errors
    /// If the `target` holds a gallery, if either storage fails, or if the observer cancels. The target is then as it
    /// was.
    pub fn copy_to(
        &self,
        target: &mut dyn Storage,
        moved: Option<&Pipeline>,
        observer: &dyn Observer,
    ) -> Result<Counts> {
        let target_path = target.path().to_owned();
        wait(target, Access::Write, observer)?;
        let mut copy = target.write()?;
        if copy.state()?.is_some() {
            return Err(Error::Occupied { path: target_path });
        }
        let state = self.read_with_cache(|original, state, cache| {
            let settings = Settings::read(original, &state, &mut cache.settings, &self.path)?;
            let mut scoring = settings.scoring.clone();
            if let Some(pipeline) = moved {
                scoring.relocate(pipeline);
            }
            copy.set_document(Document::Scorer, Some(&scorer_bytes(scoring.scorer(), &self.path)?))?;
            for document in [Document::Fit, Document::Rule] {
                copy.set_document(document, original.document(document)?.as_deref())?;
            }
            copy_classes(original, &mut *copy, &state, settings.template_width()?, observer)?;
            for filter in [Filter::Enrolled, Filter::Strangers] {
                copy_samples(original, &mut *copy, filter, settings.dimensions(), observer)?;
            }
            Ok(state)
        })?;
        // Nothing that was removed has ever been in the copy.
        copy.set_state(&State { unscrubbed: None, ..state })?;
        copy.commit()?;
        Ok(state.into())
    }
}

/// Copies every class with its template, which has `width` values.
fn copy_classes(
    original: &dyn Snapshot,
    copy: &mut dyn Transaction,
    state: &State,
    width: usize,
    observer: &dyn Observer,
) -> Result<()> {
    for block in BlockReader::blocks(state) {
        observer.check()?;
        let stored = original.templates(block * BLOCK..(block + 1) * BLOCK, width)?;
        for (class, template) in stored.classes.iter().zip(stored.values.chunks(width)) {
            copy.add_class(class.number, &class.name)?;
            copy.set_template(class.number, template, state.revision)?;
        }
    }
    Ok(())
}

fn copy_samples(
    original: &dyn Snapshot,
    copy: &mut dyn Transaction,
    filter: Filter<'_>,
    dimensions: usize,
    observer: &dyn Observer,
) -> Result<()> {
    let mut add = |sample: &Sample<'_>| {
        observer.check()?;
        copy.add_sample(sample).map(drop)
    };
    let mut outcome = Ok(());
    original.samples(filter, dimensions, &mut |_, sample| {
        if outcome.is_ok() {
            outcome = add(&sample);
        }
    })?;
    outcome
}
