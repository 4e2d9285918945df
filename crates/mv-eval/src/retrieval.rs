//! How well each row's nearest others share its class.

use std::collections::BTreeMap;

use mv_core::{Observer, stream};
use mv_linalg::{Embeddings, Labels};
use mv_metric::{Gallery, Scorer};
use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::bootstrap::LEAST_CLASSES;
use crate::{Error, Estimate, Interval, Result};

const RESAMPLES: usize = 1000;

/// Retrieval figures, as means over the queries. A query's R is the number of other rows in its class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Retrieval {
    /// For each K asked for, the share of queries with a row of their class among the K nearest.
    pub recall_at: BTreeMap<usize, f64>,
    /// The share of the R nearest rows that are of the query's class.
    pub r_precision: f64,
    /// The precision at each of the R nearest rows that is of the query's class, summed and divided by R.
    pub map_at_r: f64,
    /// The number of rows that served as queries.
    pub queries: usize,
    /// The number of rows that did not, being alone in their class. The other queries can still find them.
    pub left_out: usize,
    /// How many rows had to be moved into a hyperbolic metric's domain.
    pub outside_domain: usize,
    /// Each query's nearest other row, in the order of the queries.
    #[serde(skip)]
    pub nearest: Vec<Nearest>,
    /// Each query's own figures, in the same order.
    #[serde(skip)]
    pub by_query: Vec<QueryFigures>,
}

/// The row that is nearest to a query.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Nearest {
    /// The query's row.
    pub query: usize,
    /// The nearest other row.
    pub row: usize,
    /// Their score.
    pub score: f64,
}

/// One query's part in the means of a [`Retrieval`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct QueryFigures {
    /// The rank, from 1, of the nearest row of its class, unless that is beyond every K and every R.
    pub first_hit: Option<usize>,
    /// Its R-precision.
    pub r_precision: f64,
    /// Its average precision at R.
    pub map_at_r: f64,
}

/// The figures of a [`Retrieval`], with their intervals.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RetrievalEstimates {
    /// Each K with its recall, ascending.
    pub recall_at: Vec<(usize, Estimate)>,
    /// The R-precision.
    pub r_precision: Estimate,
    /// MAP@R.
    pub map_at_r: Estimate,
    /// How many classes were resampled. With under five, the queries were, which says nothing about other classes.
    pub classes: Option<usize>,
}

/// Searches for each row among all the others, in bounded memory. `recall_ranks` are the K of Recall@K.
pub fn retrieval(
    scorer: &dyn Scorer,
    embeddings: &Embeddings,
    recall_ranks: &[usize],
    observer: &dyn Observer,
) -> Result<Retrieval> {
    let labels = embeddings.require_labels()?;
    if recall_ranks.contains(&0) {
        return Err(Error::TooFew { name: "neighbours", found: 0, least: 1 });
    }
    let others: Vec<usize> = labels.rows_by_class().iter().map(|rows| rows.len().saturating_sub(1)).collect();
    let classes = labels.indices();
    let queries = classes.iter().filter(|&&class| others[class as usize] > 0).count();
    if queries == 0 {
        return Err(Error::NothingToRetrieve);
    }
    let depth = others.iter().chain(recall_ranks).copied().fold(1, usize::max);

    let gallery = Gallery::new(scorer, embeddings)?;
    let (mut nearest, mut by_query) = (Vec::with_capacity(queries), Vec::with_capacity(queries));
    for (query, neighbours) in gallery.leave_one_out(depth, observer)?.enumerate() {
        let (neighbours, r) = (neighbours?, others[classes[query] as usize]);
        let Some(first) = neighbours.first().filter(|_| r > 0) else { continue };
        nearest.push(Nearest { query, row: first.row, score: first.score });
        let hits = (1..).zip(&neighbours).filter(|(_, neighbour)| classes[neighbour.row] == classes[query]);
        by_query.push(QueryFigures::of(hits.map(|(rank, _)| rank), r));
    }
    let mean = |figure: &dyn Fn(&QueryFigures) -> f64| by_query.iter().map(figure).sum::<f64>() / queries as f64;
    Ok(Retrieval {
        recall_at: recall_ranks.iter().map(|&rank| (rank, mean(&|query| query.recall_at(rank)))).collect(),
        r_precision: mean(&|query| query.r_precision),
        map_at_r: mean(&|query| query.map_at_r),
        queries,
        left_out: classes.len() - queries,
        outside_domain: gallery.outside_domain(),
        nearest,
        by_query,
    })
}

impl QueryFigures {
    /// From the ascending ranks at which rows of the query's class were found, of the `r` that there are.
    fn of(hit_ranks: impl Iterator<Item = usize>, r: usize) -> Self {
        let mut hit_ranks = hit_ranks.peekable();
        let first_hit = hit_ranks.peek().copied();
        let (mut found, mut precisions) = (0.0, 0.0);
        for rank in hit_ranks.take_while(|&rank| rank <= r) {
            found += 1.0;
            precisions += found / rank as f64;
        }
        Self { first_hit, r_precision: found / r as f64, map_at_r: precisions / r as f64 }
    }

    fn recall_at(&self, rank: usize) -> f64 {
        f64::from(self.first_hit.is_some_and(|first| first <= rank))
    }
}

impl Retrieval {
    /// The figures with 95% intervals, from drawing whole classes of queries with replacement.
    ///
    /// `labels` are those of the rows that were searched. A result that was deserialised has lost its queries, and
    /// gets no intervals.
    pub fn estimates(&self, labels: &Labels, seed: u64) -> RetrievalEstimates {
        let mut groups = vec![Vec::new(); labels.class_count()];
        for (nearest, &figures) in self.nearest.iter().zip(&self.by_query) {
            if let Some(&class) = labels.indices().get(nearest.query) {
                groups[class as usize].push(figures);
            }
        }
        groups.retain(|queries| !queries.is_empty());
        let classes = Some(groups.len()).filter(|&classes| classes >= LEAST_CLASSES);
        if classes.is_none() {
            groups = self.by_query.iter().map(|&query| vec![query]).collect();
        }
        let estimate = |value, figure: &dyn Fn(&QueryFigures) -> f64| {
            let totals = groups.iter().map(|group| (group.len() as f64, group.iter().map(figure).sum()));
            Estimate::new(value, interval_of_mean(&totals.collect::<Vec<_>>(), seed))
        };
        let recall = |(&rank, &value): (&usize, &f64)| (rank, estimate(value, &|query| query.recall_at(rank)));
        RetrievalEstimates {
            recall_at: self.recall_at.iter().map(recall).collect(),
            r_precision: estimate(self.r_precision, &|query| query.r_precision),
            map_at_r: estimate(self.map_at_r, &|query| query.map_at_r),
            classes,
        }
    }
}

/// From each group's number of queries and the sum of their figures. One seed gives every figure the same resamples.
fn interval_of_mean(groups: &[(f64, f64)], seed: u64) -> Option<Interval> {
    let mut random = stream(seed, "retrieval bootstrap", 0);
    let resample = |_| {
        let drawn = (0..groups.len()).map(|_| groups[random.random_range(0..groups.len())]);
        let (queries, sum) = drawn.fold((0.0, 0.0), |(queries, sum), (size, total)| (queries + size, sum + total));
        sum / queries
    };
    (!groups.is_empty()).then(|| Interval::middle((0..RESAMPLES).map(resample).collect()))
}
