//! The loss of a batch, in whichever form applies.

use candle_core::{DType, Tensor, Var};

use crate::tuned::TunedLoss;
use crate::{Heads, MultiverseLoss, Result, portable};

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

impl MultiverseLoss {
    /// The loss of `(samples, dimensions)` embeddings, with each sample's class in `labels`.
    ///
    /// `f32` on the CPU runs on vectorised kernels, unless the heads are in [another form](Heads::with_form), and
    /// everything else on candle's own operations.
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

    /// Linear heads and embeddings that give this loss's logits without any margin: those to
    /// [`predict`](Heads::predict) with, and for the other diagnostics.
    pub fn linearised(&self, heads: &Heads, embeddings: &Tensor) -> Result<(Heads, Tensor)> {
        heads.check_embeddings(embeddings)?;
        let inputs = [embeddings, heads.weights(), heads.biases()].map(Tensor::detach);
        let [embeddings, weights, biases] = self.logits.linearised(inputs.each_ref())?;
        Ok((Heads::from_tensors(&weights, &biases)?, embeddings))
    }
}
