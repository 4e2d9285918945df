//! A model, and the data that it is applied to.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use mv_data::{Crop, holds_images};
use mv_linalg::Embeddings;
use mv_train::Model;

use super::{Context, DeviceArg, usage};
use crate::columns::Columns;
use crate::input::InputArgs;

#[derive(clap::Args)]
pub struct EmbeddingArgs {
    /// A model from `train` or `transfer`
    pub model: PathBuf,
    /// A folder or zip of images, CIFAR-100, or for an mlp model a file of vectors
    pub data: PathBuf,
    /// The part of each image to use [default: as in training]
    #[arg(long, value_name = "none|face|LEFT,TOP,WIDTH,HEIGHT")]
    crop: Option<Crop>,
    /// Embed each image as the mean of itself and its mirror image [default: as in training]
    #[arg(long)]
    mirror: bool,
    /// Where the network runs
    #[arg(long, value_name = "D", value_enum, default_value_t)]
    device: DeviceArg,
    #[command(flatten)]
    input: InputArgs,
}

impl EmbeddingArgs {
    pub fn open_model(&self) -> Result<Model> {
        let model = Model::open(&self.model, &self.device.open()?)?;
        if model.settings().network.architecture.takes_vectors() && (self.mirror || self.crop.is_some()) {
            return Err(usage(format!(
                "--mirror and --crop apply to images, but {} takes vectors",
                self.model.display()
            )));
        }
        Ok(if self.mirror { model.with_mirror(true) } else { model })
    }

    pub fn refuse_to_overwrite(&self, out: &Path) -> Result<()> {
        self.input.refuse_to_overwrite(out, &[&self.model, &self.data])
    }

    pub fn embed(&self, model: &Model, context: &Context) -> Result<Embeddings> {
        if !model.settings().network.architecture.takes_vectors() {
            let mut spec = model.image_spec();
            spec.crop = self.crop.unwrap_or(spec.crop);
            let images = self.input.load_images(&self.input.open_images(&self.data)?, &spec, context)?;
            return Ok(model.embed(images, &context.progress)?);
        }
        if holds_images(&self.data) {
            bail!("{} takes vectors, but {} is no table or file of arrays", self.model.display(), self.data.display());
        }
        let mut columns = Columns::new(&self.model, model.settings().network.channels, model.feature_names());
        let vectors = self.input.for_vectors(&self.data)?.read_with_any_labels(&self.data, context)?;
        Ok(model.embed_vectors(&columns.align(vectors, &self.data)?, &context.progress)?)
    }
}
