use std::fmt::Display;

use mv_data::{Crop, ImageSpec};
use mv_loss::MultiverseLoss;
use mv_models::{Architecture, NetworkSettings};
use serde::{Deserialize, Serialize};

use crate::{Augmentation, Error, Result};

const MAX_HEADS: usize = 64;
const MAX_BATCH: usize = 65_536;
/// Every layer's output for a whole batch is held in memory.
const MAX_BATCH_PIXELS: usize = 1 << 24;
const MAX_EPOCHS: usize = 1_000_000;
/// About the steps that the penalty needs to make the heads orthogonal.
const ENOUGH_STEPS: usize = 1000;

/// Everything that decides a training run, given the data.
///
/// The optimiser is SGD with Nesterov momentum. The rate rises linearly to its peak over the first 15% of the
/// steps, then falls linearly to zero.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TrainSettings {
    /// The backbone.
    pub network: NetworkSettings,
    /// Softmax heads; 5 by default.
    pub heads: usize,
    /// The orthogonality penalty. Its `portable` applies to the network too.
    pub loss: MultiverseLoss,
    /// Passes over the training images; 20 by default.
    pub epochs: usize,
    /// Images in a step.
    pub batch: usize,
    /// The peak learning rate.
    pub learning_rate: f64,
    /// 0.9 by default.
    pub momentum: f64,
    /// Applies to every parameter; 0.0005 by default.
    pub weight_decay: f64,
    /// A gradient that is longer than this, over all parameters, is shortened to it. By default only `mlp` has a limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clip: Option<f64>,
    /// Random changes to the training images.
    pub augmentation: Augmentation,
    /// The part of each image that the model looks at: all of it, or for `scratch` the face.
    #[serde(default)]
    pub crop: Crop,
    /// Whether an embedding is the mean of those of the image and of its mirror image; off by default.
    #[serde(default)]
    pub mirror: bool,
    /// The share of the images that is held out for validation; 0.1 by default.
    pub validation: f64,
    /// Fixes everything random.
    pub seed: u64,
}

impl TrainSettings {
    /// The defaults for a family of networks.
    pub fn new(architecture: Architecture) -> Self {
        Self::for_network(NetworkSettings::new(architecture))
    }

    /// The defaults for a given network: the batch size and the learning rate depend on it.
    pub fn for_network(network: NetworkSettings) -> Self {
        // Without batch normalisation, nothing damps a step that is too long.
        let (batch, learning_rate) = if network.batch_norm { (100, 0.1) } else { (200, 0.005) };
        let shift = if network.architecture.takes_vectors() { 0 } else { Augmentation::default().shift };
        Self {
            // Dense layers on a few, correlated features are steep along some directions.
            clip: network.architecture.takes_vectors().then_some(1.0),
            crop: if network.architecture == Architecture::Scratch { Crop::Face } else { Crop::None },
            mirror: false,
            network,
            heads: 5,
            loss: MultiverseLoss::default(),
            epochs: 20,
            batch,
            learning_rate,
            momentum: 0.9,
            weight_decay: 0.0005,
            augmentation: Augmentation { shift, ..Augmentation::default() },
            validation: 0.1,
            seed: 0,
        }
    }

    /// A batch size for a set of `rows` samples: this one, or less where that would leave an epoch only a few steps.
    pub fn batch_for(&self, rows: usize) -> usize {
        self.batch.min((rows / 8).max(16))
    }

    /// A number of epochs for a set of `rows` samples: this one, or up to ten times as many where that would be too few
    /// steps to learn from.
    pub fn epochs_for(&self, rows: usize) -> usize {
        let epoch_steps = (rows as f64 * (1.0 - self.validation) / self.batch as f64).max(1.0) as usize;
        ENOUGH_STEPS.div_ceil(epoch_steps).clamp(self.epochs, self.epochs.saturating_mul(10))
    }

    /// How images must be loaded for this network.
    pub fn image_spec(&self) -> ImageSpec {
        let mut spec = ImageSpec::new(self.network.size, self.network.channels);
        spec.crop = self.crop;
        spec
    }

    /// Refuses settings with which training cannot work. Training calls this too.
    pub fn check(&self) -> Result<()> {
        self.network.check()?;
        self.loss.check()?;
        let (shift, size) = (self.augmentation.shift, self.network.size);
        require(
            "the number of heads",
            self.heads,
            (1..=MAX_HEADS).contains(&self.heads),
            format_args!("from 1 to {MAX_HEADS}"),
        )?;
        require(
            "the number of epochs",
            self.epochs,
            (1..=MAX_EPOCHS).contains(&self.epochs),
            format_args!("from 1 to {MAX_EPOCHS}"),
        )?;
        require(
            "the batch size",
            self.batch,
            (2..=MAX_BATCH).contains(&self.batch),
            format_args!("from 2 to {MAX_BATCH}"),
        )?;
        require(
            "the learning rate",
            self.learning_rate,
            self.learning_rate > 0.0 && self.learning_rate.is_finite(),
            "above 0 and finite",
        )?;
        let most = MAX_BATCH_PIXELS / size.pow(2);
        require(
            "the batch size",
            self.batch,
            self.batch <= most,
            format_args!("at most {most} for images of {size} pixels a side"),
        )?;
        require("the momentum", self.momentum, (0.0..1.0).contains(&self.momentum), "at least 0 and below 1")?;
        require(
            "the weight decay",
            self.weight_decay,
            (0.0..1.0).contains(&self.weight_decay),
            "at least 0 and below 1",
        )?;
        let clip = self.clip.unwrap_or(1.0);
        require("the gradient's limit", clip, clip > 0.0 && clip.is_finite(), "above 0 and finite")?;
        require("the validation share", self.validation, (0.0..=0.5).contains(&self.validation), "from 0 to 0.5")?;
        let lighting = self.augmentation.lighting;
        require("the change of lighting", lighting, (0.0..=1.0).contains(&lighting), "from 0 to 1")?;
        let distortion = self.augmentation.distortion;
        require("the distortion", distortion, (0.0..=0.5).contains(&distortion), "from 0 to 0.5")?;
        let is_turned = self.augmentation.turns && self.network.architecture.takes_vectors();
        require("turning", "on", !is_turned, "off for vectors")?;
        require("the shift", shift, shift < size, format_args!("below the image size, {size}"))
    }

    /// The learning rate at `step` of `steps`, counted from 0.
    pub(crate) fn rate_at(&self, step: usize, steps: usize) -> f64 {
        const WARM_UP: f64 = 0.15;
        let progress = (step as f64 + 0.5) / steps as f64;
        self.learning_rate * (progress / WARM_UP).min((1.0 - progress) / (1.0 - WARM_UP))
    }
}

pub(crate) fn require(name: &'static str, value: impl Display, holds: bool, allowed: impl Display) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Setting { name, value: value.to_string(), allowed: allowed.to_string() }) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_peaks_after_the_warm_up_and_ends_near_zero() {
        let settings = TrainSettings::new(Architecture::Compact);
        let share = |step| settings.rate_at(step, 10_000) / settings.learning_rate;
        for (step, expected) in [(0, 0.0), (750, 0.5), (1500, 1.0), (5750, 0.5), (9999, 0.0)] {
            assert!(share(step) > 0.0 && (share(step) - expected).abs() < 1e-3, "step {step}");
        }
    }
}
