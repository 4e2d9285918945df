//! What the heads of a model have come to.

use candle_core::Tensor;
use serde::Serialize;

use crate::{Model, Result};

/// The heads' behaviour on some embeddings. With one head there is nothing to compare.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct HeadDiagnosis {
    /// See [`Heads::max_cosine`](mv_loss::Heads::max_cosine), in the orthogonality that was trained for.
    pub max_head_cosine: Option<f64>,
    /// See [`Heads::disagreement`](mv_loss::Heads::disagreement).
    pub head_disagreement: Option<f64>,
    /// Each row's most probable class, as an index into [`Model::class_names`].
    #[serde(skip)]
    pub predictions: Vec<u32>,
}

impl Model {
    /// Examines the heads on this model's labelled `embeddings`, which may be of any classes.
    pub fn diagnose(&self, embeddings: &mv_linalg::Embeddings) -> Result<HeadDiagnosis> {
        let values = embeddings.values().iter().map(|&value| value as f32).collect();
        self.diagnose_rows(values, embeddings.require_labels()?.indices())
    }

    pub(crate) fn diagnose_rows(&self, values: Vec<f32>, groups: &[u32]) -> Result<HeadDiagnosis> {
        let shape = (groups.len(), values.len() / groups.len().max(1));
        let loss = &self.settings().loss;
        let (heads, embeddings) =
            loss.linearised(self.heads(), &Tensor::from_vec(values, shape, self.network().device())?)?;
        Ok(HeadDiagnosis {
            max_head_cosine: heads.max_cosine(loss.orthogonality, &embeddings, groups)?,
            head_disagreement: (heads.count() > 1).then(|| heads.disagreement(&embeddings)).transpose()?,
            predictions: heads.predict(&embeddings)?,
        })
    }
}
