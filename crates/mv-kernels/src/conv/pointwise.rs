//! 1x1 convolution: a matrix product with a row for each pixel.

use rayon::prelude::*;

use crate::gemm::{self, Left, Output, TILE_ROWS};
use crate::partials::Partials;
use crate::prefetch::Ahead;
use crate::{Conv, Cpu};

/// Pixels handled at a time: few enough that they stay in L2 beside the weights.
const CHUNK: usize = 20 * TILE_ROWS;

pub(super) fn forward(cpu: &Cpu, conv: &Conv, input: &[f32], weights: &[f32], bias: Option<&[f32]>, out: &mut [f32]) {
    let (inputs, outputs) = (conv.input.channels, conv.outputs);
    let mut packed = cpu.buffer(gemm::packed_len(cpu, inputs, outputs));
    let weights = gemm::pack(cpu, weights, outputs, &mut packed);
    let pixels = gemm::row_offsets(CHUNK, inputs);
    out.par_chunks_mut(CHUNK * outputs).zip(input.par_chunks(CHUNK * inputs)).for_each(|(out, input)| {
        let ahead = [Ahead::after(input), Ahead::after(out), Ahead::NOTHING];
        let input = Left::strided(input, &pixels[..input.len() / inputs], inputs, 1);
        gemm::multiply_and_fetch(
            cpu,
            (input, weights),
            (out, outputs),
            Output::Overwrite { bias, relu: conv.relu },
            ahead,
        );
    });
}

pub(super) fn weight_gradient(cpu: &Cpu, conv: &Conv, input: &[f32], gradient: &[f32], out: &mut [f32]) {
    let (inputs, outputs) = (conv.input.channels, conv.outputs);
    let channels = gemm::row_offsets(inputs, 1);
    let mut partials = Partials::new(cpu, conv.input.pixels().div_ceil(CHUNK), out.len());
    let group = partials.group_items * CHUNK;
    let groups = partials.groups().zip(input.par_chunks(group * inputs)).zip(gradient.par_chunks(group * outputs));
    groups.for_each(|((sum, input), gradient)| {
        let mut packed = cpu.buffer(gemm::packed_len(cpu, CHUNK, outputs));
        for (input, gradient) in input.chunks(CHUNK * inputs).zip(gradient.chunks(CHUNK * outputs)) {
            let transposed = Left::strided(input, &channels, input.len() / inputs, inputs);
            let ahead = [Ahead::after(input), Ahead::after(gradient), Ahead::NOTHING];
            let gradient = gemm::pack(cpu, gradient, outputs, &mut packed);
            gemm::multiply_and_fetch(cpu, (transposed, gradient), (sum, outputs), Output::Add, ahead);
        }
    });
    partials.total(out);
}
