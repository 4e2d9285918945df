use std::fmt;
use std::str::FromStr;

use candle_core::{DType, Tensor, Var};
use serde::{Deserialize, Serialize};

use crate::tuned::TunedLoss;
use crate::{Error, Heads, Result, portable};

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
    /// Use candle's own operations on the CPU too, as on a GPU; off by default. It is slower, and differs by rounding.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub portable: bool,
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

/// The loss of one batch, with the gradients of its total.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Gradients {
    /// As in [`Loss`].
    pub cross_entropy: f64,
    /// As in [`Loss`].
    pub penalty: f64,
    /// The gradient of the embeddings.
    pub embeddings: Tensor,
    /// The gradient of [`Heads::weights`].
    pub weights: Tensor,
    /// The gradient of [`Heads::biases`].
    pub biases: Tensor,
}

impl Default for MultiverseLoss {
    fn default() -> Self {
        Self { lambda: 0.005, orthogonality: Orthogonality::Plain, portable: false }
    }
}

impl MultiverseLoss {
    /// The loss of `(samples, dimensions)` embeddings, with each sample's class in `labels`.
    ///
    /// `f32` on the CPU runs on vectorised kernels, and everything else on candle's own operations.
    pub fn compute(&self, heads: &Heads, embeddings: &Tensor, labels: &[u32]) -> Result<Loss> {
        self.check()?;
        heads.check_batch(embeddings, labels)?;
        let [cross_entropy, penalty] = match TunedLoss::new(self, heads, embeddings, labels) {
            Some(tuned) => {
                let parts = embeddings.contiguous()?.apply_op3(heads.weights(), heads.biases(), tuned)?;
                [parts.get(0)?, parts.get(1)?]
            }
            None => portable::parts(self, heads, embeddings, labels)?,
        };
        Ok(Loss { total: (&cross_entropy + (&penalty * self.lambda)?)?, cross_entropy, penalty })
    }

    /// As [`compute`](Self::compute) and then `backward`, but stopping at the embeddings.
    ///
    /// With thousands of classes this is the faster way on the CPU, where candle's autograd would add the weights'
    /// gradient to a fresh tensor of zeros.
    pub fn gradients(&self, heads: &Heads, embeddings: &Tensor, labels: &[u32]) -> Result<Gradients> {
        self.check()?;
        heads.check_batch(embeddings, labels)?;
        let leaf = Var::from_tensor(&embeddings.detach().contiguous()?)?;
        let inputs = [&leaf, heads.weights(), heads.biases()].map(Var::as_tensor);
        let ([cross_entropy, penalty], [embeddings, weights, biases]) = match TunedLoss::new(self, heads, &leaf, labels)
        {
            Some(tuned) => tuned.differentiate(inputs, [1.0, self.lambda as f32])?,
            None => {
                let loss = self.compute(heads, &leaf, labels)?;
                let store = loss.total.backward()?;
                let value =
                    |part: &Tensor| part.to_device(&candle_core::Device::Cpu)?.to_dtype(DType::F64)?.to_scalar();
                let of =
                    |input: usize| store.get(inputs[input]).cloned().map_or_else(|| inputs[input].zeros_like(), Ok);
                ([value(&loss.cross_entropy)?, value(&loss.penalty)?], [of(0)?, of(1)?, of(2)?])
            }
        };
        Ok(Gradients { cross_entropy, penalty, embeddings, weights, biases })
    }

    /// Refuses settings that give no loss.
    pub fn check(&self) -> Result<()> {
        if self.lambda.is_finite() && self.lambda >= 0.0 { Ok(()) } else { Err(Error::Lambda(self.lambda)) }
    }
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
