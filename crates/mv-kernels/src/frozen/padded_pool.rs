use pulp::Simd;
use rayon::prelude::*;

use crate::{Buffer, Cpu, Shape, lanes};

/// The maximum over the 3x3 window around every second pixel, as far as it lies in the image; and the result's shape.
pub fn halve_by_maximum(cpu: &Cpu, input: &[f32], shape: Shape) -> (Buffer, Shape) {
    assert_eq!(input.len(), shape.values());
    let Shape { height, width, channels, .. } = shape;
    let result = Shape { height: height.div_ceil(2), width: width.div_ceil(2), ..shape };
    // Repeating a pixel at the edge changes no maximum.
    let around = |centre: usize, side: usize| [centre.saturating_sub(1), centre, (centre + 1).min(side - 1)];
    let mut output = cpu.buffer(result.values());
    output.par_chunks_mut(result.width * channels).enumerate().for_each(|(index, out)| {
        let first_row = index / result.height * height;
        let rows = around(index % result.height * 2, height).map(|y| (first_row + y) * width);
        vectorised!(cpu, |simd| {
            for (x, out) in out.chunks_exact_mut(channels).enumerate() {
                let window = rows.map(|row| around(2 * x, width).map(|x| (row + x) * channels));
                for at in lanes::starts(simd, channels) {
                    let mut largest = simd.splat_f32s(f32::NEG_INFINITY);
                    for pixel in window.as_flattened() {
                        largest = simd.max_f32s(lanes::load(simd, input, pixel + at), largest);
                    }
                    lanes::store(simd, out, at, largest);
                }
            }
        })
    });
    (output, result)
}
