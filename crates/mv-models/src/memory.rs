//! The memory that a pass takes, from the plan alone.

use mv_kernels::Form;

use crate::NetworkSettings;
use crate::plan::Block;

/// Copies of the weights that a pass makes: end to end, on the tape, transformed for Winograd, and as gradients.
const WEIGHT_COPIES: f64 = 6.0;

/// One layer's needs for one image, in values.
#[derive(Clone, Copy)]
struct Needs {
    /// What stays until the backward pass.
    kept: f64,
    /// What the layer needs besides, while it runs in either direction.
    passing: f64,
}

impl NetworkSettings {
    /// The most bytes that a forward and a backward pass on the CPU take for a batch, without the weights themselves.
    /// It errs high.
    pub fn training_bytes(&self, batch: usize, form: Form) -> u64 {
        let layers = self.needs(form);
        let kept: f64 = layers.iter().map(|layer| layer.kept).sum();
        let passing = layers.iter().map(|layer| layer.passing).fold(0.0, f64::max);
        // The kernels' stock keeps the gradients of the smaller layers too, which together are about as large again.
        let passing = if form == Form::Fastest { 2.0 * passing } else { passing };
        bytes(batch as f64 * (kept + passing) + WEIGHT_COPIES * self.weight_count() as f64)
    }

    /// The same for embedding a batch, beyond the copies of the weights that training has made room for.
    pub fn embedding_bytes(&self, batch: usize, form: Form) -> u64 {
        // In the portable form, what is passing is gradients, and only the layer's input takes their place.
        let at_once = |layer: &Needs| if form == Form::Fastest { layer.kept + layer.passing } else { 1.5 * layer.kept };
        bytes(batch as f64 * self.needs(form).iter().map(at_once).fold(0.0, f64::max))
    }

    fn needs(&self, form: Form) -> Vec<Needs> {
        let costs = Costs { is_tuned: form == Form::Fastest, batch_norm: self.batch_norm };
        let (mut side, mut channels) = (self.size, self.channels);
        let values = |side: usize, channels: usize| (side as f64).powi(2) * channels as f64;
        let mut layers = vec![Needs { kept: 2.0 * values(side, channels), passing: 0.0 }];
        for block in self.blocks() {
            let input = values(side, channels);
            match block {
                Block::Conv(size, outputs) | Block::PooledConv(size, outputs) => {
                    channels = outputs;
                    let filtered = values(side, channels);
                    layers.push(costs.conv(size, input, filtered));
                    if matches!(block, Block::PooledConv(..)) {
                        side /= 2;
                        layers.push(costs.pool(2, filtered, values(side, channels)));
                    }
                    layers.extend(self.batch_norm.then(|| costs.norm(values(side, channels))));
                }
                Block::MaxPool(size, stride) => {
                    side = side.saturating_sub(size) / stride + 1;
                    layers.push(costs.pool(size, input, values(side, channels)));
                }
                Block::Linear(outputs) => {
                    channels = outputs;
                    layers.push(costs.conv(1, input, values(side, channels)));
                }
                Block::Average => {
                    side = 1;
                    layers.push(Needs { kept: values(side, channels), passing: input });
                }
                Block::Dropout(_) | Block::NormaliseEmbedding => layers.push(costs.norm(input)),
            }
        }
        layers
    }
}

/// The tuned form keeps a layer's output, and has two gradients under way. In the portable form candle keeps the
/// result of every operation, and has three tensors under way for each gradient that it adds to.
struct Costs {
    is_tuned: bool,
    batch_norm: bool,
}

impl Costs {
    fn conv(&self, size: usize, input: f64, output: f64) -> Needs {
        if self.is_tuned {
            return Needs { kept: output, passing: input + output };
        }
        // Along each axis: a padded copy, its shifts, and those side by side.
        let side = size as f64;
        let unfolded = if size == 1 { 0.0 } else { (1.5 + 2.0 * side) * (1.0 + side) * input };
        let results = if self.batch_norm { 1.0 } else { 4.25 };
        Needs { kept: unfolded + results * output, passing: 4.0 * (side * side * input).max(output) }
    }

    fn pool(&self, size: usize, input: f64, output: f64) -> Needs {
        if self.is_tuned {
            return Needs { kept: 2.0 * output, passing: input + output };
        }
        Needs { kept: (2.25 * size as f64 - 1.25) * (input / 2.0 + output), passing: 4.0 * input }
    }

    /// Dropout takes no more.
    fn norm(&self, values: f64) -> Needs {
        let (kept, passing) = if self.is_tuned { (1.0, 1.0) } else { (6.25, 5.0) };
        Needs { kept: kept * values, passing: passing * values }
    }
}

fn bytes(values: f64) -> u64 {
    (values * size_of::<f32>() as f64) as u64
}
