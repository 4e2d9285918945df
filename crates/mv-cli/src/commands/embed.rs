use std::path::PathBuf;

use anyhow::{Result, bail};
use mv_data::{Crop, check_embeddings_path, holds_images, write_embeddings};
use mv_linalg::Embeddings;
use mv_train::Model;
use serde_json::json;

use crate::args::{Context, DeviceArg, usage};
use crate::columns::Columns;
use crate::input::InputArgs;
use crate::output;

/// Write the embeddings of images or vectors, with their labels and ids
#[derive(clap::Args)]
#[command(after_help = "Example:\n  multiverse embed model.safetensors new-photos --out new.npz")]
pub struct Embed {
    /// A model from `train` or `transfer`
    model: PathBuf,
    /// A folder or zip of images, CIFAR-100, or for an mlp model a file of vectors
    data: PathBuf,
    /// The file to write: .npz or .safetensors
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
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

impl Embed {
    pub fn run(self, context: &Context) -> Result<()> {
        check_embeddings_path(&self.out).map_err(usage)?;
        let model = Model::open(&self.model, &self.device.open()?)?;
        self.input.refuse_to_overwrite(&self.out, &[&self.model, &self.data])?;
        output::prepare_file(&self.out)?;
        let (model_file, data) = (self.model.display(), self.data.display());
        let embeddings = match (model.settings().network.architecture.takes_vectors(), holds_images(&self.data)) {
            (true, false) => self.embed_vectors(&model, context)?,
            (true, true) => bail!("{model_file} takes vectors, but {data} is no table or file of arrays"),
            (false, _) => self.embed_images(model, context)?,
        };
        write_embeddings(&self.out, &embeddings)?;

        let (rows, dimensions) = (embeddings.rows(), embeddings.dimensions());
        context.format.print(&json!({ "rows": rows, "dimensions": dimensions }), || {
            format!("Wrote {rows} embeddings of {dimensions} dimensions to {}", self.out.display())
        })
    }

    fn embed_images(&self, model: Model, context: &Context) -> Result<Embeddings> {
        let (mut spec, mirror) = (model.image_spec(), self.mirror || model.settings().mirror);
        spec.crop = self.crop.unwrap_or(spec.crop);
        let images = self.input.load_images(&self.input.open_images(&self.data)?, &spec, context)?;
        Ok(model.with_mirror(mirror).embed(images, &context.progress)?)
    }

    fn embed_vectors(&self, model: &Model, context: &Context) -> Result<Embeddings> {
        if self.mirror || self.crop.is_some() {
            return Err(usage(format!(
                "--mirror and --crop apply to images, but {} takes vectors",
                self.model.display()
            )));
        }
        let mut columns = Columns::new(&self.model, model.settings().network.channels, model.feature_names());
        let vectors = columns
            .align(self.input.for_vectors(&self.data)?.read_with_any_labels(&self.data, context)?, &self.data)?;
        Ok(model.embed_vectors(&vectors, &context.progress)?)
    }
}
