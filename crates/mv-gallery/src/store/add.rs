//! Adding samples to a gallery.

use mv_core::Observer;
use mv_linalg::{Embeddings, row_digest};

use super::change::{Change, Committed};
use super::selection::first_sample;
use super::{Counts, Effort, Held, Store, on_own_threads};
use crate::Result;
use crate::classes::BLOCK;
use crate::storage::{Filter, Owner, Sample};
use crate::twins::TwinNames;

/// Rows to add, and for each a checksum of its image. The checksums may be left out, as an empty slice, for
/// [any that the rows have](Embeddings::image_digest).
pub type Batch<'a> = (&'a Embeddings, &'a [Option<u64>]);

/// What [`Store::add`] did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Added {
    /// What became of each row, in order, with those of the strangers last.
    pub outcomes: Vec<Outcome>,
    /// Classes that may be one, which do not set the threshold.
    pub twins: Vec<TwinNames>,
    /// The gallery's size afterwards.
    pub counts: Counts,
}

/// What became of one row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It was added, with this id. That has `~2`, `~3` and so on at its end if its own was taken.
    Added(String),
    /// Its very vector, or its image, was there already.
    Skipped(Held),
}

impl Store {
    /// Enrols sets of labelled rows, all or none. A row is skipped if its very vector or its image is enrolled already.
    ///
    /// Once enough has changed it then renews the rule, while others go on reading and writing.
    ///
    /// # Errors
    /// If a set has no labels or other dimensions than the gallery, if the storage fails, or if the observer cancels.
    pub fn add(&self, sets: &[Batch<'_>], observer: &dyn Observer) -> Result<Added> {
        self.add_with_strangers(sets, &[], observer)
    }

    /// Enrols sets of labelled rows like [`add`](Self::add), and keeps `strangers` in the same transaction.
    ///
    /// Strangers are rows that are known to be of no enrolled class, and that then set the threshold. They need no
    /// labels, and an empty label is none.
    ///
    /// # Errors
    /// If a set to enrol has no labels, if any has other dimensions than the gallery, if the storage fails, or if the
    /// observer cancels.
    pub fn add_with_strangers(
        &self,
        sets: &[Batch<'_>],
        strangers: &[Batch<'_>],
        observer: &dyn Observer,
    ) -> Result<Added> {
        for (rows, _) in sets.iter().chain(strangers) {
            self.check_dimensions(rows)?;
        }
        let rows: usize = sets.iter().map(|(rows, _)| rows.rows()).sum();
        let effort = if rows < BLOCK { Effort::Light } else { Effort::Heavy };
        let add_all = |change: &mut Change<'_>| {
            let mut outcomes = add_sets(change, sets, Role::Member, observer)?;
            outcomes.extend(add_sets(change, strangers, Role::Stranger, observer)?);
            Ok(outcomes)
        };
        let Committed { outcome: outcomes, state } = on_own_threads(effort, || self.change(observer, add_all))?;
        let twins = match self.renew_if_due(observer)? {
            Some(twins) => twins,
            None => self.twins_of_new_rows(sets, observer)?,
        };
        Ok(Added { outcomes, twins, counts: state.into() })
    }
}

/// What a row is added as.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Member,
    Stranger,
}

fn add_sets(change: &mut Change<'_>, sets: &[Batch<'_>], role: Role, observer: &dyn Observer) -> Result<Vec<Outcome>> {
    let mut outcomes = Vec::new();
    for &(rows, sources) in sets {
        for row in 0..rows.rows() {
            observer.check()?;
            let source = sources.get(row).copied().flatten().or(rows.image_digest(row));
            outcomes.push(add_row(change, rows, row, source, role)?);
        }
    }
    Ok(outcomes)
}

/// Adds one row, whose image has the checksum `source`, unless the gallery holds it already.
fn add_row(change: &mut Change<'_>, rows: &Embeddings, row: usize, source: Option<u64>, role: Role) -> Result<Outcome> {
    let vector = rows.row(row);
    let digest = row_digest(vector);
    // One image may give vectors that differ in their rounding, so it is looked for too.
    for filter in [Some(Filter::Digest(digest)), source.map(Filter::Source)].into_iter().flatten() {
        let Some(held) = first_sample(&*change.transaction, filter, vector.len())? else { continue };
        if held.class.is_some() || role == Role::Stranger {
            return Ok(Outcome::Skipped(held.into_held()));
        }
        // Whoever is enrolled now is a stranger no longer.
        change.remove(held.number, None)?;
    }
    let owner = match role {
        Role::Stranger => Owner::Stranger(rows.labels().map_or("", |labels| labels.name_of(row))),
        Role::Member => Owner::Class(change.class_named(rows.require_labels()?.name_of(row))?),
    };
    let id = match rows.ids() {
        Some(ids) => ids[row].clone(),
        None => row.to_string(),
    };
    let id = change.add(Sample { id: &id, owner, digest, source, first_class: None, vector })?;
    Ok(Outcome::Added(id))
}
