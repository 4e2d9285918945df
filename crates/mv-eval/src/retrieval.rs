//! How well each row's nearest others share its class.

use std::collections::BTreeMap;

use mv_core::Observer;
use mv_linalg::Embeddings;
use mv_metric::{Gallery, Scorer};
use serde::Serialize;

use crate::{Error, Result};

/// Retrieval figures, as means over the queries. A query's R is the number of other rows in its class.
#[derive(Clone, Debug, PartialEq, Serialize)]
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
    let mut recall_at: BTreeMap<usize, f64> = recall_ranks.iter().map(|&rank| (rank, 0.0)).collect();
    let (mut r_precision, mut map_at_r) = (0.0, 0.0);
    for (neighbours, &class) in gallery.leave_one_out(depth, observer)?.zip(classes) {
        let (neighbours, r) = (neighbours?, others[class as usize]);
        let hits = (1_usize..).zip(&neighbours).filter(|(_, neighbour)| classes[neighbour.row] == class);
        let mut hit_ranks = hits.map(|(rank, _)| rank).peekable();
        let Some(&first) = hit_ranks.peek() else { continue };
        recall_at.range_mut(first..).for_each(|(_, recalled)| *recalled += 1.0);
        let (mut found, mut precisions) = (0.0, 0.0);
        for rank in hit_ranks.take_while(|&rank| rank <= r) {
            found += 1.0;
            precisions += found / rank as f64;
        }
        r_precision += found / r as f64;
        map_at_r += precisions / r as f64;
    }
    for sum in recall_at.values_mut().chain([&mut r_precision, &mut map_at_r]) {
        *sum /= queries as f64;
    }
    let (left_out, outside_domain) = (classes.len() - queries, gallery.outside_domain());
    Ok(Retrieval { recall_at, r_precision, map_at_r, queries, left_out, outside_domain })
}
