//! Convolution as a product of patches and weights, with the patches read in place from a padded image.

use rayon::prelude::*;

use super::{Finish, add_rows};
use crate::gemm::{self, Left, Output};
use crate::partials::Partials;
use crate::prefetch::Ahead;
use crate::{Buffer, Conv, Cpu};

/// Values of the output gradient that are packed at a time.
const BAND_VALUES: usize = 24 * 1024;

/// One image inside a border of zeros.
pub(super) struct Padded<'a> {
    conv: &'a Conv,
    values: Buffer,
}

impl<'a> Padded<'a> {
    pub fn new(cpu: &Cpu, conv: &'a Conv) -> Self {
        let mut values = cpu.buffer((conv.input.height + conv.size - 1) * padded_row(conv));
        values.fill(0.0);
        Self { conv, values }
    }

    pub fn hold(&mut self, image: &[f32]) -> &[f32] {
        let (shape, margin, stride) = (self.conv.input, self.conv.size / 2, padded_row(self.conv));
        let inside = self.values[margin * stride + margin * shape.channels..].chunks_mut(stride);
        for (padded, row) in inside.zip(image.chunks_exact(shape.width * shape.channels)) {
            padded[..row.len()].copy_from_slice(row);
        }
        &self.values
    }
}

pub(super) fn padded_row(conv: &Conv) -> usize {
    (conv.input.width + conv.size - 1) * conv.input.channels
}

/// The offsets of a grid's points in a padded image, row by row.
fn grid(conv: &Conv, rows: usize, columns: usize, step: usize) -> Vec<usize> {
    let stride = padded_row(conv);
    (0..rows).flat_map(|row| (0..columns).map(move |column| row * stride + column * step)).collect()
}

pub(super) fn forward(cpu: &Cpu, conv: &Conv, input: &[f32], weights: &[f32], finish: Finish, out: &mut [f32]) {
    let shape = conv.input;
    let mut packed = cpu.buffer(gemm::packed_len(cpu, weights.len() / conv.outputs, conv.outputs));
    let weights = gemm::pack(cpu, weights, conv.outputs, &mut packed);
    let pixels = grid(conv, shape.height, shape.width, shape.channels);
    let images = out.par_chunks_mut(conv.output().image_values()).zip(input.par_chunks(shape.image_values()));
    images.enumerate().for_each_init(
        || Padded::new(cpu, conv),
        |padded, (index, (out, image))| {
            let patches = Left {
                values: padded.hold(image),
                rows: &pixels,
                runs: conv.size,
                run_stride: padded_row(conv),
                run_len: conv.size * shape.channels,
                step: 1,
            };
            gemm::multiply(
                cpu,
                patches,
                weights,
                out,
                conv.outputs,
                Output::Overwrite { bias: finish.bias, relu: conv.relu },
            );
            finish.gate(cpu, index * out.len(), out);
        },
    );
}

pub(super) fn parameter_gradient(cpu: &Cpu, conv: &Conv, input: &[f32], gradient: &[f32], out: &mut [f32]) {
    let shape = conv.input;
    let (image_in, image_out) = (shape.image_values(), conv.output().image_values());
    let taps = grid(conv, conv.size, conv.size * shape.channels, 1);
    let out_row = shape.width * conv.outputs;
    let band_rows = (BAND_VALUES / out_row).clamp(1, shape.height);
    let mut partials = Partials::new(cpu, shape.batch, out.len());
    let group = partials.group_items;
    let groups = partials.groups().zip(input.par_chunks(group * image_in)).zip(gradient.par_chunks(group * image_out));
    groups.for_each(|((sum, input), gradient)| {
        let (sum, bias_sum) = sum.split_at_mut(conv.weight_count());
        let mut padded = Padded::new(cpu, conv);
        let mut packed = cpu.buffer(gemm::packed_len(cpu, band_rows * shape.width, conv.outputs));
        for (image, gradient) in input.chunks(image_in).zip(gradient.chunks(image_out)) {
            let image = padded.hold(image);
            for (band, gradient) in gradient.chunks(band_rows * out_row).enumerate() {
                let transposed_patches = Left {
                    values: &image[band * band_rows * padded_row(conv)..],
                    rows: &taps,
                    runs: gradient.len() / out_row,
                    run_stride: padded_row(conv),
                    run_len: shape.width,
                    step: shape.channels,
                };
                let factors = (transposed_patches, gemm::pack(cpu, gradient, conv.outputs, &mut packed));
                add_rows(cpu, gradient, conv.outputs, bias_sum);
                let ahead = [Ahead::after(gradient), Ahead::NOTHING, Ahead::NOTHING];
                gemm::multiply_and_fetch(cpu, factors, (sum, conv.outputs), Output::Add, ahead);
            }
        }
    });
    partials.total(out);
}
