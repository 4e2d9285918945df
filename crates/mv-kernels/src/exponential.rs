use pulp::Simd;

/// `e^x` for `x` up to about 0, as `2^k * e^r` with a small `r`.
#[inline(always)]
pub(crate) fn exp<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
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
