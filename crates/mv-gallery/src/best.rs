//! Each probe's best templates, among any number that pass by in blocks.

use mv_metric::{Prepared, PreparedBlock, Templates};
use rayon::prelude::*;

use crate::Result;

/// Probes that one thread scores at a time.
pub(crate) const PROBES: usize = 128;
/// Templates in a block.
pub(crate) const BLOCK: usize = 512;

/// The key and the score of the best so far, the very best first. Of equals, the one that came first is ahead.
#[derive(Clone, Debug, Default)]
pub(crate) struct Leaders(pub Vec<(i64, f64)>);

impl Leaders {
    /// Keeps the `k` best of those that are `allowed`.
    pub fn offer(&mut self, k: usize, keys: &[i64], scores: &[f64], is_allowed: impl Fn(i64, f64) -> bool) {
        let floor = |leaders: &Self| leaders.0.get(k - 1).map_or(f64::NEG_INFINITY, |last| last.1);
        let mut least = floor(self);
        for (&key, &score) in keys.iter().zip(scores) {
            if score > least && is_allowed(key, score) {
                self.0.truncate(k - 1);
                self.0.insert(self.0.partition_point(|ahead| ahead.1 >= score), (key, score));
                least = floor(self);
            }
        }
    }
}

pub(crate) struct Best<'a> {
    templates: Templates<'a>,
    probes: &'a Prepared,
    /// For each probe, the class that it must not find; or empty.
    own: &'a [i64],
    k: usize,
    pub leaders: Vec<Leaders>,
}

impl<'a> Best<'a> {
    pub fn new(templates: Templates<'a>, probes: &'a Prepared, own: &'a [i64], k: usize) -> Self {
        Self { templates, probes, own, k: k.max(1), leaders: vec![Leaders::default(); probes.rows()] }
    }

    pub fn offer(&mut self, keys: &[i64], block: PreparedBlock) -> Result<()> {
        let Self { templates, probes, own, k, .. } = *self;
        self.leaders.par_chunks_mut(PROBES).enumerate().try_for_each_init(Vec::new, |scores, (part, leaders)| {
            templates.score(probes.block(part * PROBES..(part + 1) * PROBES), block, scores)?;
            for ((probe, leaders), scores) in (part * PROBES..).zip(leaders).zip(scores.chunks(keys.len())) {
                leaders.offer(k, keys, scores, |key, _| own.get(probe) != Some(&key));
            }
            Ok(())
        })
    }
}

/// The sum of these rows of a table.
pub(crate) fn sum_of(table: &mv_linalg::Embeddings, rows: impl IntoIterator<Item = usize>) -> Vec<f64> {
    let mut sum = vec![0.0; table.dimensions()];
    rows.into_iter().for_each(|row| sum.iter_mut().zip(table.row(row)).for_each(|(sum, value)| *sum += value));
    sum
}
