//! Pairs of rows with their answers and folds.

use std::collections::{BTreeMap, BTreeSet};

use mv_linalg::Copies;

use crate::{Error, Result};

/// Pairs of rows, each marked same or not-same and given to a fold. There are at least two folds, and each has
/// pairs of both kinds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PairSet {
    rows: Vec<(usize, usize)>,
    same: Vec<bool>,
    folds: Vec<usize>,
}

impl PairSet {
    /// Checks listed pairs. Each list has one entry per pair.
    pub fn new(rows: Vec<(usize, usize)>, same: Vec<bool>, folds: Vec<usize>) -> Result<Self> {
        checked_folds(rows.len(), &same, &folds)?;
        Ok(Self { rows, same, folds })
    }

    /// Without the pairs of a row and itself or its copy, and without any fold that then lacks a kind of pair.
    ///
    /// # Panics
    /// Like slice indexing, if `copies` lacks a row.
    pub fn without_copies(&self, copies: &Copies) -> Result<Self> {
        let mut kept =
            Vec::from_iter((0..self.len()).filter(|&pair| !copies.are_equal(self.rows[pair].0, self.rows[pair].1)));
        let present = BTreeSet::from_iter(kept.iter().map(|&pair| (self.folds[pair], self.same[pair])));
        kept.retain(|&pair| present.contains(&(self.folds[pair], !self.same[pair])));
        self.select(kept.into_iter()).map_err(|_| Error::OnlyCopies)
    }

    /// The pairs of the `count` folds with the lowest numbers. It is an error unless there are more folds than that.
    pub fn first_folds(&self, count: usize) -> Result<Self> {
        let all = BTreeSet::from_iter(self.folds.iter().copied());
        let next = all.iter().nth(count).ok_or(Error::TooFew { name: "folds", found: all.len(), least: count + 1 })?;
        self.select((0..self.len()).filter(|&pair| self.folds[pair] < *next))
    }

    fn select(&self, pairs: impl Iterator<Item = usize>) -> Result<Self> {
        let (rows, (same, folds)) = pairs.map(|pair| (self.rows[pair], (self.same[pair], self.folds[pair]))).unzip();
        Self::new(rows, same, folds)
    }

    /// The number of pairs, of both kinds together.
    #[allow(clippy::len_without_is_empty, reason = "a pair set is never empty")]
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// The two rows of each pair.
    pub fn rows(&self) -> &[(usize, usize)] {
        &self.rows
    }

    /// Whether each pair is of one class.
    pub fn same(&self) -> &[bool] {
        &self.same
    }

    /// The fold of each pair.
    pub fn folds(&self) -> &[usize] {
        &self.folds
    }
}

/// The distinct folds, ascending, if they can support cross-validation.
pub(crate) fn checked_folds(pairs: usize, same: &[bool], folds: &[usize]) -> Result<Vec<usize>> {
    for (what, found) in [("same/not-same answers", same.len()), ("fold numbers", folds.len())] {
        if found != pairs {
            return Err(Error::LengthMismatch { what, pairs, found });
        }
    }
    let mut kinds_seen = BTreeMap::<usize, [bool; 2]>::new();
    for (&fold, &same) in folds.iter().zip(same) {
        kinds_seen.entry(fold).or_default()[usize::from(same)] = true;
    }
    if kinds_seen.len() < 2 {
        return Err(Error::TooFewFolds { found: kinds_seen.len() });
    }
    if let Some((&fold, &[_, has_same])) = kinds_seen.iter().find(|(_, seen)| seen.contains(&false)) {
        return Err(Error::OneSidedFold { fold, missing: kind_name(!has_same) });
    }
    Ok(kinds_seen.into_keys().collect())
}

/// The numbers of not-same and of same pairs, if there are some of each and every pair has a finite score.
pub(crate) fn check_scores(scores: &[f64], same: &[bool]) -> Result<[usize; 2]> {
    if scores.len() != same.len() {
        return Err(Error::LengthMismatch { what: "scores", pairs: same.len(), found: scores.len() });
    }
    if let Some(pair) = scores.iter().position(|score| !score.is_finite()) {
        return Err(Error::NonFiniteScore { pair, score: scores[pair] });
    }
    let counts = [false, true].map(|kind| same.iter().filter(|&&same| same == kind).count());
    if counts.contains(&0) {
        return Err(Error::TooFewOfKind { kind: kind_name(counts[1] == 0), found: 0, least: 1 });
    }
    Ok(counts)
}

pub(crate) fn kind_name(same: bool) -> &'static str {
    if same { "same" } else { "not-same" }
}
