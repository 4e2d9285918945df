use candle_core::{Result, Tensor};
use mv_kernels::{Buffer, Shape};

use super::{Backward, Call, Layer};
use crate::Pass;

/// Each channel's mean over the image, as an image of one pixel.
pub(crate) struct GlobalAverage;

impl Layer for GlobalAverage {
    fn output_shape(&self, input: Shape) -> Shape {
        mv_kernels::GlobalAverage { input }.output()
    }

    fn portable(&self, input: &Tensor, _: Pass) -> Result<Tensor> {
        input.mean_keepdim((1, 2))
    }

    fn forward(&self, call: &Call) -> Result<(Buffer, Option<Buffer>)> {
        Ok((mv_kernels::GlobalAverage { input: call.shape }.forward(call.cpu, call.input), None))
    }

    fn backward(&self, call: &Call, back: Backward) -> Result<Option<Buffer>> {
        Ok(Some(mv_kernels::GlobalAverage { input: call.shape }.backward(call.cpu, &back.gradient)))
    }
}
