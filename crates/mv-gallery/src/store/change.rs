//! Adding, removing and renaming, and renewing what follows from the samples.

use std::collections::{BTreeSet, HashMap};

use mv_core::Observer;
use mv_linalg::{Embeddings, row_digest};
use rusqlite::params;

use super::{Counts, Selection, Store, located, vector};
use crate::rows::{BLOCK, sum_of};
use crate::{Result, Strangers};

/// Enough to tell how an enrolled sample usually scores.
const ENROLLED_SAMPLES: usize = 128;

/// The samples that stand in for strangers: as many as make this many scores, within these limits.
const STRANGER_SCORES: usize = 400_000_000;
const STRANGERS: [usize; 2] = [2000, 20_000];

/// What [`Store::add`] did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Added {
    /// The number of new samples.
    pub added: usize,
    /// For each that was there already, the class that it came with, and the one that it is enrolled under.
    pub skipped: Vec<[String; 2]>,
    /// How many had an id that was taken, and so got `~2`, `~3` and so on at its end.
    pub renumbered: usize,
    /// The gallery's size afterwards.
    pub counts: Counts,
}

impl Store {
    /// Adds sets of labelled rows, each with a checksum for each row's image, or with none. A row is skipped if its very
    /// vector is there already, or in an earlier row.
    pub fn add(&mut self, sets: &[(&Embeddings, &[Option<u64>])], observer: &dyn Observer) -> Result<Added> {
        self.write(|| {
            let (mut outcome, mut changed, mut new) = (Added::default(), BTreeSet::new(), Vec::new());
            let mut met = HashMap::<u64, &str>::new();
            for &(rows, sources) in sets {
                self.coordinates(&rows.select(&Vec::from_iter(0..rows.rows().min(1))))?;
                let labels = rows.require_labels()?;
                for row in 0..rows.rows() {
                    let (name, digest) = (labels.name_of(row), row_digest(rows.row(row)));
                    match self.class_by("digest", Some(digest))?.or_else(|| met.get(&digest).map(|&class| class.into())) {
                        Some(class) => outcome.skipped.push([name.into(), class]),
                        None => {
                            met.insert(digest, name);
                            new.push((rows, row, name, digest, sources.get(row).copied().flatten()));
                        }
                    }
                }
            }
            let sql = "INSERT INTO samples (class, id, digest, source, vector) VALUES (?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING";
            let mut insert = self.connection.prepare(sql)?;
            for &(rows, row, name, digest, source) in &new {
                observer.check()?;
                let (class, id) = (self.class_named(name)?, rows.ids().map_or_else(|| row.to_string(), |ids| ids[row].clone()));
                let (blob, mut own, mut number) = (vector::to_blob(rows.row(row)), id.clone(), 1);
                while insert.execute(params![class, own, digest.cast_signed(), source.map(u64::cast_signed), blob])? == 0 {
                    number += 1;
                    own = format!("{id}~{number}");
                }
                outcome.renumbered += usize::from(number > 1);
                changed.insert(class);
            }
            Ok(Added { added: new.len(), counts: self.renew(changed, observer)?, ..outcome })
        })
    }

    /// Removes samples, and writes the file anew so that nothing of them is left in it.
    pub fn remove(&mut self, selection: &Selection, observer: &dyn Observer) -> Result<Counts> {
        let counts = self.write(|| {
            let remove = |sample| self.numbers("DELETE FROM samples WHERE number = ? RETURNING class", [sample]);
            let classes = self.selected(selection)?.into_iter().map(remove).collect::<Result<Vec<_>>>()?;
            self.renew(classes.into_iter().flatten().collect(), observer)
        })?;
        // Deleting overwrites a row, but not the stale copies that moving rows between pages may have left.
        located(self.connection.execute_batch("VACUUM").map_err(Into::into), &self.path)?;
        Ok(counts)
    }

    /// Gives samples another class, which may be one that is there already.
    pub fn rename(&mut self, selection: &Selection, name: &str, observer: &dyn Observer) -> Result<Counts> {
        self.write(|| {
            let (samples, class) = (self.selected(selection)?, self.class_named(name)?);
            let mut changed = BTreeSet::from([class]);
            for sample in samples {
                changed.extend(self.numbers("SELECT class FROM samples WHERE number = ?", [sample])?);
                self.connection
                    .prepare_cached("UPDATE samples SET class = ? WHERE number = ?")?
                    .execute([class, sample])?;
            }
            self.renew(changed, observer)
        })
    }

    /// Its number. A new one has no template yet.
    fn class_named(&self, name: &str) -> Result<i64> {
        match self.numbers("SELECT number FROM classes WHERE name = ?", [name])?[..] {
            [class, ..] => Ok(class),
            [] => Ok(self
                .connection
                .prepare_cached("INSERT INTO classes (name, template) VALUES (?, x'')")?
                .insert([name])?),
        }
    }

    /// Works out the templates of the `changed` classes, and then the strangers' scores.
    fn renew(&self, changed: BTreeSet<i64>, observer: &dyn Observer) -> Result<Counts> {
        if changed.is_empty() {
            return self.count();
        }
        for classes in Vec::from_iter(changed).chunks(BLOCK) {
            observer.check()?;
            let (mut values, mut owners) = (Vec::new(), Vec::new());
            for &class in classes {
                owners.push(self.vectors("WHERE class = ? ORDER BY number", class, &mut values)?.len());
            }
            let (coordinates, mut start) = (self.coordinates(&Embeddings::new(values, self.scorer.dimensions)?)?, 0);
            for (class, count) in classes.iter().zip(owners) {
                if count == 0 {
                    self.connection.prepare_cached("DELETE FROM classes WHERE number = ?")?.execute([class])?;
                    continue;
                }
                let template = self.templates().of(&sum_of(&coordinates, start..start + count), count);
                let blob = vector::to_blob(Embeddings::new(template.clone(), template.len())?.values());
                self.connection
                    .prepare_cached("UPDATE classes SET template = ? WHERE number = ?")?
                    .execute(params![blob, class])?;
                start += count;
            }
        }
        let counts = self.count()?;
        self.renew_strangers(counts, observer)?;
        Ok(counts)
    }

    fn renew_strangers(&self, counts: Counts, observer: &dyn Observer) -> Result<()> {
        let (most, mut values) =
            ((STRANGER_SCORES / counts.classes.max(1)).clamp(STRANGERS[0], STRANGERS[1]), Vec::new());
        // Digests are in a random order, which does not depend on that of enrolment.
        let own = self.vectors("ORDER BY digest LIMIT ?", most as i64, &mut values)?;
        let rows = self.coordinates(&Embeddings::new(values, self.scorer.dimensions)?)?;
        let best = |rows: &Embeddings, own: &[i64]| {
            let all = self.best(&self.templates().probes(rows)?, own, 1, observer)?;
            Result::<_>::Ok(Vec::from_iter(all.iter().filter_map(|best| best.first().copied())))
        };
        let (wrong, mut right) =
            (best(&rows, &own)?, best(&rows.select(&Vec::from_iter(0..own.len().min(ENROLLED_SAMPLES))), &[])?);
        right.sort_by(|a, b| a.1.total_cmp(&b.1));
        let enrolled = right.get(right.len() / 2).map_or(0.0, |median| median.1);
        let scores = Vec::from_iter(own.iter().zip(&wrong).map(|(&class, &(_, score))| (class, score)));
        let Strangers { scores, enrolled, .. } = Strangers::new(&scores, enrolled);
        let bytes = Vec::from_iter(scores.as_flattened().iter().flat_map(|value| value.to_le_bytes()));
        let highest = own.iter().zip(&wrong).max_by(|a, b| a.1.1.total_cmp(&b.1.1));
        let (alike, to) = highest.map(|(own, (other, _))| (own, other)).unzip();
        let sql = "UPDATE gallery SET strangers = ?, enrolled = ?,
            alike = (SELECT name FROM classes WHERE number = ?), alike_to = (SELECT name FROM classes WHERE number = ?)";
        self.connection.execute(sql, params![bytes, enrolled, alike, to])?;
        Ok(())
    }

    /// Appends the vectors that a `clause` with one `value` picks, and gives their classes.
    fn vectors(&self, clause: &str, value: i64, values: &mut Vec<f64>) -> Result<Vec<i64>> {
        let mut statement = self.connection.prepare_cached(&format!("SELECT class, vector FROM samples {clause}"))?;
        let take =
            |row: &rusqlite::Row| vector::append(row, 1, self.scorer.dimensions, values).and_then(|()| row.get(0));
        Ok(statement.query_map([value], take)?.collect::<Result<_, _>>()?)
    }
}
