use candle_core::{Tensor, Var};

use crate::Result;
use crate::tuned::Stack;

/// A training pass from [`Network::record`](crate::Network::record), which can be taken back once.
pub struct Recorded {
    pub(crate) embeddings: Tensor,
    pub(crate) parameters: Vec<Var>,
    /// Without it, the embeddings are in candle's graph.
    pub(crate) tuned: Option<Stack>,
}

impl Recorded {
    /// The output, of shape `(batch, dimensions)`, outside candle's graph.
    pub fn embeddings(&self) -> Tensor {
        self.embeddings.detach()
    }

    /// Given the embeddings' `gradient`, the gradient of each of [`Network::parameters`](crate::Network::parameters).
    pub fn backward(self, gradient: &Tensor) -> Result<Vec<Tensor>> {
        let Some(stack) = self.tuned else {
            let store = (self.embeddings * gradient.detach())?.sum_all()?.backward()?;
            let of = |parameter: &Var| store.get(parameter).cloned().map_or_else(|| parameter.zeros_like(), Ok);
            return Ok(self.parameters.iter().map(of).collect::<candle_core::Result<_>>()?);
        };
        let (_, flat) = stack.backward(&gradient.reshape(self.embeddings.shape())?, false)?;
        let mut end = 0;
        let of = |parameter: &Var| {
            end += parameter.elem_count();
            flat.narrow(0, end - parameter.elem_count(), parameter.elem_count())?.reshape(parameter.shape())
        };
        Ok(self.parameters.iter().map(of).collect::<candle_core::Result<_>>()?)
    }
}
