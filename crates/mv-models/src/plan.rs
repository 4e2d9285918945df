//! Each family of networks as a list of blocks, from which its size is known before anything is allocated.

use self::Block::{Average, Conv, Dropout, Linear, MaxPool, NormaliseEmbedding, PooledConv};
use crate::{Architecture, NetworkSettings};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Block {
    /// A convolution of this size to this many channels, with its normalisation and rectifier.
    Conv(usize, usize),
    /// The same with 2x2 pooling, which goes first to leave a quarter of the values to normalise.
    PooledConv(usize, usize),
    /// The window's size and stride.
    MaxPool(usize, usize),
    Dropout(f32),
    Average,
    /// The layer that yields the embedding: no rectifier, and a size that the width does not change.
    Linear(usize),
    /// With batch normalisation, standardises the embedding too. Among thousands of small classes, an embedding that
    /// starts with a large mean and little spread gives the heads almost nothing to learn from.
    NormaliseEmbedding,
}

#[rustfmt::skip]
const NIN: &[Block] = &[
    Conv(5, 192), Conv(1, 160), Conv(1, 96), MaxPool(3, 2), Dropout(0.5),
    Conv(5, 192), Conv(1, 192), Conv(1, 192), MaxPool(3, 2), Dropout(0.5),
    Conv(3, 192), Conv(1, 192), Conv(1, 100), Average, Linear(100),
];

#[rustfmt::skip]
const SCRATCH: &[Block] = &[
    Conv(3, 32), PooledConv(3, 64),
    Conv(3, 64), PooledConv(3, 128),
    Conv(3, 96), PooledConv(3, 192),
    Conv(3, 128), PooledConv(3, 256),
    Conv(3, 160), Conv(3, 320), Average, Dropout(0.3), Linear(320), NormaliseEmbedding,
];

const COMPACT: &[Block] =
    &[PooledConv(3, 16), PooledConv(3, 40), PooledConv(3, 80), Conv(3, 100), Average, Linear(100)];

#[rustfmt::skip]
const COMPACT_DEEP: &[Block] = &[
    PooledConv(3, 32),
    Conv(3, 64), PooledConv(3, 64),
    Conv(3, 128), PooledConv(3, 128),
    Conv(3, 192), Average, Linear(128),
];

/// A vector is an image of one pixel, on which a 1x1 convolution is a dense layer.
const MLP: &[Block] = &[Conv(1, 512), Dropout(0.2), Linear(128)];

impl NetworkSettings {
    /// The family's blocks, at this width.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = Block> {
        let plan = match self.architecture {
            Architecture::Nin => NIN,
            Architecture::Scratch => SCRATCH,
            Architecture::Compact => COMPACT,
            Architecture::CompactDeep => COMPACT_DEEP,
            Architecture::Mlp => MLP,
            Architecture::Pretrained => &[],
        };
        let scaled = |channels: usize| ((channels as f64 * self.width).round() as usize).max(1);
        plan.iter().filter_map(move |&block| match block {
            Conv(size, channels) => Some(Conv(size, scaled(channels))),
            PooledConv(size, channels) => Some(PooledConv(size, scaled(channels))),
            Linear(outputs) => Some(Linear(self.dimensions.unwrap_or(outputs))),
            Dropout(_) if !self.dropout => None,
            NormaliseEmbedding if !self.batch_norm => None,
            _ => Some(block),
        })
    }

    /// The size of an embedding.
    pub fn dimensions(&self) -> usize {
        self.blocks().fold(self.dimensions.unwrap_or(self.channels), |channels, block| {
            if let Linear(outputs) = block { outputs } else { channels }
        })
    }

    /// The number of weights, without biases and normalisation. It saturates if the settings are out of range.
    pub fn weight_count(&self) -> usize {
        let filters = self.blocks().filter_map(|block| match block {
            Conv(size, outputs) | PooledConv(size, outputs) => Some((size * size, outputs)),
            Linear(outputs) => Some((1, outputs)),
            _ => None,
        });
        let add = |(count, inputs): (usize, usize), (taps, outputs): (usize, usize)| {
            (count.saturating_add(taps.saturating_mul(inputs).saturating_mul(outputs)), outputs)
        };
        filters.fold((0, self.channels), add).0
    }
}
