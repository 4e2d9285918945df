//! ResNet (He, Zhang, Ren and Sun) under timm's names. The embedding is the mean of the last feature map.

use mv_kernels::Shape;

use crate::Result;
use crate::engine::{Engine, Filter, Network};
use crate::weights::Weights;

const STEM_WIDTH: usize = 64;
const NORM_EPSILON: f32 = 1e-5;

#[derive(Clone, Copy)]
pub(crate) struct Plan {
    pub name: &'static str,
    /// In each stage.
    blocks: [usize; 4],
    /// The size of each of a block's convolutions, and its outputs in units of the stage's width.
    convolutions: &'static [(usize, usize)],
}

pub(crate) const PLANS: [Plan; 2] = [
    Plan { name: "resnet18", blocks: [2, 2, 2, 2], convolutions: &[(3, 1), (3, 1)] },
    Plan { name: "resnet50", blocks: [3, 4, 6, 3], convolutions: &[(1, 1), (3, 1), (1, 4)] },
];

pub(crate) struct ResNet<E: Engine> {
    engine: E,
    stem: Filter<E::Stored>,
    blocks: Vec<Block<E::Stored>>,
}

struct Block<Stored> {
    convolutions: Vec<Filter<Stored>>,
    /// Where the block changes the shape.
    shortcut: Option<Filter<Stored>>,
}

impl Plan {
    pub fn dimensions(&self) -> usize {
        8 * STEM_WIDTH * self.convolutions.last().map_or(1, |&(_, widths)| widths)
    }
}

impl<E: Engine> ResNet<E> {
    pub fn load(engine: E, plan: &Plan, weights: &Weights) -> Result<Self> {
        let load = |names: [String; 2], shape, stride| normalised(weights, names, shape, stride)?.stored(&engine);
        let stem = load(["conv1".into(), "bn1".into()], [STEM_WIDTH, 3, 7, 7], 2)?;
        let (mut blocks, mut channels) = (Vec::new(), STEM_WIDTH);
        for (stage, index) in (0..4).flat_map(|stage| (0..plan.blocks[stage]).map(move |index| (stage, index))) {
            let name = |part: &str, number: usize| format!("layer{}.{index}.{part}{number}", stage + 1);
            let (inputs, stride) = (channels, if stage > 0 && index == 0 { 2 } else { 1 });
            let (mut convolutions, mut stride_left) = (Vec::new(), stride);
            for (number, &(size, widths)) in (1..).zip(plan.convolutions) {
                // The first 3x3 convolution takes the stride.
                let stride = if size == 3 { std::mem::replace(&mut stride_left, 1) } else { 1 };
                let shape = [widths * (STEM_WIDTH << stage), channels, size, size];
                convolutions.push(load([name("conv", number), name("bn", number)], shape, stride)?);
                channels = shape[0];
            }
            let shortcut = (channels != inputs)
                .then(|| load([0, 1].map(|number| name("downsample.", number)), [channels, inputs, 1, 1], stride));
            blocks.push(Block { convolutions, shortcut: shortcut.transpose()? });
        }
        (1..)
            .zip(plan.blocks)
            .try_for_each(|(stage, count)| weights.expect_no(format!("layer{stage}.{count}.conv1.weight")))?;
        Ok(Self { engine, stem, blocks })
    }
}

/// A convolution with its batch normalisation folded in.
fn normalised(
    weights: &Weights,
    [conv, norm]: [String; 2],
    shape: [usize; 4],
    stride: usize,
) -> Result<Filter<Vec<f32>>> {
    let filter = weights.filter(&conv, &shape)?;
    let part = |name: &str| weights.get(&format!("{norm}.{name}"), &shape[..1]);
    let gains = part("weight")?.into_iter().zip(part("running_var")?);
    let gains = Vec::from_iter(gains.map(|(scale, variance)| scale / (variance + NORM_EPSILON).sqrt()));
    let centres = part("bias")?.into_iter().zip(part("running_mean")?);
    let bias = centres.zip(&gains).map(|((shift, mean), gain)| shift - gain * mean).collect();
    Ok(Filter { bias, stride, padding: shape[2] / 2, ..filter.scaled(&gains) })
}

impl<E: Engine> Network for ResNet<E> {
    fn forward(&self, images: &[f32], shape: Shape) -> Result<Vec<f32>> {
        let engine = &self.engine;
        let mut maps = engine.halve(&engine.convolve(&engine.input(images, shape)?, &self.stem, true)?)?;
        for Block { convolutions, shortcut } in &self.blocks {
            let mut branch = engine.convolve(&maps, &convolutions[0], true)?;
            for (done, filter) in convolutions.iter().enumerate().skip(1) {
                branch = engine.convolve(&branch, filter, done + 1 < convolutions.len())?;
            }
            if let Some(shortcut) = shortcut {
                maps = engine.convolve(&maps, shortcut, false)?;
            }
            maps = engine.add(branch, &maps, true)?;
        }
        engine.output(engine.average(&maps)?)
    }
}
