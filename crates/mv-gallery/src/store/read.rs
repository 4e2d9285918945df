//! What a gallery holds, and whom a query is most like.

use mv_core::Observer;
use mv_linalg::{Embeddings, Labels, row_digest};
use mv_metric::{Neighbour, Prepared, Scan};
use rusqlite::OptionalExtension;
use serde::Serialize;

use super::{Store, vector};
use crate::rows::BLOCK;
use crate::{Error, Result, Strangers};

/// The size of a gallery.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// Its samples.
    pub rows: usize,
    /// Their classes.
    pub classes: usize,
}

/// A class that a query may be of.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    /// Its name.
    pub label: String,
    /// That of the query against all its samples together.
    pub score: f64,
}

/// Some of a gallery: these classes, and these samples too. It is an error if one is not there.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// By name.
    pub classes: Vec<String>,
    /// By id.
    pub ids: Vec<String>,
}

impl Selection {
    /// Whether it names nothing.
    pub fn is_empty(&self) -> bool {
        self.classes.is_empty() && self.ids.is_empty()
    }
}

impl Store {
    /// Its size.
    pub fn counts(&self) -> Result<Counts> {
        self.read(|| self.count())
    }

    /// The name of each class and the number of its samples, in the order of the names.
    pub fn classes(&self) -> Result<Vec<(String, usize)>> {
        self.read(|| {
            let sql =
                "SELECT name, (SELECT count(*) FROM samples WHERE class = classes.number) FROM classes ORDER BY name";
            let mut classes = self.connection.prepare(sql)?;
            Ok(classes
                .query_map([], |row| Ok((row.get(0)?, row.get::<_, u32>(1)? as usize)))?
                .collect::<Result<_, _>>()?)
        })
    }

    /// The selected samples, or with an empty selection all, in the order in which they came.
    pub fn samples(&self, selection: &Selection) -> Result<Embeddings> {
        self.read(|| {
            let numbers = match selection.is_empty() {
                true => self.numbers("SELECT number FROM samples ORDER BY number", [])?,
                false => self.selected(selection)?,
            };
            let sql =
                "SELECT id, name, vector FROM samples JOIN classes ON class = classes.number WHERE samples.number = ?";
            let (mut sample, mut values) = (self.connection.prepare(sql)?, Vec::new());
            let mut take = |row: &rusqlite::Row| {
                vector::append(row, 2, self.scorer.dimensions, &mut values)?;
                Ok((row.get::<_, String>(0)?, row.get::<_, String>(1)?))
            };
            let (ids, names): (_, Vec<_>) =
                numbers.iter().map(|number| sample.query_row([number], &mut take)).collect::<Result<_, _>>()?;
            let rows = Embeddings::new(values, self.scorer.dimensions)?
                .with_ids(ids)?
                .with_labels(Labels::from_names(names))?;
            Ok(rows.with_pipeline(self.scorer.pipeline.clone()))
        })
    }

    /// For each image's [checksum](Self::add), the class under which it is enrolled, if it is.
    pub fn classes_of_sources(&self, sources: &[Option<u64>]) -> Result<Vec<Option<String>>> {
        self.read(|| sources.iter().map(|&source| self.class_by("source", source)).collect())
    }

    /// Likewise for each vector.
    pub fn classes_of_copies(&self, rows: &Embeddings) -> Result<Vec<Option<String>>> {
        self.read(|| (0..rows.rows()).map(|row| self.class_by("digest", Some(row_digest(rows.row(row))))).collect())
    }

    /// How strangers do, and each query's `k` best classes, the very best first. The gallery is read a block at a time.
    pub fn search(
        &self,
        queries: &Embeddings,
        k: usize,
        observer: &dyn Observer,
    ) -> Result<(Strangers, Vec<Vec<Candidate>>)> {
        let probes = self.templates().probes(&self.coordinates(queries)?)?;
        self.read(|| {
            let sql = "SELECT strangers, enrolled, alike, alike_to FROM gallery";
            let (bytes, enrolled, alike, to): (Vec<u8>, f64, Option<String>, Option<String>) =
                self.connection.query_row(sql, [], |row| row.try_into())?;
            let numbers = Vec::from_iter(bytes.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)));
            let mut name = self.connection.prepare("SELECT name FROM classes WHERE number = ?")?;
            let mut named = |(class, score)| Ok(Candidate { label: name.query_row([class], |row| row.get(0))?, score });
            let found = self
                .best(&probes, &[], k, observer)?
                .into_iter()
                .map(|best| best.into_iter().map(&mut named).collect());
            Ok((
                Strangers { scores: numbers.as_chunks().0.into(), enrolled, most_alike: alike.zip(to).map(Into::into) },
                found.collect::<Result<_>>()?,
            ))
        })
    }

    pub(super) fn coordinates(&self, rows: &Embeddings) -> Result<Embeddings> {
        if rows.dimensions() != self.scorer.dimensions {
            return Err(mv_linalg::Error::DimensionMismatch {
                expected: self.scorer.dimensions,
                found: rows.dimensions(),
            }
            .into());
        }
        Ok(self.templates().coordinates(rows)?)
    }

    /// Each probe's best classes and their scores. `own` has the class that each probe must not find, or is empty.
    pub(super) fn best(
        &self,
        probes: &Prepared,
        own: &[i64],
        k: usize,
        observer: &dyn Observer,
    ) -> Result<Vec<Vec<(i64, f64)>>> {
        let (templates, zeros) =
            (self.templates(), Embeddings::new(vec![0.0; self.scorer.dimensions], self.scorer.dimensions)?);
        let length = templates.of(self.coordinates(&zeros)?.values(), 1).len();
        let mut scan = Scan::new(templates.scorer(), probes.block(0..usize::MAX), k);
        let mut statement = self.connection.prepare("SELECT number, template FROM classes ORDER BY number")?;
        let mut rows = statement.query([])?;
        loop {
            observer.check()?;
            let (mut classes, mut values) = (Vec::<i64>::new(), Vec::with_capacity(BLOCK * length));
            while classes.len() < BLOCK
                && let Some(row) = rows.next()?
            {
                classes.push(row.get(0)?);
                vector::append(row, 1, length, &mut values)?;
            }
            if classes.is_empty() {
                let numbered = |best: Vec<Neighbour>| best.iter().map(|it| (it.row as i64, it.score)).collect();
                return Ok(scan.finish().into_iter().map(numbered).collect());
            }
            let number =
                |probe: usize, at: usize| (own.get(probe) != Some(&classes[at])).then_some(classes[at] as usize);
            scan.offer(templates.prepare(Embeddings::new(values, length)?)?.block(0..BLOCK), number)?;
        }
    }

    pub(super) fn count(&self) -> Result<Counts> {
        let sql = "SELECT (SELECT count(*) FROM samples), (SELECT count(*) FROM classes)";
        let (rows, classes): (u32, u32) = self.connection.query_row(sql, [], |row| row.try_into())?;
        Ok(Counts { rows: rows as usize, classes: classes as usize })
    }

    pub(super) fn class_by(&self, column: &str, checksum: Option<u64>) -> Result<Option<String>> {
        let sql = format!("SELECT name FROM samples JOIN classes ON class = classes.number WHERE {column} = ?");
        Ok(self
            .connection
            .prepare_cached(&sql)?
            .query_row([checksum.map(u64::cast_signed)], |row| row.get(0))
            .optional()?)
    }

    /// The samples' numbers, ascending.
    pub(super) fn selected(&self, selection: &Selection) -> Result<Vec<i64>> {
        let of_class = "SELECT samples.number FROM samples JOIN classes ON class = classes.number WHERE name = ?";
        let mut all = Vec::new();
        for (what, names, sql) in
            [("class", &selection.classes, of_class), ("id", &selection.ids, "SELECT number FROM samples WHERE id = ?")]
        {
            for name in names {
                match self.numbers(sql, [name])? {
                    numbers if numbers.is_empty() => {
                        return Err(Error::NotThere { path: self.path.clone(), what, name: name.clone() });
                    }
                    numbers => all.extend(numbers),
                }
            }
        }
        all.sort_unstable();
        all.dedup();
        Ok(all)
    }

    pub(super) fn numbers(&self, sql: &str, values: impl rusqlite::Params) -> Result<Vec<i64>> {
        Ok(self.connection.prepare_cached(sql)?.query_map(values, |row| row.get(0))?.collect::<Result<_, _>>()?)
    }
}
