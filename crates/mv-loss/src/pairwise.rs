//! Losses without heads, which compare the samples of a batch with each other.

use candle_core::Tensor;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, contrastive, triplet};

/// Keeps an embedding of zeros from becoming NaN.
const LEAST_SQUARE: f64 = 1e-12;

/// A loss on the cosines within a batch, which needs several samples of each of its classes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub enum PairwiseLoss {
    /// The supervised contrastive loss.
    Contrastive {
        /// Multiplies the cosines: one over the temperature.
        scale: f64,
    },
    /// The batch-hard triplet loss.
    Triplet {
        /// A distance between embeddings of unit length.
        margin: f64,
    },
}

impl PairwiseLoss {
    /// Refuses settings that give no loss.
    pub fn check(self) -> Result<()> {
        let (setting, name, value, least, most) = match self {
            Self::Contrastive { scale } => ("scale", "the scale of the cosines", scale, 1.0, 1000.0),
            Self::Triplet { margin } => ("margin", "the margin", margin, 0.0, 1.0),
        };
        if (least..=most).contains(&value) { Ok(()) } else { Err(Error::Setting { setting, name, value, least, most }) }
    }

    /// The loss of `(samples, dimensions)` embeddings in `f32`, as a scalar in candle's graph.
    pub fn of(self, embeddings: &Tensor, labels: &[u32]) -> Result<Tensor> {
        self.check()?;
        if embeddings.rank() != 2 || embeddings.dim(0)? != labels.len() || labels.is_empty() {
            let expected = format!("a row for each of {} labels, and at least one", labels.len());
            return Err(Error::Shape { what: "embeddings", found: embeddings.dims().into(), expected });
        }
        let unit = embeddings.broadcast_div(&(embeddings.sqr()?.sum_keepdim(1)? + LEAST_SQUARE)?.sqrt()?)?;
        let cosines = unit.matmul(&unit.t()?)?;
        Ok(match self {
            Self::Contrastive { scale } => contrastive::loss(&cosines, labels, scale)?,
            Self::Triplet { margin } => triplet::loss(&cosines, labels, margin)?,
        })
    }
}
