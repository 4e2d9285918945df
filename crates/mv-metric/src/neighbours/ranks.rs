//! Where a query's relevant rows stand in the whole ranking, without sorting or holding that.
//!
//! Only the relevant rows are sorted. Each other row is counted into the gap between them where its score falls. As in a
//! search, the matrix product only estimates, and a row that it leaves in doubt is scored by itself.

use std::ops::Range;

use super::scan::{GALLERY_BLOCK, Neighbour, RELATIVE_ERROR, exact_score, length, nearest_first};
use crate::{Prepared, PreparedRow, Result, Scorer};

/// Says what each gallery row is to each query. Both count from 0.
pub trait Relevance: Sync {
    /// The rows that the query should find, ascending.
    fn relevant(&self, query: usize) -> Vec<usize>;

    /// Whether a row that is not relevant takes no place in the query's ranking at all.
    fn is_ignored(&self, query: usize, row: usize) -> bool;
}

/// One query's ranking of a whole gallery.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Ranks {
    /// The rank of each relevant row, from 1 and ascending. There is at least one.
    pub relevant: Vec<usize>,
    /// The row of rank 1.
    pub nearest: Neighbour,
}

pub(super) struct Ranker<'a> {
    pub scorer: &'a dyn Scorer,
    pub gallery: &'a Prepared,
    pub block_lengths: &'a [f64],
    pub queries: &'a Prepared,
    pub relevance: &'a dyn Relevance,
}

struct Tally<'a> {
    query: usize,
    prepared: PreparedRow<'a>,
    /// The relevant rows that the pass has yet to reach.
    ahead: std::iter::Peekable<std::vec::IntoIter<usize>>,
    /// All of them, nearest first.
    relevant: Vec<Neighbour>,
    /// How many other rows come just before each of those.
    before: Vec<usize>,
    nearest: Option<Neighbour>,
}

impl Ranker<'_> {
    /// `None` for a query with no relevant row.
    pub fn run(&self, queries: Range<usize>) -> Result<Vec<Option<Ranks>>> {
        let mut tallies = queries.clone().map(|query| self.start(query)).collect::<Result<Vec<_>>>()?;
        let floors = Vec::from_iter(tallies.iter().map(|tally| tally.relevant.last().map_or(f64::MAX, |it| it.score)));
        let floors = Vec::from_iter(floors.into_iter().map(|score| score - 2.0 * RELATIVE_ERROR * score.abs()));
        let (rounding, mut estimates) = (4.0 * f64::EPSILON * self.gallery.width() as f64, Vec::new());
        for (start, longest) in (0..).step_by(GALLERY_BLOCK).zip(self.block_lengths) {
            let block = self.gallery.block(start..start + GALLERY_BLOCK);
            self.scorer.score_block_above(self.queries.block(queries.clone()), block, &floors, &mut estimates)?;
            for ((tally, estimates), floor) in tallies.iter_mut().zip(estimates.chunks(block.rows().len())).zip(&floors)
            {
                let product_error = rounding * length(tally.prepared) * longest;
                for (row, &estimate) in (start..).zip(estimates) {
                    let is_relevant = tally.ahead.next_if_eq(&row).is_some();
                    if is_relevant || estimate < floor - product_error || self.relevance.is_ignored(tally.query, row) {
                        continue;
                    }
                    self.count(tally, row, estimate, product_error + 2.0 * RELATIVE_ERROR * estimate.abs())?;
                }
            }
        }
        Ok(tallies.into_iter().map(Tally::into_ranks).collect())
    }

    fn start(&self, query: usize) -> Result<Tally<'_>> {
        let (prepared, rows) = (self.queries.row(query)?, self.relevance.relevant(query));
        let scored = rows.iter().map(|&row| exact_score(self.scorer, prepared, self.gallery, row));
        let mut relevant = scored.collect::<Result<Vec<_>>>()?;
        relevant.sort_unstable_by(nearest_first);
        let (before, nearest) = (vec![0; relevant.len()], relevant.first().copied());
        Ok(Tally { query, prepared, ahead: rows.into_iter().peekable(), relevant, before, nearest })
    }

    /// The row's score is within `error` of `estimate`.
    fn count(&self, tally: &mut Tally<'_>, row: usize, estimate: f64, error: f64) -> Result<()> {
        let Some(nearest) = tally.nearest.as_mut() else { return Ok(()) };
        let mut place = tally.relevant.partition_point(|relevant| relevant.score > estimate + error);
        let is_clear = estimate + error < nearest.score
            && tally.relevant.get(place).is_none_or(|next| next.score < estimate - error);
        if !is_clear {
            let exact = exact_score(self.scorer, tally.prepared, self.gallery, row)?;
            place = tally.relevant.partition_point(|relevant| nearest_first(relevant, &exact).is_lt());
            *nearest = std::cmp::min_by(*nearest, exact, nearest_first);
        }
        if let Some(count) = tally.before.get_mut(place) {
            *count += 1;
        }
        Ok(())
    }
}

impl Tally<'_> {
    fn into_ranks(self) -> Option<Ranks> {
        let ranks = self.before.iter().scan(0, |rank, others| {
            *rank += others + 1;
            Some(*rank)
        });
        Some(Ranks { nearest: self.nearest?, relevant: ranks.collect() })
    }
}
