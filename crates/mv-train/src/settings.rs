use mv_data::{Crop, ImageSpec};
use mv_loss::{Heads, MultiverseLoss};
use mv_models::{Architecture, Network, NetworkSettings};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::{require, require_count};
use crate::samples::InputShape;
use crate::{Augmentation, Backend, Covariance, MultiverseObjective, Optimiser, Result, RunSettings, Schedule};

const MAX_HEADS: usize = 64;
/// About the steps that the penalty needs to make the heads orthogonal.
const ENOUGH_STEPS: usize = 1000;

/// Everything that decides a training run, given the data. [`Schedule`] says how the rate changes.
// A setting that is added here must be written only when it is used, so that older versions refuse just those files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct TrainSettings {
    /// The backbone.
    pub network: NetworkSettings,
    /// Softmax heads; 5 by default.
    pub heads: usize,
    /// The orthogonality penalty.
    pub loss: MultiverseLoss,
    /// How the within-class covariance is estimated. `None` stands for [`Covariance::Batch`], and for a loss that needs none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub covariance: Option<Covariance>,
    /// Passes over the training images; 20 by default.
    pub epochs: usize,
    /// Images in a step.
    pub batch: usize,
    /// SGD by default.
    #[serde(default, skip_serializing_if = "Optimiser::is_default")]
    pub optimiser: Optimiser,
    /// The peak learning rate.
    pub learning_rate: f64,
    /// 0.9 by default.
    pub momentum: f64,
    /// Applies to every parameter; 0.0005 by default.
    pub weight_decay: f64,
    /// A gradient that is longer than this, over all that SGD moves, is shortened to it. By default only `mlp` has a limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clip: Option<f64>,
    /// Random changes to the training images.
    pub augmentation: Augmentation,
    /// The part of each image that the model looks at: all of it, or for `scratch` the face.
    pub crop: Crop,
    /// How a face was found and aligned in that part, if one was. It is a record, as the images come loaded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub faces: Option<mv_core::Faces>,
    /// Which values of a 16-bit image become black and white; by default its whole range.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub levels: Option<mv_core::Levels>,
    /// Whether each image's contrast is normalised, and its pixels are then decorrelated; off by default.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub whiten: bool,
    /// Whether an embedding is the mean of those of the image and of its mirror image; off by default.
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
        let Schedule { epochs, momentum, weight_decay, seed, .. } = Schedule::new(20, batch, learning_rate);
        let shift = if network.architecture.takes_vectors() { 0 } else { Augmentation::default().shift };
        Self {
            // Dense layers on a few, correlated features are steep along some directions.
            clip: network.architecture.takes_vectors().then_some(1.0),
            crop: if network.architecture == Architecture::Scratch { Crop::Face } else { Crop::None },
            faces: None,
            levels: None,
            whiten: false,
            mirror: false,
            network,
            heads: 5,
            loss: MultiverseLoss::default(),
            covariance: None,
            epochs,
            batch,
            optimiser: Optimiser::default(),
            learning_rate,
            momentum,
            weight_decay,
            augmentation: Augmentation { shift, ..Augmentation::default() },
            validation: 0.1,
            seed,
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
        (spec.crop, spec.levels) = (self.crop, self.levels);
        spec
    }

    /// Refuses settings with which training cannot work. Training calls this too.
    pub fn check(&self) -> Result<()> {
        self.network.check()?;
        self.loss.check()?;
        require_count(["heads", "the number of heads"], self.heads, 1, MAX_HEADS)?;
        self.schedule().check()?;
        let share = self.validation;
        require(["validation", "the validation share"], share, (0.0..=0.5).contains(&share), "from 0 to 0.5")?;
        require(["whiten", "whitening"], "on", !self.whiten || self.input_shape().0.is_some(), "off for vectors")?;
        self.augmentation.check(self.input_shape().0)
    }

    pub(crate) fn input_shape(&self) -> InputShape {
        ((!self.network.architecture.takes_vectors()).then_some(self.network.size), self.network.channels)
    }

    /// The network and its objective, with first weights.
    pub(crate) fn initialise(&self, classes: usize, backend: &Backend) -> Result<(Network, MultiverseObjective)> {
        let Backend { device, form, precision, .. } = backend;
        let network = Network::new(&self.network, self.seed, device)?.with_form(*form).with_precision(*precision);
        let heads = Heads::new(self.heads, classes, network.dimensions(), self.seed, device)?.with_form(*form);
        let objective = MultiverseObjective::new(heads, self.loss, self.validation);
        let is_running = self.covariance == Some(Covariance::Running);
        Ok((network, if is_running { objective.with_running_covariance()? } else { objective }))
    }
}

impl RunSettings for TrainSettings {
    fn schedule(&self) -> Schedule {
        let Self { epochs, batch, optimiser, learning_rate, momentum, weight_decay, clip, seed, .. } = *self;
        Schedule { epochs, batch, optimiser, learning_rate, momentum, weight_decay, clip, seed }
    }

    /// Version 0.1.0 saved the form that ran, among the settings of the loss.
    fn migrate(saved: &mut Value) {
        if let Some(Value::Object(loss)) = saved.get_mut("loss") {
            loss.retain(|name, value| !(name == "portable" && value.is_boolean()));
        }
    }

    fn spelt_out(&self) -> serde_json::Result<Value> {
        let (mut all, loss) = (serde_json::to_value(self)?, self.loss);
        all["clip"] = json!(self.clip);
        all["optimiser"] = json!(self.optimiser);
        all["covariance"] = json!(self.covariance.unwrap_or(Covariance::Batch));
        all["whiten"] = json!(self.whiten);
        all["augmentation"]["cutout"] = json!(self.augmentation.cutout);
        all["network"]["dimensions"] = json!(self.network.dimensions());
        all["loss"]["logits"] = json!(loss.logits);
        all["loss"]["smoothing"] = json!(loss.smoothing);
        all["loss"]["weight"] = json!(loss.weight);
        Ok(all)
    }
}
