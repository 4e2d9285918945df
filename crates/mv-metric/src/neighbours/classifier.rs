//! Classification by the vote of the nearest training rows.

use std::cmp::Reverse;

use mv_core::Observer;
use mv_linalg::{Embeddings, Labels};

use super::Gallery;
use super::search::check_neighbour_count;
use crate::{Result, Scorer};

/// Gives each query the most frequent class among its `k` nearest training rows. A tied vote goes to the tied class
/// with the nearest member.
pub struct KnnClassifier<'a> {
    gallery: Gallery<'a>,
    labels: Labels,
    k: usize,
}

/// What a [`KnnClassifier`] decided.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Classification {
    /// The class of each query, with the class names of the training rows.
    pub labels: Labels,
    /// How many queries had to be moved into a hyperbolic metric's domain.
    pub outside_domain: usize,
}

impl<'a> KnnClassifier<'a> {
    /// Prepares labelled training rows. If there are fewer than `k`, all of them vote.
    pub fn new(scorer: &'a dyn Scorer, training: &Embeddings, k: usize) -> Result<Self> {
        check_neighbour_count(k)?;
        Ok(Self { labels: training.require_labels()?.clone(), gallery: Gallery::new(scorer, training)?, k })
    }

    /// Classifies queries, whose own labels play no part.
    pub fn classify(&self, queries: &Embeddings, observer: &dyn Observer) -> Result<Classification> {
        let search = self.gallery.search(queries, self.k, observer)?;
        let outside_domain = search.outside_domain();
        let mut classes = Vec::with_capacity(queries.rows());
        for neighbours in search {
            let votes: Vec<u32> = neighbours?.iter().map(|neighbour| self.labels.indices()[neighbour.row]).collect();
            classes.push(majority(&votes).ok_or(mv_linalg::Error::NoRows)?);
        }
        let labels = Labels::from_indices(classes, self.labels.class_names().to_vec())?;
        Ok(Classification { labels, outside_domain })
    }
}

/// The most frequent class. A tie goes to the tied class with the nearest member.
pub(crate) fn majority(classes_nearest_first: &[u32]) -> Option<u32> {
    let mut votes: Vec<(u32, usize)> = classes_nearest_first.iter().copied().zip(0..).collect();
    votes.sort_unstable();
    let by_class = votes.chunk_by(|a, b| a.0 == b.0);
    by_class.max_by_key(|votes| (votes.len(), Reverse(votes[0].1))).map(|votes| votes[0].0)
}
