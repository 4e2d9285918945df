use std::path::PathBuf;

use anyhow::Result;
use mv_data::{Crop, ImageSource, check_embeddings_path, write_embeddings};
use mv_train::Model;
use serde_json::json;

use crate::args::{Context, DeviceArg, usage};
use crate::output;

/// Write the embeddings of images, with their labels and ids
#[derive(clap::Args)]
#[command(after_help = "Example:\n  multiverse embed model.safetensors new-photos --out new.npz")]
pub struct Embed {
    /// A model from `train` or `transfer`
    model: PathBuf,
    /// A folder or zip of images, or CIFAR-100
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
}

impl Embed {
    pub fn run(self, context: &Context) -> Result<()> {
        check_embeddings_path(&self.out).map_err(usage)?;
        let model = Model::open(&self.model, &self.device.open()?)?;
        let source = ImageSource::open(&self.data)?;
        output::refuse_to_overwrite(&self.out, &[&self.model, &self.data])?;
        output::prepare_file(&self.out)?;
        let (mut spec, mirror) = (model.image_spec(), self.mirror || model.settings().mirror);
        spec.crop = self.crop.unwrap_or(spec.crop);
        let embeddings = model.with_mirror(mirror).embed(&source.load(&spec, &context.progress)?, &context.progress)?;
        write_embeddings(&self.out, &embeddings)?;

        let (rows, dimensions) = (embeddings.rows(), embeddings.dimensions());
        context.format.print(&json!({ "rows": rows, "dimensions": dimensions }), || {
            format!("Wrote {rows} embeddings of {dimensions} dimensions to {}", self.out.display())
        })
    }
}
