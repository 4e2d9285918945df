//! How a model is run on images.

use std::path::{Path, PathBuf};

use anyhow::Result;
use mv_data::Crop;

use super::{Context, DeviceArg, usage};
use crate::embedder::{Embedder, Opener};

#[derive(clap::Args)]
pub struct ModelArgs {
    /// The part of each image to use [default: as in training]
    #[arg(long, value_name = "none|face|LEFT,TOP,WIDTH,HEIGHT")]
    crop: Option<Crop>,
    /// Embed each image as the mean of itself and its mirror image [default: as in training]
    #[arg(long)]
    mirror: bool,
    /// Where the model that an adapter or a scorer builds on is now, if it has moved
    #[arg(long, value_name = "MODEL")]
    backbone: Option<PathBuf>,
    /// Where the network runs
    #[arg(long, value_name = "D", value_enum, default_value_t)]
    device: DeviceArg,
}

impl ModelArgs {
    pub fn opener<'a>(&'a self, context: &'a Context) -> Result<Opener<'a>> {
        Ok(Opener { device: self.device.open()?, moved: self.backbone.as_deref(), progress: &context.progress })
    }

    pub fn has_backbone(&self) -> bool {
        self.backbone.is_some()
    }

    pub fn apply(&self, embedder: Embedder) -> Embedder {
        embedder.viewing(self.crop, self.mirror)
    }

    pub fn refuse_for_vectors(&self, data: &Path) -> Result<()> {
        if self.mirror || self.crop.is_some() || self.has_backbone() {
            return Err(usage(format!(
                "--mirror, --crop and --backbone apply to images, but {} holds vectors",
                data.display()
            )));
        }
        Ok(())
    }
}
