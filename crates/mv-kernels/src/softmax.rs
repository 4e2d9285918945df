use pulp::Simd;
use rayon::prelude::*;

use crate::{Cpu, lanes};

/// Softmax cross entropy for several heads at once.
///
/// Logits are `[head, class, sample]`, so vectors run across samples and no sum is horizontal.
#[derive(Clone, Copy, Debug)]
pub struct CrossEntropy<'a> {
    /// Classes of each head.
    pub classes: usize,
    /// Each sample's class.
    pub labels: &'a [u32],
}

impl CrossEntropy<'_> {
    /// For each `[head, sample]`, the logarithm of the softmax's denominator. `bias` is `[head, class]`.
    pub fn log_normalisers(&self, cpu: &Cpu, logits: &[f32], bias: &[f32]) -> Vec<f32> {
        let samples = self.labels.len();
        assert_eq!(logits.len(), bias.len() * samples);
        let heads = logits.par_chunks(self.classes * samples).zip(bias.par_chunks(self.classes));
        let per_head = heads.flat_map_iter(|(logits, bias)| {
            let (mut largest, mut sums) = (vec![f32::NEG_INFINITY; samples], vec![0.0; samples]);
            vectorised!(cpu, |simd| {
                for (logits, &bias) in logits.chunks_exact(samples).zip(bias) {
                    for at in lanes::starts(simd, samples) {
                        let logit = simd.add_f32s(lanes::load(simd, logits, at), simd.splat_f32s(bias));
                        let larger = simd.max_f32s(logit, lanes::load(simd, &largest, at));
                        lanes::store(simd, &mut largest, at, larger);
                    }
                }
                for (logits, &bias) in logits.chunks_exact(samples).zip(bias) {
                    for at in lanes::starts(simd, samples) {
                        let logit = simd.add_f32s(lanes::load(simd, logits, at), simd.splat_f32s(bias));
                        lanes::add_to(
                            simd,
                            &mut sums,
                            at,
                            exp(simd, simd.sub_f32s(logit, lanes::load(simd, &largest, at))),
                        );
                    }
                }
            });
            largest.into_iter().zip(sums).map(|(largest, sum)| largest + sum.ln())
        });
        per_head.collect()
    }

    /// The loss, summed over heads and samples.
    pub fn total(&self, logits: &[f32], bias: &[f32], log_normalisers: &[f32]) -> f64 {
        let samples = self.labels.len();
        let losses = log_normalisers.iter().enumerate().map(|(index, normaliser)| {
            let (head, sample) = (index / samples, index % samples);
            let row = head * self.classes + self.labels[sample] as usize;
            f64::from(normaliser - (logits[row * samples + sample] + bias[row]))
        });
        losses.sum()
    }

    /// The gradients of `factor` times [`Self::total`], for the logits and for the bias.
    pub fn gradients(
        &self,
        cpu: &Cpu,
        logits: &[f32],
        bias: &[f32],
        log_normalisers: &[f32],
        factor: f32,
    ) -> (Vec<f32>, Vec<f32>) {
        let samples = self.labels.len();
        let (mut gradient, mut bias_gradient) = (vec![0.0; logits.len()], vec![0.0; bias.len()]);
        let rows = (gradient.par_chunks_mut(samples), &mut bias_gradient, logits.par_chunks(samples), bias);
        rows.into_par_iter().enumerate().with_min_len(64).for_each(
            |(row, (gradient, bias_gradient, logits, &bias))| {
                let normalisers = &log_normalisers[row / self.classes * samples..][..samples];
                vectorised!(cpu, |simd| {
                    let mut sum = simd.splat_f32s(0.0);
                    for at in lanes::starts(simd, samples) {
                        let logit = simd.add_f32s(lanes::load(simd, logits, at), simd.splat_f32s(bias));
                        let probability = exp(simd, simd.sub_f32s(logit, lanes::load(simd, normalisers, at)));
                        lanes::store(simd, gradient, at, simd.mul_f32s(probability, simd.splat_f32s(factor)));
                        // Reading it back leaves out the lanes past the last sample.
                        sum = simd.add_f32s(sum, lanes::load(simd, gradient, at));
                    }
                    *bias_gradient = simd.reduce_sum_f32s(sum);
                });
            },
        );
        for first_row in (0..bias.len()).step_by(self.classes) {
            for (sample, &label) in self.labels.iter().enumerate() {
                gradient[(first_row + label as usize) * samples + sample] -= factor;
                bias_gradient[first_row + label as usize] -= factor;
            }
        }
        (gradient, bias_gradient)
    }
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
