use pulp::Simd;
use rayon::prelude::*;

use crate::buffer::LINE;
use crate::exponential::exp;
use crate::gemm::{self, Left, Output, TILE_ROWS};
use crate::{Buffer, Cpu, Shape, lanes};

/// Queries at a time: few enough that their scores stay in cache.
const QUERIES: usize = 4 * TILE_ROWS;

/// Self-attention among the pixels of each image. A pixel holds its queries, already scaled, then its keys and then its
/// values, each head by head. The result has a third of the channels.
pub fn attend(cpu: &Cpu, input: &[f32], shape: Shape, heads: usize) -> Buffer {
    assert!(input.len() == shape.values() && shape.channels.is_multiple_of(3 * heads));
    let (tokens, width) = (shape.height * shape.width, shape.channels / 3);
    let (depth, stride) = (width / heads, tokens.next_multiple_of(LINE));
    let (query_rows, score_rows) = (gemm::row_offsets(tokens, shape.channels), gemm::row_offsets(QUERIES, stride));
    let mut output = cpu.buffer(input.len() / 3);
    output.par_chunks_mut(tokens * width).zip(input.par_chunks(shape.image_values())).for_each(|(out, image)| {
        let (mut gathered, mut scores) = (cpu.buffer(tokens * depth), cpu.buffer(QUERIES * stride));
        let [mut keys, mut values] =
            [(depth, tokens), (tokens, depth)].map(|(rows, columns)| cpu.buffer(gemm::packed_len(cpu, rows, columns)));
        for first in (0..width).step_by(depth) {
            let part =
                |which: usize| image.chunks_exact(3 * width).map(move |token| &token[which * width + first..][..depth]);
            for (token, key) in part(1).enumerate() {
                gathered[token..].iter_mut().step_by(tokens).zip(key).for_each(|(to, from)| *to = *from);
            }
            let keys = gemm::pack(cpu, &gathered, tokens, &mut keys);
            gathered.chunks_exact_mut(depth).zip(part(2)).for_each(|(to, value)| to.copy_from_slice(value));
            let values = gemm::pack(cpu, &gathered, depth, &mut values);

            for (rows, out) in query_rows.chunks(QUERIES).zip(out.chunks_mut(QUERIES * width)) {
                let queries = Left::strided(&image[first..], rows, depth, 1);
                gemm::multiply(cpu, queries, keys, &mut scores, stride, Output::PLAIN);
                for row in scores.chunks_exact_mut(stride).take(rows.len()) {
                    row[tokens..].fill(f32::NEG_INFINITY);
                    vectorised!(cpu, |simd| softmax(simd, row));
                }
                let weights = Left::strided(&scores, &score_rows[..rows.len()], tokens, 1);
                gemm::multiply(cpu, weights, values, &mut out[first..], width, Output::PLAIN);
            }
        }
    });
    output
}

/// The row is whole vectors long.
#[inline(always)]
fn softmax<S: Simd>(simd: S, row: &mut [f32]) {
    let (mut largest, mut sum) = (simd.splat_f32s(f32::NEG_INFINITY), simd.splat_f32s(0.0));
    for at in lanes::starts(simd, row.len()) {
        largest = simd.max_f32s(lanes::load(simd, row, at), largest);
    }
    let largest = simd.splat_f32s(simd.reduce_max_f32s(largest));
    for at in lanes::starts(simd, row.len()) {
        let power = exp(simd, simd.sub_f32s(lanes::load(simd, row, at), largest));
        sum = simd.add_f32s(sum, power);
        lanes::store(simd, row, at, power);
    }
    let share = simd.reduce_sum_f32s(sum).recip();
    row.iter_mut().for_each(|power| *power *= share);
}
