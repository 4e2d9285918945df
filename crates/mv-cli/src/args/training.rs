//! The flags that say how to train.

use clap::builder::PossibleValuesParser;
use multiverse::{
    Augmentation, Keep, Keywords, LogitsKind, Loss, MultiverseOptions, Optimiser, Training, Tune, UpdateSettings,
};
use serde::Serialize;
use strum::VariantNames;

use super::network::NetworkArgs;
use super::values::one_of;
use super::viewing::ViewingArgs;

/// The flags of `train`, but for the heads, of which `transfer` takes a list. Each has the name of its setting, and
/// reaches it as a keyword.
#[derive(clap::Args, Serialize)]
#[command(next_help_heading = "Training")]
pub struct TrainingArgs {
    /// How much of a pretrained model learns: its last stage or block, the last N, all, or only an mlp adapter on its
    /// embeddings [default: last for a ResNet, 2 for a transformer, adapter for ONNX]
    #[arg(long, value_name = "last|all|adapter|N")]
    tune: Option<Tune>,
    /// In tuning, let batch normalisation follow the batches; by default its statistics are frozen
    #[arg(long)]
    update_norm: bool,
    /// The epoch that does best on held-out classes, or none if no training does better; or the last, after training on
    /// all classes [default: best for a pretrained model, and in `train` for vectors]
    #[arg(long, value_name = "EPOCH", value_parser = one_of::<Keep>())]
    keep: Option<Keep>,
    /// Passes over the training set [default: 20, or 3 in tuning; up to ten times as many for a small set]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// How gradients move the weights; without batch normalisation, muon learns several times as fast as sgd [default:
    /// sgd, or adamw in tuning]
    #[arg(long, value_name = "KIND", value_parser = one_of::<Optimiser>())]
    optimiser: Option<Optimiser>,
    /// The peak learning rate [default: for sgd 0.1, or 0.005 without batch normalisation; 0.04 for muon; 0.001 for adamw;
    /// the manual has those of tuning]
    #[arg(long, value_name = "R")]
    learning_rate: Option<f64>,
    /// The learning rate of the heads, in tuning [default: 0.003 for adamw]
    #[arg(long, value_name = "R")]
    head_learning_rate: Option<f64>,
    /// The share of its velocity that the optimiser keeps from one step to the next
    #[arg(long, value_name = "SHARE", default_value_t = UpdateSettings::default().momentum)]
    momentum: f64,
    /// Pulls every weight towards zero [default: 0.0005, or 0.01 for adamw]
    #[arg(long, value_name = "W")]
    weight_decay: Option<f64>,
    /// Shorten gradients that are longer than this [default: no limit, or 1 for mlp and 5 with muon]
    #[arg(long, value_name = "LENGTH")]
    clip: Option<f64>,
    /// Move training images at random by up to this many pixels [default: 2, or 0 in tuning]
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
    /// Also train on quarter turns of the images, as further classes; it needs more epochs
    #[arg(long)]
    turns: bool,
    /// Blank a square of each training image, whose side is this share of the image's
    #[arg(long, value_name = "SHARE", default_value_t = Augmentation::default().cutout)]
    cutout: f32,
    /// Enlarge a random crop of each training image, which lacks up to this share of its area
    #[arg(long, value_name = "SHARE", default_value_t = Augmentation::default().resized_crop)]
    resized_crop: f32,
    /// Normalise each image's contrast, and decorrelate its pixels
    #[arg(long)]
    whiten: bool,
    #[command(flatten)]
    #[serde(skip)]
    viewing: ViewingArgs,
    /// The share of the samples that is held out for validation, and of the classes if the best epoch is kept
    #[arg(long, value_name = "SHARE", default_value_t = Training::default().validation)]
    validation: f64,
    #[command(flatten)]
    #[serde(flatten)]
    loss: LossArgs,
    #[command(flatten)]
    #[serde(flatten)]
    network: NetworkArgs,
}

#[derive(clap::Args, Serialize)]
#[command(next_help_heading = "Loss")]
struct LossArgs {
    /// Softmax heads, or a loss without heads on batches with four samples of each of their classes
    #[arg(long, value_name = "KIND", default_value = "multiverse", value_parser = PossibleValuesParser::new(Loss::VARIANTS))]
    loss: String,
    /// The weight of the orthogonality penalty
    #[arg(long, value_name = "L", default_value_t = MultiverseOptions::default().settings.lambda)]
    lambda: f64,
    /// How a head scores a class: a dot product, or a cosine with a margin [default: linear, or cosface in tuning]
    #[arg(long, value_name = "KIND", value_parser = one_of::<LogitsKind>())]
    logits: Option<LogitsKind>,
    /// Multiplies the cosines of cosface and arcface [default: 16], or of the contrastive loss [default: 10]
    #[arg(long, value_name = "S")]
    scale: Option<f64>,
    /// What a sample's own class has to win by [default: 0.1 for cosface and triplet, 0.2 radians for arcface]
    #[arg(long, value_name = "M")]
    margin: Option<f64>,
    /// The share of each label that is spread over all classes
    #[arg(long, value_name = "SHARE", default_value_t = MultiverseOptions::default().settings.smoothing)]
    smoothing: f64,
    /// Take the mean of the heads' cross entropies, and not their sum
    #[arg(long)]
    average_heads: bool,
}

impl TrainingArgs {
    pub fn with_seed(self, seed: u64) -> multiverse::Result<Training> {
        let mut keywords = Keywords::of(&self)?;
        let training = Training::from_keywords(&mut keywords)?;
        keywords.finish()?;
        Ok(Training { viewing: self.viewing.into(), seed, ..training })
    }
}
