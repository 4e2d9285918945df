//! How to train.

use mv_core::{Crop, Framing, Levels, OnnxOptions};
use mv_train::{Optimiser, TrainSettings};

use super::choices::{Keep, LogitsKind, LossKind, Tune};
use super::network::{IMAGE_NETWORK, NetworkOptions};
use crate::FaceOptions;

/// How to train, but for the number of heads. `None` leaves the choice to the network and the data.
#[derive(Clone, Debug, PartialEq)]
pub struct Training {
    /// What is trained, and where.
    pub network: NetworkOptions,
    /// How much of a pretrained model learns: a ResNet's last stage, or a transformer's last two blocks. An ONNX model gets
    /// an adapter, and so does any other if the network's shape is given.
    pub tune: Option<Tune>,
    /// In tuning, batch normalisation follows the batches, and does not keep to the statistics that it came with.
    pub update_norm: bool,
    /// The best for a pretrained model, and outside a transfer for vectors; otherwise the last.
    pub keep: Option<Keep>,
    /// Passes over the training set: 20, or 3 in tuning; up to ten times as many for a small set.
    pub epochs: Option<usize>,
    /// How gradients move the weights: SGD, or in tuning AdamW.
    pub optimiser: Option<Optimiser>,
    /// The peak learning rate, by default [what suits the optimiser](TrainSettings::with_optimiser).
    pub learning_rate: Option<f64>,
    /// That of the heads, in tuning: 0.003 with AdamW.
    pub head_learning_rate: Option<f64>,
    /// Pulls every weight towards zero: 0.0005, or 0.01 with AdamW.
    pub weight_decay: Option<f64>,
    /// Shorten gradients that are longer than this: no limit, or 1 for `mlp` and 5 with Muon.
    pub clip: Option<f64>,
    /// The share of the samples that is held out for validation, and of the classes if the best epoch is kept.
    pub validation: f64,
    /// What is minimised.
    pub loss: LossKind,
    /// The weight of the orthogonality penalty.
    pub lambda: f64,
    /// How a head scores a class: linearly, or in tuning by CosFace.
    pub logits: Option<LogitsKind>,
    /// Multiplies the cosines of CosFace and ArcFace, 16, or of the contrastive loss, 10.
    pub scale: Option<f64>,
    /// What a sample's own class has to win by: 0.1 for CosFace and triplets, 0.2 radians for ArcFace.
    pub margin: Option<f64>,
    /// The share of each label that is spread over all classes.
    pub smoothing: f64,
    /// Move training images at random by up to this many pixels: 2, or in tuning 0.
    pub shift: Option<usize>,
    /// Mirror half of the training images.
    pub flip: bool,
    /// Change contrast and brightness at random by up to this much, from 0 to 1.
    pub lighting: f32,
    /// Stretch, shear and turn training images at random by up to this much, from 0 to 0.5.
    pub distortion: f32,
    /// Also train on quarter turns of the images, as further classes.
    pub turns: bool,
    /// Blank a square of each training image, whose side is this share of the image's.
    pub cutout: f32,
    /// Enlarge a random crop of each training image, which lacks up to this share of its area.
    pub resized_crop: f32,
    /// Normalise each image's contrast, and decorrelate its pixels.
    pub whiten: bool,
    /// The part of each image to use: all of it, or for `scratch` the face.
    pub crop: Option<Crop>,
    /// Train on an aligned face from each photo. The model remembers that.
    pub faces: Option<FaceOptions>,
    /// What an ONNX model does not say about itself.
    pub onnx: OnnxOptions,
    /// How a pretrained model gets a square: [`Framing::Auto`].
    pub framing: Option<Framing>,
    /// Which values of a 16-bit image become black and white: its whole range.
    pub levels: Option<Levels>,
    /// Embed each image as the mean of itself and its mirror image.
    pub mirror: bool,
    /// Fixes everything random.
    pub seed: u64,
}

impl Default for Training {
    fn default() -> Self {
        let TrainSettings { validation, loss, augmentation, seed, .. } = TrainSettings::new(IMAGE_NETWORK);
        Self {
            network: NetworkOptions::default(),
            epochs: None,
            tune: None,
            update_norm: false,
            keep: None,
            optimiser: None,
            head_learning_rate: None,
            loss: LossKind::default(),
            resized_crop: augmentation.resized_crop,
            learning_rate: None,
            weight_decay: None,
            clip: None,
            validation,
            lambda: loss.lambda,
            logits: None,
            scale: None,
            margin: None,
            smoothing: loss.smoothing,
            shift: None,
            flip: augmentation.flip,
            lighting: augmentation.lighting,
            distortion: augmentation.distortion,
            turns: augmentation.turns,
            cutout: augmentation.cutout,
            whiten: false,
            crop: None,
            faces: None,
            onnx: OnnxOptions::default(),
            framing: None,
            levels: None,
            mirror: false,
            seed,
        }
    }
}
