use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use candle_core::{DType, Tensor};
use serde::{Deserialize, Serialize};

use crate::{Error, Heads, Result, portable, tuned};

/// The inner product in which the heads should be orthogonal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Orthogonality {
    /// The ordinary dot product.
    #[default]
    Plain,
    /// The batch's within-class covariance, through which gradients flow. A class with one sample in the batch
    /// adds nothing to it, so batches need several samples from each of their classes.
    Within,
}

/// The loss's settings. The defaults are the paper's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MultiverseLoss {
    /// The weight of the orthogonality penalty; 0.005 by default.
    pub lambda: f64,
    /// Plain by default.
    pub orthogonality: Orthogonality,
}

/// The loss of one batch. Each part is a scalar tensor in candle's graph.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loss {
    /// `cross_entropy + lambda * penalty`, the one to minimise.
    pub total: Tensor,
    /// The mean over the batch, summed over the heads.
    pub cross_entropy: Tensor,
    /// The absolute inner products of each class's heads, summed, before lambda.
    pub penalty: Tensor,
}

impl Default for MultiverseLoss {
    fn default() -> Self {
        Self { lambda: 0.005, orthogonality: Orthogonality::Plain }
    }
}

impl MultiverseLoss {
    /// The loss of `(samples, dimensions)` embeddings, with each sample's class in `labels`.
    ///
    /// `f32` on the CPU runs on vectorised kernels, and everything else on candle's own operations.
    pub fn compute(&self, heads: &Heads, embeddings: &Tensor, labels: &[u32]) -> Result<Loss> {
        self.check()?;
        heads.check_batch(embeddings, labels)?;
        let is_tuned = embeddings.device().is_cpu() && embeddings.dtype() == DType::F32;
        let cross_entropy = if is_tuned { tuned::cross_entropy } else { portable::cross_entropy };
        let head_products = if is_tuned { tuned::head_products } else { portable::head_products };

        let samples = labels.len() as f64;
        let cross_entropy = (cross_entropy(&heads.project(embeddings)?, heads.biases(), labels)? / samples)?;
        let penalty = if heads.count() == 1 {
            cross_entropy.zeros_like()?
        } else {
            let products = match self.orthogonality {
                Orthogonality::Plain => head_products(heads.weights())?,
                // f' Sw g is the mean of (r . f)(r . g) over the residuals r, so Sw is never formed.
                Orthogonality::Within => (head_products(&heads.project(&residuals(embeddings, labels)?)?)? / samples)?,
            };
            // candle's `abs` has a slope of 1 at zero, which would push orthogonal heads together.
            (&products * products.detach().sign()?)?.sum_all()?
        };
        Ok(Loss { total: (&cross_entropy + (&penalty * self.lambda)?)?, cross_entropy, penalty })
    }

    /// Refuses settings that give no loss.
    pub fn check(&self) -> Result<()> {
        if self.lambda.is_finite() && self.lambda >= 0.0 { Ok(()) } else { Err(Error::Lambda(self.lambda)) }
    }
}

/// Each embedding less the mean of its class in this batch.
pub(crate) fn residuals(embeddings: &Tensor, labels: &[u32]) -> candle_core::Result<Tensor> {
    let mut slots = BTreeMap::new();
    let mut counts: Vec<u32> = Vec::new();
    let slot_of_sample = labels.iter().map(|&label| {
        let slot = *slots.entry(label).or_insert(counts.len());
        counts.resize(slots.len(), 0);
        counts[slot] += 1;
        slot as u32
    });
    let slot_of_sample = Tensor::from_iter(slot_of_sample, embeddings.device())?;
    let embeddings = embeddings.contiguous()?;
    let zeros = Tensor::zeros((counts.len(), embeddings.dim(1)?), embeddings.dtype(), embeddings.device())?;
    let counts = Tensor::new(counts, embeddings.device())?.to_dtype(embeddings.dtype())?.unsqueeze(1)?;
    let means = zeros.index_add(&slot_of_sample, &embeddings, 0)?.broadcast_div(&counts)?;
    embeddings - means.index_select(&slot_of_sample, 0)?
}

impl fmt::Display for Orthogonality {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Plain => "plain",
            Self::Within => "within",
        })
    }
}

impl FromStr for Orthogonality {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        [Self::Plain, Self::Within]
            .into_iter()
            .find(|kind| kind.to_string() == name)
            .ok_or_else(|| Error::Orthogonality(name.into()))
    }
}
