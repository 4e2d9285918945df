//! One pass of a few queries over the whole gallery.
//!
//! The matrix product only rules rows out. Whatever it leaves, allowing for its rounding, is scored pair by pair, so
//! equal rows tie exactly and the block sizes have no effect on the result.

use std::cmp::Ordering;
use std::ops::Range;

use crate::vector::dot;
use crate::{Prepared, PreparedRow, Result, Scorer};

/// With [`QUERY_BLOCK`], few enough scores to stay in the second-level cache.
pub(super) const GALLERY_BLOCK: usize = 512;
pub(super) const QUERY_BLOCK: usize = 64;
/// The relative error that [`Scorer::score_block`] may have, besides the rounding of an inner product.
pub(super) const RELATIVE_ERROR: f64 = 1e-6;

/// A gallery row that is near a query.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Neighbour {
    /// Its row in the gallery.
    pub row: usize,
    /// Its [`Scorer::score`] against the query.
    pub score: f64,
}

pub(super) struct Scan<'a> {
    pub(super) scorer: &'a dyn Scorer,
    pub(super) gallery: &'a Prepared,
    /// The gallery's [`block_lengths`].
    pub(super) block_lengths: &'a [f64],
    pub(super) queries: &'a Prepared,
    pub(super) skip_own_row: bool,
    /// At least 1.
    pub(super) k: usize,
}

impl Scan<'_> {
    /// The neighbours of each of these queries, nearest first.
    pub(super) fn run(&self, rows: Range<usize>) -> Result<Vec<Vec<Neighbour>>> {
        let queries = self.queries.block(rows.clone());
        let mut shortlists = vec![Shortlist::new(self.k); rows.len()];
        let mut estimates = Vec::new();
        let rounding = 4.0 * f64::EPSILON * self.gallery.width() as f64;
        let query_errors: Vec<f64> = queries.rows().map(|query| rounding * length(query)).collect();
        for (start, longest) in (0..).step_by(GALLERY_BLOCK).zip(self.block_lengths) {
            let block = self.gallery.block(start..start + GALLERY_BLOCK);
            let floors: Vec<f64> = shortlists.iter().map(|shortlist| shortlist.cutoff(0.0)).collect();
            self.scorer.score_block_above(queries, block, &floors, &mut estimates)?;
            let by_query = queries.rows().zip(estimates.chunks(block.rows().len()));
            for ((own_row, (query, estimates)), shortlist) in rows.clone().zip(by_query).zip(&mut shortlists) {
                let product_error = query_errors[own_row - rows.start] * longest;
                let mut cutoff = shortlist.cutoff(product_error);
                for (row, &estimate) in (start..).zip(estimates) {
                    if estimate < cutoff || (self.skip_own_row && row == own_row) {
                        continue;
                    }
                    shortlist.offer(exact_score(self.scorer, query, self.gallery, row)?);
                    cutoff = shortlist.cutoff(product_error);
                }
            }
        }
        Ok(shortlists.into_iter().map(Shortlist::into_sorted).collect())
    }
}

pub(super) fn exact_score(
    scorer: &dyn Scorer,
    query: PreparedRow<'_>,
    gallery: &Prepared,
    row: usize,
) -> Result<Neighbour> {
    let score = scorer.score(query, gallery.row(row)?);
    // Adding zero turns -0 into 0, so that the two tie.
    if score.is_finite() { Ok(Neighbour { row, score: score + 0.0 }) } else { Err(mv_linalg::Error::Overflow.into()) }
}

/// The length of the longest row in each block of a gallery, on which the rounding of its products depends.
pub(super) fn block_lengths(gallery: &Prepared) -> Vec<f64> {
    let longest = |start| gallery.block(start..start + GALLERY_BLOCK).rows().map(length).fold(0.0, f64::max);
    (0..gallery.rows()).step_by(GALLERY_BLOCK).map(longest).collect()
}

pub(super) fn length(row: PreparedRow<'_>) -> f64 {
    dot(row.values(), row.values()).sqrt()
}

/// The best `k` so far, among up to `2k` candidates: thinning them in bulk is cheaper than keeping a heap.
#[derive(Clone)]
struct Shortlist {
    k: usize,
    candidates: Vec<Neighbour>,
    /// A score that `k` candidates reach. Rows come in ascending order, so a newcomer has to exceed it.
    floor: f64,
}

impl Shortlist {
    fn new(k: usize) -> Self {
        Self { k, candidates: Vec::new(), floor: f64::NEG_INFINITY }
    }

    /// An estimate below this cannot belong to a score above the floor.
    fn cutoff(&self, product_error: f64) -> f64 {
        self.floor - RELATIVE_ERROR * self.floor.abs() - product_error
    }

    fn offer(&mut self, candidate: Neighbour) {
        if candidate.score > self.floor {
            self.candidates.push(candidate);
            if self.candidates.len() == 2 * self.k {
                self.thin();
            }
        }
    }

    fn thin(&mut self) {
        if self.candidates.len() > self.k {
            self.floor = self.candidates.select_nth_unstable_by(self.k - 1, nearest_first).1.score;
            self.candidates.truncate(self.k);
        }
    }

    fn into_sorted(mut self) -> Vec<Neighbour> {
        self.thin();
        self.candidates.sort_unstable_by(nearest_first);
        self.candidates
    }
}

pub(super) fn nearest_first(a: &Neighbour, b: &Neighbour) -> Ordering {
    b.score.total_cmp(&a.score).then(a.row.cmp(&b.row))
}
