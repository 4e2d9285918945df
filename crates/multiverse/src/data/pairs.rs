//! From a file of pairs to the rows and folds of a protocol. Every workflow that takes such a file comes this way.

use std::fmt::Display;
use std::path::Path;

use mv_core::Observer;
use mv_data::{JoinedPairs, PairList};
use mv_eval::PairSet;
use mv_linalg::{Embeddings, Labels};

use crate::error::About;
use crate::{Error, Result, Warning};

/// How many pairs of each kind are drawn. With the paper's 3,000, the sampling error is as large as the effects.
pub const DEFAULT_PAIRS: usize = 50_000;
/// The number of folds where no file gives any.
pub(crate) const FOLDS: usize = 10;

pub(crate) struct PairFile<'a> {
    pub list: PairList,
    path: &'a Path,
    skip_missing: bool,
    observer: &'a dyn Observer,
}

impl<'a> PairFile<'a> {
    pub fn read(path: &'a Path, skip_missing: bool, observer: &'a dyn Observer) -> Result<Self> {
        let list = mv_data::read_pairs(path)?;
        list.report_to(observer);
        Ok(Self { list, path, skip_missing, observer })
    }

    /// Finds each pair's rows among `ids`.
    pub fn join(&self, ids: &[String]) -> Result<JoinedPairs> {
        let joined = self.list.join(ids, self.skip_missing)?;
        if joined.skipped > 0 {
            self.observer.warn(Warning::SkippedPairs { skipped: joined.skipped, pairs: self.list.len() });
        }
        Ok(joined)
    }

    /// The pairs in the file's folds. If it has none, they are dealt into ten that may share classes.
    pub fn in_folds(&self, ids: &[String], labels: Option<&Labels>, data: impl Display, seed: u64) -> Result<PairSet> {
        Ok(self.checked(ids, labels, data, seed)?.0)
    }

    /// As [`in_folds`](Self::in_folds), to fit inside the protocol: a file without folds is split so that they share no
    /// class.
    pub fn in_disjoint_folds(&self, rows: &Embeddings, data: impl Display, seed: u64) -> Result<PairSet> {
        let (pairs, has_folds) = self.checked(rows.ids().unwrap_or_default(), rows.labels(), data, seed)?;
        if has_folds { Ok(pairs) } else { pairs.split_by_classes(rows, FOLDS).about(self.path.display()) }
    }

    fn checked(
        &self,
        ids: &[String],
        labels: Option<&Labels>,
        data: impl Display,
        seed: u64,
    ) -> Result<(PairSet, bool)> {
        let (JoinedPairs { rows, same, folds, .. }, file) = (self.join(ids)?, self.path.display());
        let same = same.ok_or(Error::PairsWithoutAnswers).about(&file)?;
        if let Some(classes) = labels.map(Labels::indices) {
            let count = rows.iter().zip(&same).filter(|&(&(a, b), &same)| (classes[a] == classes[b]) != same).count();
            if count > 0 {
                self.observer.warn(Warning::ContraryAnswers { count, pairs: self.path.into(), data: data.to_string() });
            }
        }
        match folds {
            Some(folds) => Ok((PairSet::new(rows, same, folds).about(file)?, true)),
            None => Ok((PairSet::dealt(rows, same, FOLDS, seed).about(file)?, false)),
        }
    }
}
