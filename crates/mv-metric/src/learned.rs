//! A metric together with the preprocessing that it was learned after.

use mv_linalg::{Embeddings, Projection};

use crate::geometry::{Metric, distance_by, same_dimensions};
use crate::{Prepared, PreparedBlock, PreparedRow, Result, Scorer};

/// A [`Metric`] on projected vectors. Its score is minus the distance.
#[derive(Clone, Debug)]
pub struct LearnedMetric {
    preprocessing: Projection,
    metric: Metric,
}

impl LearnedMetric {
    /// Measures with `metric` after `preprocessing`, whose output must have the metric's dimensions.
    pub fn new(preprocessing: Projection, metric: Metric) -> Result<Self> {
        same_dimensions(metric.dimensions(), preprocessing.basis().ncols())?;
        Ok(Self { preprocessing, metric })
    }

    /// The length of the embeddings that it scores.
    pub fn dimensions(&self) -> usize {
        self.preprocessing.mean().len()
    }

    /// The map from embeddings to the metric's coordinates.
    pub fn preprocessing(&self) -> &Projection {
        &self.preprocessing
    }

    /// The metric on preprocessed vectors.
    pub fn metric(&self) -> &Metric {
        &self.metric
    }

    /// The distance between two embeddings. An error calls them row 0 and row 1.
    pub fn distance(&self, p: &[f64], q: &[f64]) -> Result<f64> {
        distance_by(self, self.dimensions(), p, q)
    }
}

impl Scorer for LearnedMetric {
    fn prepare(&self, embeddings: &Embeddings) -> Result<Prepared> {
        self.metric.prepare(&self.preprocessing.apply(embeddings)?)
    }

    fn prepare_for_search(&self, embeddings: &Embeddings) -> Result<(Prepared, usize)> {
        self.metric.prepare_for_search(&self.preprocessing.apply(embeddings)?)
    }

    fn score(&self, left: PreparedRow<'_>, right: PreparedRow<'_>) -> f64 {
        self.metric.score(left, right)
    }

    fn score_block(&self, left: PreparedBlock<'_>, right: PreparedBlock<'_>, scores: &mut Vec<f64>) -> Result<()> {
        self.metric.score_block(left, right, scores)
    }

    fn score_block_above(
        &self,
        left: PreparedBlock<'_>,
        right: PreparedBlock<'_>,
        floors: &[f64],
        scores: &mut Vec<f64>,
    ) -> Result<()> {
        self.metric.score_block_above(left, right, floors, scores)
    }
}
