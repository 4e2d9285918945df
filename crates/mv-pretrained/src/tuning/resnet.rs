//! The last stages of a ResNet, with their batch normalisation apart from the convolutions.

use candle_core::Tensor;

use super::Footprint;
use super::variables::Reader;
use crate::Result;
use crate::engine::{Filter, Learns};
use crate::resnet::{NORM_EPSILON, Plan, STAGES, Unit};

pub(super) const STATISTICS: [&str; 2] = ["running_mean", "running_var"];
/// The weight of the newest batch in the running statistics.
const MOMENTUM: f64 = 0.1;
/// Of each unit's output that a step holds, on the kernels and in the portable form.
const COPIES: [usize; 2] = [5, 40];

/// Each with its stage. The stem goes with the first.
fn units(plan: &Plan, frozen: usize) -> impl Iterator<Item = (Unit, usize)> {
    let in_blocks = plan
        .blocks()
        .into_iter()
        .flat_map(|it| it.branch.into_iter().chain(it.shortcut).map(move |unit| (unit, it.stage)));
    [(plan.stem(), 0)].into_iter().chain(in_blocks).filter(move |(_, stage)| *stage >= frozen)
}

pub(super) fn names(plan: &Plan, frozen: usize) -> Vec<(String, usize)> {
    let of_unit = |(Unit { conv, norm, .. }, stage): (Unit, usize)| {
        let parts = ["weight", "bias"].into_iter().chain(STATISTICS).map(move |part| format!("{norm}.{part}"));
        parts.chain([format!("{conv}.weight")]).map(move |name| (name, STAGES - 1 - stage))
    };
    units(plan, frozen).flat_map(of_unit).collect()
}

pub(super) fn footprint(plan: &Plan, frozen: usize, side: usize, is_portable: bool) -> Footprint {
    // The images, and the stem's output with its patches.
    let mut footprint = Footprint { weights: 0, activations: side * side * if frozen == 0 { 128 } else { 64 } };
    for (Unit { shape, .. }, stage) in units(plan, frozen) {
        footprint.weights += shape.iter().product::<usize>();
        footprint.activations += COPIES[usize::from(is_portable)] * shape[0] * side.div_ceil(4 << stage).pow(2);
    }
    footprint
}

pub(super) fn forward(
    plan: &Plan,
    frozen: usize,
    engine: &dyn Learns,
    reader: Reader,
    mut maps: Tensor,
    is_norm_frozen: bool,
) -> Result<Tensor> {
    let apply = |maps: &Tensor, Unit { conv, norm, shape, stride }: &Unit, other: Option<&Tensor>, relu| {
        let sums = engine.convolve(
            maps,
            &Filter { stride: *stride, padding: shape[2] / 2, ..reader.filter(conv, false)? },
            false,
        )?;
        let running = STATISTICS.map(|part| reader.variable(&format!("{norm}.{part}")));
        let follows_batch = reader.is_training && !is_norm_frozen;
        let fixed = (!follows_batch).then(|| running.map(|it| it.detach()));
        let (output, moments) =
            engine.normalise_batch(&sums, &reader.norm(norm, NORM_EPSILON), fixed, relu && other.is_none())?;
        if follows_batch {
            let count = (sums.elem_count() / shape[0]) as f64;
            for ((running, batch), factor) in running.iter().zip(moments).zip([1.0, count / (count - 1.0).max(1.0)]) {
                running.set(&((running.detach() * (1.0 - MOMENTUM))? + (batch * (MOMENTUM * factor))?)?)?;
            }
        }
        match other {
            Some(other) => engine.add(output, other, relu),
            None => Ok(output),
        }
    };
    if frozen == 0 {
        maps = engine.halve(&apply(&maps, &plan.stem(), None, true)?)?;
    }
    for block in plan.blocks().iter().filter(|block| block.stage >= frozen) {
        maps = block.forward(maps, apply)?;
    }
    engine.average(&maps)
}
