use rayon::prelude::*;

use super::direct::{Padded, padded_row};
use crate::gemm::{self, Left, Output};
use crate::{Buffer, Conv, Cpu, Shape};

/// A convolution with any stride and zero padding.
#[derive(Clone, Copy, Debug)]
pub struct StridedConv {
    /// The batch that it is applied to, at least one filter large when it is padded.
    pub input: Shape,
    /// The side of the filter.
    pub size: usize,
    /// The distance between two places of the filter.
    pub stride: usize,
    /// Zeros on every side of an image.
    pub padding: usize,
    /// Output channels.
    pub outputs: usize,
    /// Whether negative outputs become zero.
    pub relu: bool,
}

impl StridedConv {
    /// The shape of the result.
    pub fn output(&self) -> Shape {
        let shrink = |side: usize| (side + 2 * self.padding - self.size) / self.stride + 1;
        let Shape { batch, height, width, .. } = self.input;
        Shape { batch, height: shrink(height), width: shrink(width), channels: self.outputs }
    }

    /// Convolves `input` with weights laid out as `[row, column, input, output]`, adds `bias` and applies the rectifier.
    pub fn forward(&self, cpu: &Cpu, input: &[f32], weights: &[f32], bias: &[f32]) -> Buffer {
        let Self { input: shape, size, stride, padding, outputs, relu } = *self;
        let same_border = Conv { input: shape, size: 2 * padding + 1, outputs, relu };
        if stride == 1 && size == same_border.size {
            return same_border.forward(cpu, input, weights, Some(bias));
        }
        let (depth, result, row) = (size * size * shape.channels, self.output(), padded_row(&same_border));
        assert_eq!((input.len(), weights.len(), bias.len()), (shape.values(), depth * outputs, outputs));
        let mut packed = cpu.buffer(gemm::packed_len(cpu, depth, outputs));
        let weights = gemm::pack(cpu, weights, outputs, &mut packed);
        let corner = |pixel: usize| stride * (pixel / result.width * row + pixel % result.width * shape.channels);
        let corners: Vec<usize> = (0..result.height * result.width).map(corner).collect();
        let mut output = cpu.buffer(result.values());
        output.par_chunks_mut(result.image_values()).zip(input.par_chunks(shape.image_values())).for_each_init(
            || (padding > 0).then(|| Padded::new(cpu, &same_border)),
            |padded, (out, image)| {
                let values = padded.as_mut().map_or(image, |padded| padded.hold(image));
                let run_len = size * shape.channels;
                let patches = Left { values, rows: &corners, runs: size, run_stride: row, run_len, step: 1 };
                gemm::multiply(cpu, patches, weights, out, outputs, Output::Overwrite { bias: Some(bias), relu });
            },
        );
        output
    }
}
