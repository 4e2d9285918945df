//! SGD by the rule of [`Nesterov`], on any device. candle's has neither momentum nor weight decay.

use candle_core::{CpuStorage, InplaceOp3, Layout, Result, Tensor, Var, bail};
use mv_cuda::{Gpu, Nesterov, Parameter};
use rayon::prelude::*;

/// Values in one parallel task.
const CHUNK: usize = 32 * 1024;

pub(super) fn step(rule: Nesterov, parameters: &[Parameter]) -> Result<()> {
    let Some(device) = parameters.first().map(|it| it.gradient.device()) else { return Ok(()) };
    if let Some(gpu) = Gpu::of(device)? {
        return rule.step(&gpu, parameters);
    }
    let share = rule.clip.map_or(Ok(1.0), |limit| length(parameters).map(|length| (limit / length).min(1.0)))?;
    let update = if device.is_cpu() { update_in_place } else { update_portably };
    parameters.iter().try_for_each(|&parameter| update(rule, parameter, share))
}

/// Uses this `share` of the gradient.
fn update_portably(
    rule: Nesterov,
    Parameter { weight, velocity, gradient, rate }: Parameter,
    share: f64,
) -> Result<()> {
    let Nesterov { momentum, decay, .. } = rule;
    let direction = ((gradient * share)? + (weight.detach() * decay)?)?;
    Var::from_tensor(velocity)?.set(&((velocity.detach() * momentum)? + &direction)?)?;
    Var::from_tensor(weight)?.set(&(weight.detach() - ((direction + (velocity.detach() * momentum)?)? * rate)?)?)
}

fn update_in_place(
    rule: Nesterov,
    Parameter { weight, velocity, gradient, rate }: Parameter,
    share: f64,
) -> Result<()> {
    let Nesterov { momentum, decay, .. } = rule;
    velocity.inplace_op3(gradient, weight, &Blend([momentum, share, decay]))?;
    weight.inplace_op3(gradient, velocity, &Blend([1.0 - rate * decay, -rate * share, -rate * momentum]))
}

/// The Euclidean length of all the gradients together.
fn length(parameters: &[Parameter]) -> Result<f64> {
    let squares = parameters.iter().map(|it| it.gradient.sqr()?.sum_all()).collect::<Result<Vec<_>>>()?;
    Ok(f64::from(Tensor::stack(&squares, 0)?.sum_all()?.to_scalar::<f32>()?).sqrt())
}

/// Replaces the first of three tensors by their weighted sum.
struct Blend([f64; 3]);

impl InplaceOp3 for Blend {
    fn name(&self) -> &'static str {
        "blend"
    }

    fn cpu_fwd(
        &self,
        s1: &mut CpuStorage,
        l1: &Layout,
        s2: &CpuStorage,
        l2: &Layout,
        s3: &CpuStorage,
        l3: &Layout,
    ) -> Result<()> {
        let (CpuStorage::F32(first), [Some(r1), Some(r2), Some(r3)]) =
            (s1, [l1, l2, l3].map(Layout::contiguous_offsets))
        else {
            bail!("the optimiser needs contiguous f32 tensors")
        };
        let (second, third) = (&s2.as_slice::<f32>()?[r2.0..r2.1], &s3.as_slice::<f32>()?[r3.0..r3.1]);
        // The first factor is close to 1, where single precision would lose most of a small weight decay.
        let [a, b, c] = [self.0[0] - 1.0, self.0[1], self.0[2]].map(|factor| factor as f32);
        let chunks = (first[r1.0..r1.1].par_chunks_mut(CHUNK), second.par_chunks(CHUNK), third.par_chunks(CHUNK));
        chunks.into_par_iter().for_each(|(first, second, third)| {
            first.iter_mut().zip(second).zip(third).for_each(|((x, y), z)| *x += a * *x + b * y + c * z);
        });
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use candle_core::Device;

    use super::*;

    #[test]
    fn both_updates_follow_nesterovs_rule() {
        let rule = Nesterov { momentum: 0.9, decay: 0.1, clip: None };
        for update in [update_in_place, update_portably] {
            let [weight, velocity] = &[1f32, 0.0].map(|value| Var::new(&[value], &Device::Cpu).unwrap());
            // d = 2.1, velocity 2.1; then d = -0.9399, velocity 0.9501.
            for (gradient, expected) in [(4f32, 0.601), (-2.0, 0.609_481)] {
                let gradient = &Tensor::new(&[gradient], &Device::Cpu).unwrap();
                update(rule, Parameter { weight, velocity, gradient, rate: 0.1 }, 0.5).unwrap();
                assert!((weight.to_vec1::<f32>().unwrap()[0] - expected).abs() < 1e-6);
            }
        }
    }
}
