//! 1x1 convolution: a matrix product with a row for each pixel.

use rayon::prelude::*;

use super::{Finish, add_rows};
use crate::gemm::{self, Left, Output, TILE_ROWS};
use crate::partials::Partials;
use crate::prefetch::Ahead;
use crate::{Conv, Cpu};

/// Pixels handled at a time: few enough that they stay in L2 beside the weights.
const CHUNK: usize = 20 * TILE_ROWS;

pub(super) fn forward(cpu: &Cpu, conv: &Conv, input: &[f32], weights: &[f32], finish: Finish, out: &mut [f32]) {
    let (inputs, outputs) = (conv.input.channels, conv.outputs);
    let mut packed = cpu.buffer(gemm::packed_len(cpu, inputs, outputs));
    let weights = gemm::pack(cpu, weights, outputs, &mut packed);
    let pixels = gemm::row_offsets(CHUNK, inputs);
    let output = Output::Overwrite { bias: finish.bias, relu: conv.relu };
    let chunks = out.par_chunks_mut(CHUNK * outputs).zip(input.par_chunks(CHUNK * inputs));
    chunks.enumerate().for_each(|(chunk, (out, input))| {
        let start = chunk * CHUNK * outputs;
        let gate = finish.gate.map_or(Ahead::NOTHING, |gate| Ahead::at(gate, start, out.len()));
        let ahead = [Ahead::after(input), Ahead::after(out), gate];
        let input = Left::strided(input, &pixels[..input.len() / inputs], inputs, 1);
        gemm::multiply_and_fetch(cpu, (input, weights), (out, outputs), output, ahead);
        finish.gate(cpu, start, out);
    });
}

pub(super) fn parameter_gradient(cpu: &Cpu, conv: &Conv, input: &[f32], gradient: &[f32], out: &mut [f32]) {
    let (inputs, outputs) = (conv.input.channels, conv.outputs);
    let channels = gemm::row_offsets(inputs, 1);
    let mut partials = Partials::new(cpu, conv.input.pixels().div_ceil(CHUNK), out.len());
    let group = partials.group_items * CHUNK;
    let groups = partials.groups().zip(input.par_chunks(group * inputs)).zip(gradient.par_chunks(group * outputs));
    groups.for_each(|((sum, input), gradient)| {
        let (sum, bias_sum) = sum.split_at_mut(conv.weight_count());
        let mut packed = cpu.buffer(gemm::packed_len(cpu, CHUNK, outputs));
        for (input, gradient) in input.chunks(CHUNK * inputs).zip(gradient.chunks(CHUNK * outputs)) {
            let transposed = Left::strided(input, &channels, input.len() / inputs, inputs);
            let ahead = [Ahead::after(input), Ahead::after(gradient), Ahead::NOTHING];
            add_rows(cpu, gradient, outputs, bias_sum);
            let gradient = gemm::pack(cpu, gradient, outputs, &mut packed);
            gemm::multiply_and_fetch(cpu, (transposed, gradient), (sum, outputs), Output::Add, ahead);
        }
    });
    partials.total(out);
}
