use candle_core::{DType, Result, Tensor, Var};
use mv_kernels::{Buffer, Shape};

use super::{Backward, Call, Layer, relu};
use crate::Pass;

/// Convolution with stride 1 that keeps the size. On a single pixel it is a linear layer.
pub(crate) struct Conv {
    name: String,
    /// `[row, column, input, output]`.
    weights: Var,
    bias: Option<Var>,
    size: usize,
    outputs: usize,
    relu: bool,
}

impl Conv {
    pub fn new(name: String, weights: Var, bias: bool, relu: bool) -> Result<Self> {
        let (size, _, _, outputs) = weights.dims4()?;
        let bias = bias.then(|| Var::zeros(outputs, DType::F32, weights.device())).transpose()?;
        Ok(Self { name, weights, bias, size, outputs, relu })
    }

    fn kernel(&self, input: Shape) -> mv_kernels::Conv {
        mv_kernels::Conv { input, size: self.size, outputs: self.outputs, relu: self.relu }
    }

    /// Puts each pixel's neighbours along `dim` side by side in its channels.
    fn unfold(&self, input: &Tensor, dim: usize) -> Result<Tensor> {
        if self.size == 1 {
            return Ok(input.clone());
        }
        let (len, margin) = (input.dim(dim)?, self.size / 2);
        let padded = input.pad_with_zeros(dim, margin, margin)?;
        let shifts = (0..self.size).map(|shift| padded.narrow(dim, shift, len)?.contiguous());
        Tensor::cat(&shifts.collect::<Result<Vec<_>>>()?, 3)
    }
}

impl Layer for Conv {
    fn parameters(&self) -> Vec<(String, Var)> {
        let bias = self.bias.clone().map(|bias| (format!("{}.bias", self.name), bias));
        [(format!("{}.weight", self.name), self.weights.clone())].into_iter().chain(bias).collect()
    }

    fn output_shape(&self, input: Shape) -> Shape {
        self.kernel(input).output()
    }

    /// Patches times weights, so that the backward pass is matrix products too. candle's convolution goes back
    /// through its slow transposed convolution, even for the first layer.
    fn portable(&self, input: &Tensor, _: Pass) -> Result<Tensor> {
        let (batch, height, width, _) = input.dims4()?;
        let patches = self.unfold(&self.unfold(input, 2)?, 1)?.flatten_to(2)?;
        let mut output = patches.matmul(&self.weights.flatten_to(2)?)?;
        if let Some(bias) = &self.bias {
            output = output.broadcast_add(bias)?;
        }
        if self.relu {
            output = relu(&output)?;
        }
        output.reshape((batch, height, width, self.outputs))
    }

    fn forward(&self, call: &Call) -> Result<(Buffer, Option<Buffer>)> {
        let kernel = self.kernel(call.shape);
        let (weights, bias) = call.parameters.split_at(kernel.weight_count());
        Ok((kernel.forward(call.cpu, call.input, weights, self.bias.is_some().then_some(bias)), None))
    }

    fn leaves_rectifier(&self) -> bool {
        self.relu
    }

    fn takes_rectifier(&self) -> bool {
        true
    }

    fn backward(&self, call: &Call, back: Backward) -> Result<Option<Buffer>> {
        let kernel = self.kernel(call.shape);
        kernel.parameter_gradient(call.cpu, call.input, &back.gradient, back.parameter_gradient);
        let (weights, rectified) =
            (&call.parameters[..kernel.weight_count()], back.undoes_rectifier.then_some(call.input));
        Ok(back.wants_input_gradient.then(|| kernel.input_gradient(call.cpu, weights, &back.gradient, rectified)))
    }
}
