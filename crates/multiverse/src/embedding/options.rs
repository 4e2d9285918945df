//! How a model is run on images.

use std::path::{Path, PathBuf};

use mv_core::{Crop, Framing, Levels, OnnxOptions};
use mv_train::Precision;

use crate::{Conflict, Data, Device, FaceModels, FaceOptions, Result};

/// How a model is run on images.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ModelOptions {
    /// The part of each image to use; by default as in training.
    pub crop: Option<Crop>,
    /// Find and align a face in each photo; by default if the model remembers that.
    pub faces: Option<FaceOptions>,
    /// Look for no faces, whatever else says so: for faces that are aligned already.
    pub no_faces: bool,
    /// What finds and embeds faces if nothing else is named.
    pub face_models: FaceModels,
    /// What an ONNX model does not say about itself.
    pub onnx: OnnxOptions,
    /// How a pretrained model gets a square; by default as a file remembers, or else [`Framing::Auto`].
    pub framing: Option<Framing>,
    /// Which values of a 16-bit image become black and white; by default as in training.
    pub levels: Option<Levels>,
    /// Embed each image as the mean of itself and its mirror image, even if training did not.
    pub mirror: bool,
    /// Where the model that an adapter or a scorer builds on is now, if it has moved.
    pub backbone: Option<PathBuf>,
    /// Where the network runs.
    pub device: Device,
    /// How much the device may round.
    pub precision: Precision,
    /// Only warn if embeddings are known to be from another model than a scorer, an adapter or other data are for.
    pub allow_other_model: bool,
}

impl ModelOptions {
    /// Options that find the central face of each photo, with the default detector.
    pub fn for_faces() -> Self {
        Self { faces: Some(FaceOptions::default()), ..Self::default() }
    }

    /// The recogniser, if faces are asked for. It serves where no model is named.
    pub fn default_model(&self) -> Option<&Path> {
        self.faces.as_ref().map(|_| Path::new(&self.face_models.recogniser.source))
    }

    /// A setting that is given, and that only images have use for.
    pub(crate) fn image_setting(&self) -> Option<&'static str> {
        let settings = [
            ("mirror", self.mirror),
            ("crop", self.crop.is_some()),
            ("faces", self.faces.is_some()),
            ("no_faces", self.no_faces),
            ("framing", self.framing.is_some()),
            ("levels", self.levels.is_some()),
            ("backbone", self.backbone.is_some()),
        ];
        settings.into_iter().find_map(|(name, is_given)| is_given.then_some(name)).or(self.onnx.given())
    }

    pub(crate) fn refuse_for_vectors(&self, data: &Data) -> Result<()> {
        self.image_setting().map_or(Ok(()), |setting| Err(Conflict::ForImages { data: data.to_string() }.of(setting)))
    }
}
