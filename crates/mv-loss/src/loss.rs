use std::fmt;
use std::str::FromStr;

use candle_core::{DType, Tensor, Var};
use serde::{Deserialize, Serialize};

use crate::tuned::TunedLoss;
use crate::{Error, Heads, Logits, Result, portable};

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
    /// Linear by default.
    #[serde(default, skip_serializing_if = "Logits::is_linear")]
    pub logits: Logits,
    /// Label smoothing: the share of each target that is spread evenly over all classes; 0 by default.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub smoothing: f64,
    /// Multiplies the cross entropy; 1 by default. With `m`, one head pulls on the backbone as hard as `m` would.
    #[serde(default = "one", skip_serializing_if = "is_one")]
    pub weight: f64,
    /// Use candle's own operations on the CPU too, as on a GPU; off by default. It is slower, and differs by rounding.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub portable: bool,
}

/// The loss of one batch. Each part is a scalar tensor in candle's graph.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loss {
    /// `weight * cross_entropy + lambda * penalty`, the one to minimise.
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
        Self {
            lambda: 0.005,
            orthogonality: Orthogonality::Plain,
            logits: Logits::Linear,
            smoothing: 0.0,
            weight: 1.0,
            portable: false,
        }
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
        Ok(Loss { total: ((&cross_entropy * self.weight)? + (&penalty * self.lambda)?)?, cross_entropy, penalty })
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
            Some(tuned) => tuned.differentiate(inputs, [self.weight as f32, self.lambda as f32])?,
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
        if !(self.lambda.is_finite() && self.lambda >= 0.0) {
            return Err(Error::Lambda(self.lambda));
        }
        let (scale, margin) = match self.logits {
            Logits::Linear => (1.0, 0.0),
            Logits::CosFace { scale, margin } | Logits::ArcFace { scale, margin } => (scale, margin),
        };
        let ranges = [
            ("the label smoothing", self.smoothing, 0.0, 0.9),
            ("the cross entropy's weight", self.weight, 0.001, 1000.0),
            ("the scale of the cosines", scale, 1.0, 1000.0),
            ("the margin", margin, 0.0, 1.0),
        ];
        let wrong = ranges.into_iter().find(|&(_, value, least, most)| !(least..=most).contains(&value));
        wrong.map_or(Ok(()), |(name, value, least, most)| Err(Error::Setting { name, value, least, most }))
    }

    /// Linear heads and embeddings that give this loss's logits without any margin: those to
    /// [`predict`](Heads::predict) with, and for the other diagnostics.
    pub fn linearised(&self, heads: &Heads, embeddings: &Tensor) -> Result<(Heads, Tensor)> {
        heads.check_embeddings(embeddings)?;
        let inputs = [embeddings, heads.weights(), heads.biases()].map(Tensor::detach);
        let [embeddings, weights, biases] = self.logits.linearised(inputs.each_ref())?;
        Ok((Heads::from_tensors(&weights, &biases)?, embeddings))
    }
}

fn one() -> f64 {
    1.0
}

fn is_one(value: &f64) -> bool {
    *value == 1.0
}

fn is_zero(value: &f64) -> bool {
    *value == 0.0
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
