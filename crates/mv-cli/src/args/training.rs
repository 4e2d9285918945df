use std::path::Path;

use anyhow::Result;
use mv_data::{Crop, ImageSpec, holds_images};
use mv_loss::Orthogonality;
use mv_models::Architecture;
use mv_pretrained::Backbone;
use mv_train::{Augmentation, TrainSettings};

use super::choice::{ModelChoice, ModelParser};
use super::loss::LossArgs;
use super::{Context, DeviceArg, usage};
use crate::embedder::Embedder;
use crate::input::Source;

/// The more accurate of the two that a CPU can afford.
pub const IMAGE_NETWORK: Architecture = Architecture::CompactDeep;

/// What decides the cost of a training step.
#[derive(clap::Args)]
#[command(next_help_heading = "Network")]
pub struct NetworkArgs {
    /// The network; or a pretrained one, as hf:OWNER/NAME or a folder, to train an mlp adapter on [default: compact-deep, or
    /// mlp for vectors]
    #[arg(long, value_name = "NAME", value_parser = ModelParser)]
    model: Option<ModelChoice>,
    /// Multiplies the channels of every hidden layer
    #[arg(long, value_name = "W", default_value_t = 1.0)]
    width: f64,
    /// Images are resized to this many pixels a side [default: 32, or 100 for scratch]
    #[arg(long, value_name = "PIXELS")]
    size: Option<usize>,
    /// Add batch normalisation to a network that was published without it
    #[arg(long)]
    batch_norm: bool,
    /// Leave out the network's dropout, which a narrow network can rarely afford
    #[arg(long)]
    no_dropout: bool,
    /// The inner product in which heads are kept orthogonal: plain, or the within-class covariance
    #[arg(long, value_name = "plain|within", default_value_t)]
    orthogonality: Orthogonality,
    /// Samples in a step [default: 100 with batch normalisation, otherwise 200; fewer for a small set]
    #[arg(long, value_name = "N")]
    batch: Option<usize>,
    /// Where the network runs
    #[arg(long, value_name = "D", value_enum, default_value_t)]
    pub device: DeviceArg,
    /// Run the layers that a GPU uses on the CPU too, to check them; several times slower
    #[arg(long)]
    portable: bool,
}

/// The flags of `train`, but for the heads, of which `transfer` takes a list.
#[derive(clap::Args)]
#[command(next_help_heading = "Training")]
pub struct TrainingArgs {
    /// Passes over the training set [default: 20, or up to 200 for a small set]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// The peak learning rate [default: 0.1 with batch normalisation, otherwise 0.005]
    #[arg(long, value_name = "R")]
    learning_rate: Option<f64>,
    /// Pulls every weight towards zero
    #[arg(long, value_name = "W", default_value_t = defaults().weight_decay)]
    weight_decay: f64,
    /// Shorten gradients that are longer than this [default: no limit, or 1 for mlp]
    #[arg(long, value_name = "LENGTH")]
    clip: Option<f64>,
    /// Move training images at random by up to this many pixels [default: 2]
    #[arg(long, value_name = "PIXELS")]
    shift: Option<usize>,
    /// Mirror half of the training images; good for photos, bad for writing
    #[arg(long)]
    flip: bool,
    /// Change contrast and brightness at random by up to this much, from 0 to 1
    #[arg(long, value_name = "SHARE", default_value_t = Augmentation::default().lighting)]
    lighting: f32,
    /// Stretch, shear and turn training images at random by up to this much, from 0 to 0.5
    #[arg(long, value_name = "SHARE", default_value_t = Augmentation::default().distortion)]
    distortion: f32,
    /// Also train on quarter turns of the images, as further classes; meant for writing
    #[arg(long)]
    turns: bool,
    /// The part of each image to use; `face` cuts the face out of 250x250 photos like LFW's [default: none, or face
    /// for scratch]
    #[arg(long, value_name = "none|face|LEFT,TOP,WIDTH,HEIGHT")]
    crop: Option<Crop>,
    /// Embed each image as the mean of itself and its mirror image
    #[arg(long)]
    mirror: bool,
    /// The share of the samples that is held out for validation
    #[arg(long, value_name = "SHARE", default_value_t = defaults().validation)]
    validation: f64,
    #[command(flatten)]
    loss: LossArgs,
    #[command(flatten)]
    pub network: NetworkArgs,
}

fn defaults() -> TrainSettings {
    TrainSettings::new(IMAGE_NETWORK)
}

impl NetworkArgs {
    pub fn settings(&self, default_model: Architecture, heads: usize, seed: u64) -> TrainSettings {
        let mut network = mv_models::NetworkSettings::new(match self.model {
            None => default_model,
            Some(ModelChoice::Own(architecture)) => architecture,
            Some(ModelChoice::Pretrained(_)) => Architecture::Mlp,
        });
        network.width = self.width;
        network.size = self.size.unwrap_or(network.size);
        network.batch_norm |= self.batch_norm;
        network.dropout = !self.no_dropout;
        let mut settings = TrainSettings::for_network(network);
        (settings.loss.orthogonality, settings.loss.portable) = (self.orthogonality, self.portable);
        settings.batch = self.batch.unwrap_or(settings.batch);
        (settings.heads, settings.seed) = (heads, seed);
        settings
    }

    /// The pretrained model, if `--model` names one.
    pub fn open_backbone(&self, context: &Context) -> Result<Option<Backbone>> {
        let Some(ModelChoice::Pretrained(source)) = &self.model else { return Ok(None) };
        let open = if self.portable { Backbone::open_portable } else { Backbone::open };
        Ok(Some(open(source, &self.device.open()?, &context.progress)?))
    }

    pub fn batch(&self) -> Option<usize> {
        self.batch
    }
}

impl TrainingArgs {
    /// Checked settings for the kind of data at `data`. [`Self::adapt`] completes them once it has been read.
    pub fn settings(&self, data: &Path, heads: usize, seed: u64) -> Result<TrainSettings> {
        let is_images = holds_images(data);
        let default_model = if is_images { IMAGE_NETWORK } else { Architecture::Mlp };
        let mut settings = self.network.settings(default_model, heads, seed);
        let (model, data) = (settings.network.architecture, data.display());
        let is_adapter = matches!(self.network.model, Some(ModelChoice::Pretrained(_)));
        match (is_images, model.takes_vectors(), self.image_flag(is_adapter)) {
            (false, ..) if is_adapter => {
                return Err(usage(format!(
                    "a pretrained model takes images, but {data} holds vectors; leave out --model"
                )));
            }
            (_, _, Some(flag)) if is_adapter => {
                return Err(usage(format!(
                    "{flag} does not apply to a pretrained model, which embeds each image once, as it is"
                )));
            }
            _ if is_adapter => {}
            (true, true, _) => {
                return Err(usage(format!("{data} holds images, but {model} takes vectors; leave out --model")));
            }
            (false, false, _) => {
                return Err(usage(format!(
                    "{data} is no folder or zip of images, which {model} takes; leave out --model"
                )));
            }
            (false, _, Some(flag)) => return Err(usage(format!("{flag} applies to images, but {data} holds vectors"))),
            _ => {}
        }
        settings.epochs = self.epochs.unwrap_or(settings.epochs);
        self.loss.apply(&mut settings.loss)?;
        settings.learning_rate = self.learning_rate.unwrap_or(settings.learning_rate);
        (settings.weight_decay, settings.clip) = (self.weight_decay, self.clip.or(settings.clip));
        settings.augmentation.shift = self.shift.unwrap_or(settings.augmentation.shift);
        (settings.augmentation.flip, settings.augmentation.turns) = (self.flip, self.turns);
        settings.augmentation.distortion = self.distortion;
        settings.augmentation.lighting = self.lighting;
        if !is_adapter {
            (settings.crop, settings.mirror) = (self.crop.unwrap_or(settings.crop), self.mirror);
        }
        settings.validation = self.validation;
        settings.check().map_err(usage)?;
        Ok(settings)
    }

    /// The pretrained model that embeds the images for an adapter, if there is one.
    pub fn open_backbone(&self, context: &Context) -> Result<Option<Embedder>> {
        Ok(self
            .network
            .open_backbone(context)?
            .map(|backbone| Embedder::from(backbone).viewing(self.crop, self.mirror)))
    }

    /// Fits the network's input to the data, and to its size whatever the flags left open. Returns how to load images.
    pub fn adapt(&self, settings: &mut TrainSettings, source: &Source, backbone: Option<&Embedder>) -> ImageSpec {
        let network = &mut settings.network;
        match (source, backbone) {
            (_, Some(backbone)) => network.channels = backbone.dimensions(),
            (Source::Images(images), _) if network.channels > 1 && images.is_grey() => network.channels = 1,
            (Source::Images(_), _) => {}
            (Source::Vectors(samples), _) => network.channels = samples.vectors().map_or(0, |rows| rows.dimensions()),
        }
        let rows = source.labels().len();
        settings.batch = self.network.batch.unwrap_or(settings.batch_for(rows));
        settings.epochs = self.epochs.unwrap_or(settings.epochs_for(rows));
        backbone.map_or_else(|| settings.image_spec(), Embedder::image_spec)
    }

    /// A flag that was given and has no meaning for vectors, or for images that a backbone turns into them.
    fn image_flag(&self, has_backbone: bool) -> Option<&'static str> {
        let flags = [
            ("--size", self.network.size.is_some()),
            ("--shift", self.shift.is_some()),
            ("--flip", self.flip),
            ("--lighting", self.lighting != 0.0),
            ("--distortion", self.distortion != 0.0),
            ("--turns", self.turns),
            ("--crop", self.crop.is_some() && !has_backbone),
            ("--mirror", self.mirror && !has_backbone),
        ];
        flags.into_iter().find_map(|(flag, is_given)| is_given.then_some(flag))
    }
}
