//! The softmax over classes, for a row of samples at a time. Rows are whole vectors long.

use pulp::Simd;

use crate::lanes;

/// For a row of `logits` for each of the `biases`, writes each sample's largest logit, and after those each sample's sum
/// of `exp(logit - largest)`.
#[inline(always)]
pub(super) fn partial_sums<S: Simd>(simd: S, logits: &[f32], biases: &[f32], out: &mut [f32]) {
    let stride = out.len() / 2;
    for at in lanes::starts(simd, stride) {
        let (mut largest, mut sum) = (simd.splat_f32s(f32::NEG_INFINITY), simd.splat_f32s(0.0));
        for (row, &bias) in logits.chunks_exact(stride).zip(biases) {
            largest = simd.max_f32s(simd.add_f32s(lanes::load(simd, row, at), simd.splat_f32s(bias)), largest);
        }
        for (row, &bias) in logits.chunks_exact(stride).zip(biases) {
            let logit = simd.add_f32s(lanes::load(simd, row, at), simd.splat_f32s(bias));
            sum = simd.add_f32s(sum, exp(simd, simd.sub_f32s(logit, largest)));
        }
        lanes::store(simd, out, at, largest);
        lanes::store(simd, out, stride + at, sum);
    }
}

/// Joins the [`partial_sums`] of each `[block, head]` into the logarithm of the denominator for each `[head, sample]`.
pub(super) fn log_normalisers(sums: &[f32], heads: usize, stride: usize) -> Vec<f32> {
    let normaliser = |index: usize| {
        let at = index / stride * 2 * stride + index % stride;
        let blocks = sums.chunks_exact(heads * 2 * stride).map(|block| (block[at], block[at + stride]));
        let largest = blocks.clone().map(|(largest, _)| largest).fold(f32::NEG_INFINITY, f32::max);
        largest + blocks.map(|(own, sum)| sum * (own - largest).exp()).sum::<f32>().ln()
    };
    (0..heads * stride).map(normaliser).collect()
}

/// Writes one class's probabilities less `target`, each times its sample's share, and returns their sum.
#[inline(always)]
pub(super) fn probabilities<S: Simd>(
    simd: S,
    (logits, bias): (&[f32], f32),
    target: f32,
    log_normalisers: &[f32],
    shares: &[f32],
    out: &mut [f32],
) -> f32 {
    let mut sum = simd.splat_f32s(0.0);
    for at in lanes::starts(simd, logits.len()) {
        let logit = simd.add_f32s(lanes::load(simd, logits, at), simd.splat_f32s(bias));
        let probability = exp(simd, simd.sub_f32s(logit, lanes::load(simd, log_normalisers, at)));
        let weighted =
            simd.mul_f32s(simd.sub_f32s(probability, simd.splat_f32s(target)), lanes::load(simd, shares, at));
        lanes::store(simd, out, at, weighted);
        sum = simd.add_f32s(sum, weighted);
    }
    simd.reduce_sum_f32s(sum)
}

/// `e^x` for `x` up to about 0, as `2^k * e^r` with a small `r`.
#[inline(always)]
fn exp<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    // Adding 1.5 * 2^23 rounds to an integer, which lands in the low bits; 127 is the exponent's bias.
    const ROUNDER: f32 = 12_582_912.0 + 127.0;
    // ln 2 in two parts, the first so short that multiples of it are exact.
    const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
    // Smaller probabilities change no sum, and their products would be slow subnormal numbers.
    const FLOOR: f32 = -60.0;

    let floor = simd.splat_f32s(FLOOR);
    let x = simd.select_f32s(simd.less_than_f32s(x, floor), floor, x);
    let rounded = simd.mul_add_e_f32s(x, simd.splat_f32s(std::f32::consts::LOG2_E), simd.splat_f32s(ROUNDER));
    let k = simd.sub_f32s(rounded, simd.splat_f32s(ROUNDER));
    let r = simd.mul_add_e_f32s(k, simd.splat_f32s(-LN_2[1]), simd.mul_add_e_f32s(k, simd.splat_f32s(-LN_2[0]), x));
    let mut series = simd.splat_f32s(1.0 / 5040.0);
    for factorial in [720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0] {
        series = simd.mul_add_e_f32s(series, r, simd.splat_f32s(1.0 / factorial));
    }
    let power = simd.wrapping_dyn_shl_u32s(simd.transmute_u32s_f32s(rounded), simd.splat_u32s(23));
    simd.mul_f32s(series, simd.transmute_f32s_u32s(power))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::every_cpu;

    #[test]
    fn the_exponential_is_as_good_as_single_precision() {
        for cpu in every_cpu() {
            for x in (0..6000).map(|step| step as f32 * -0.01) {
                let ours = vectorised!(cpu, |simd| simd.reduce_max_f32s(exp(simd, simd.splat_f32s(x))));
                assert!((f64::from(ours) / f64::from(x).exp() - 1.0).abs() < 3e-7, "e^{x} on {:?}", cpu.isa);
            }
        }
    }
}
