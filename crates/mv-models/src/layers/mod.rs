//! One layer per file, each with its portable and its tuned form.

mod average;
mod batch_norm;
mod conv;
mod dropout;
mod max_pool;
#[cfg(test)]
mod tests;

use candle_core::{Result, Tensor, Var};
use mv_kernels::{Buffer, Cpu, Shape};

pub(crate) use self::average::GlobalAverage;
pub use self::batch_norm::BATCH_NORM_EPSILON;
pub(crate) use self::batch_norm::BatchNorm;
pub(crate) use self::conv::Conv;
pub(crate) use self::dropout::Dropout;
pub(crate) use self::max_pool::MaxPool;
use crate::Pass;

pub(crate) trait Layer: Send + Sync {
    /// What the optimiser trains, by name.
    fn parameters(&self) -> Vec<(String, Var)> {
        Vec::new()
    }

    /// What is saved with the model but not trained, by name.
    fn statistics(&self) -> Vec<(String, Var)> {
        Vec::new()
    }

    fn output_shape(&self, input: Shape) -> Shape {
        input
    }

    /// Whether the tuned form leaves the backward pass through its final rectifier to whatever follows it.
    fn leaves_rectifier(&self) -> bool {
        false
    }

    /// Whether the tuned form can take on that pass for the layer before, while the gradient is in cache.
    fn takes_rectifier(&self) -> bool {
        false
    }

    /// The layer in candle's own operations, on a channels-last batch.
    fn portable(&self, input: &Tensor, pass: Pass) -> Result<Tensor>;

    /// The layer on `mv-kernels`: its output, and whatever else the backward pass will need.
    fn forward(&self, call: &Call) -> Result<(Buffer, Option<Buffer>)>;

    /// Fills in the parameters' gradient and returns the input's, which it may leave out if that is not wanted.
    fn backward(&self, call: &Call, back: Backward) -> Result<Option<Buffer>>;
}

/// One application of a layer's tuned form.
pub(crate) struct Call<'a> {
    pub cpu: &'a Cpu,
    pub pass: Pass,
    pub shape: Shape,
    pub input: &'a [f32],
    /// The values of [`Layer::parameters`], end to end.
    pub parameters: &'a [f32],
}

/// What the backward pass of a [`Call`] works with.
pub(crate) struct Backward<'a> {
    pub output: &'a [f32],
    pub saved: &'a [f32],
    pub gradient: Buffer,
    pub parameter_gradient: &'a mut [f32],
    pub wants_input_gradient: bool,
    /// Whether the input's gradient must be taken back through a rectifier; see [`Layer::takes_rectifier`].
    pub undoes_rectifier: bool,
}

/// candle's own rectifier passes the gradient at exactly zero, where it should not.
fn relu(input: &Tensor) -> Result<Tensor> {
    input.le(0.0)?.where_cond(&input.zeros_like()?, input)
}
