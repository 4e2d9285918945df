//! How to train, and how that becomes settings once the data are known.

use mv_core::{Crop, Framing, Levels, Observer, OnnxOptions};
use mv_loss::{Logits, Orthogonality};
use mv_models::Architecture;
use mv_train::{Backend, Covariance, Optimiser, TrainSettings};

use super::network::{IMAGE_NETWORK, NetworkChoice, NetworkOptions};
use crate::data::{Listed, Loading, Source};
use crate::faces::without_fixed_crop;
use crate::{Conflict, Data, Embedder, Error, FaceModels, FaceOptions, ModelOptions, Result};

const MUON_RATE: f64 = 0.04;
/// That rate is too high for the layers that stay with SGD, unless their steps are bounded.
const MUON_CLIP: f64 = 5.0;
const SCALE: f64 = 16.0;
const COSINE_MARGIN: f64 = 0.1;
const ANGLE_MARGIN: f64 = 0.2;

/// How a head scores a class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LogitsKind {
    /// A dot product.
    #[default]
    Linear,
    /// A cosine, less a margin.
    Cosface,
    /// The cosine of an angle with a margin added.
    Arcface,
}

/// How to train, but for the number of heads. `None` leaves the choice to the network and the data.
#[derive(Clone, Debug, PartialEq)]
pub struct Training {
    /// What is trained, and where.
    pub network: NetworkOptions,
    /// Passes over the training set: 20, or up to 200 for a small set.
    pub epochs: Option<usize>,
    /// How gradients move the weights.
    pub optimiser: Optimiser,
    /// The peak learning rate: 0.04 for Muon, or else 0.1 with batch normalisation and 0.005 without.
    pub learning_rate: Option<f64>,
    /// Pulls every weight towards zero.
    pub weight_decay: f64,
    /// Shorten gradients that are longer than this: no limit, or 1 for `mlp` and 5 with Muon.
    pub clip: Option<f64>,
    /// The share of the samples that is held out for validation.
    pub validation: f64,
    /// The weight of the orthogonality penalty.
    pub lambda: f64,
    /// How a head scores a class.
    pub logits: LogitsKind,
    /// Multiplies the cosines of CosFace and ArcFace: 16.
    pub scale: Option<f64>,
    /// What a sample's own class has to win by: 0.1 for CosFace, 0.2 radians for ArcFace.
    pub margin: Option<f64>,
    /// The share of each label that is spread over all classes.
    pub smoothing: f64,
    /// Move training images at random by up to this many pixels: 2.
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

impl LogitsKind {
    /// Every kind.
    pub const ALL: [Self; 3] = [Self::Linear, Self::Cosface, Self::Arcface];

    /// `linear`, `cosface` or `arcface`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Linear => "linear",
            Self::Cosface => "cosface",
            Self::Arcface => "arcface",
        }
    }
}

impl Default for Training {
    fn default() -> Self {
        let TrainSettings { weight_decay, validation, loss, augmentation, seed, .. } =
            TrainSettings::new(IMAGE_NETWORK);
        Self {
            network: NetworkOptions::default(),
            epochs: None,
            optimiser: Optimiser::default(),
            learning_rate: None,
            weight_decay,
            clip: None,
            validation,
            lambda: loss.lambda,
            logits: LogitsKind::default(),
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

impl Training {
    /// Checked settings for this kind of data. [`Self::adapt`] completes them once it has been listed.
    pub(crate) fn settings(&self, data: &Data, heads: usize) -> Result<TrainSettings> {
        let default = if data.holds_images() { IMAGE_NETWORK } else { Architecture::Mlp };
        let mut settings = self.network.settings(default, heads, self.seed);
        self.check_input(settings.network.architecture, data)?;
        if self.network.covariance != Covariance::default() && self.network.orthogonality != Orthogonality::Within {
            return Err(Conflict::ForWithin.of("covariance"));
        }
        settings.epochs = self.epochs.unwrap_or(settings.epochs);
        settings.optimiser = self.optimiser;
        let rate = if self.optimiser == Optimiser::Muon { MUON_RATE } else { settings.learning_rate };
        settings.learning_rate = self.learning_rate.unwrap_or(rate);
        (settings.weight_decay, settings.validation) = (self.weight_decay, self.validation);
        settings.clip = self.clip.or(settings.clip).or((self.optimiser == Optimiser::Muon).then_some(MUON_CLIP));
        (settings.loss.lambda, settings.loss.smoothing, settings.loss.logits) =
            (self.lambda, self.smoothing, self.logits()?);
        let augmentation = &mut settings.augmentation;
        augmentation.shift = self.shift.unwrap_or(augmentation.shift);
        (augmentation.flip, augmentation.turns) = (self.flip, self.turns);
        (augmentation.lighting, augmentation.distortion) = (self.lighting, self.distortion);
        (augmentation.cutout, settings.whiten) = (self.cutout, self.whiten);
        if !self.is_adapter() {
            (settings.crop, settings.mirror) = (self.crop.unwrap_or(settings.crop), self.mirror);
            settings.levels = self.levels;
            if self.faces.is_some() {
                settings.crop = without_fixed_crop(settings.crop, self.crop)?;
            }
            self.onnx.given().map_or(Ok(()), |setting| Err(Conflict::ForOnnx.of(setting)))?;
            self.framing.map_or(Ok(()), |_| Err(Conflict::ForPretrained.of("framing")))?;
        }
        settings.check().map_err(Error::range)?;
        Ok(settings)
    }

    /// The pretrained model that embeds the images for an adapter, if there is one.
    pub(crate) fn open_backbone(&self, observer: &dyn Observer) -> Result<Option<Embedder>> {
        let Self { crop, faces, onnx, framing, levels, mirror, .. } = self.clone();
        let options = ModelOptions { crop, faces, onnx, framing, levels, mirror, ..ModelOptions::default() };
        let opener = self.network.backbone_opener(&options, observer)?;
        opener.map(|(opener, source)| opener.embedder_like(source, None)).transpose()
    }

    /// Fits the network's input to the data, and to its size whatever was left open. Returns how to load images.
    pub(crate) fn adapt(
        &self,
        settings: &mut TrainSettings,
        source: &Source,
        backbone: Option<&Embedder>,
        backend: &Backend,
        observer: &dyn Observer,
    ) -> Result<Loading> {
        let network = &mut settings.network;
        match (&source.listed, backbone) {
            (_, Some(backbone)) => network.channels = backbone.model().dimensions(),
            (Listed::Images(images), _) if network.channels > 1 && images.is_grey() => network.channels = 1,
            (Listed::Images(_), _) => {}
            (Listed::Vectors(samples), _) => network.channels = samples.vectors().map_or(0, |rows| rows.dimensions()),
        }
        let rows = source.labels.len();
        settings.batch = self.network.batch.unwrap_or(settings.batch_for(rows));
        self.network.fit_batch(settings, (rows, source.labels.class_count()), backend, observer)?;
        settings.epochs = self.epochs.unwrap_or(settings.epochs_for(rows));
        if let Some(backbone) = backbone {
            return Ok(backbone.loading());
        }
        let faces = self.faces.as_ref().map(|faces| faces.open(None, &FaceModels::default(), observer)).transpose()?;
        settings.faces = faces.as_ref().map(|faces| faces.settings.clone());
        Ok(Loading { spec: settings.image_spec(), faces })
    }

    fn is_adapter(&self) -> bool {
        matches!(self.network.model, Some(NetworkChoice::Pretrained(_)))
    }

    fn check_input(&self, network: Architecture, data: &Data) -> Result<()> {
        let (is_images, data) = (data.holds_images(), data.to_string());
        Err(match (is_images, self.image_setting()) {
            (false, _) if self.is_adapter() => Conflict::BackboneForVectors { data }.of("model"),
            (true, Some(setting)) if self.is_adapter() => Conflict::NotForBackbone.of(setting),
            (true, _) if network.takes_vectors() && !self.is_adapter() => {
                Conflict::NetworkForVectors { network, data }.of("model")
            }
            (false, _) if !network.takes_vectors() => Conflict::NetworkForImages { network, data }.of("model"),
            (false, Some(setting)) => Conflict::ForImages { data }.of(setting),
            _ => return Ok(()),
        })
    }

    /// A setting that is given and has no meaning for vectors, or for images that a backbone turns into them.
    fn image_setting(&self) -> Option<&'static str> {
        let settings = [
            ("size", self.network.size.is_some()),
            ("shift", self.shift.is_some()),
            ("flip", self.flip),
            ("lighting", self.lighting != 0.0),
            ("distortion", self.distortion != 0.0),
            ("turns", self.turns),
            ("cutout", self.cutout != 0.0),
            ("whiten", self.whiten),
            ("crop", self.crop.is_some() && !self.is_adapter()),
            ("faces", self.faces.is_some() && !self.is_adapter()),
            ("levels", self.levels.is_some() && !self.is_adapter()),
            ("mirror", self.mirror && !self.is_adapter()),
        ];
        settings.into_iter().find_map(|(name, is_given)| is_given.then_some(name))
    }

    fn logits(&self) -> Result<Logits> {
        let scale = self.scale.unwrap_or(SCALE);
        Ok(match self.logits {
            LogitsKind::Linear if self.scale.is_some() => return Err(Conflict::ForMargins.of("scale")),
            LogitsKind::Linear if self.margin.is_some() => return Err(Conflict::ForMargins.of("margin")),
            LogitsKind::Linear => Logits::Linear,
            LogitsKind::Cosface => Logits::CosFace { scale, margin: self.margin.unwrap_or(COSINE_MARGIN) },
            LogitsKind::Arcface => Logits::ArcFace { scale, margin: self.margin.unwrap_or(ANGLE_MARGIN) },
        })
    }
}
