//! A model, and the data that it is applied to.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use mv_data::holds_images;
use mv_linalg::Embeddings;
use mv_pretrained::Backbone;
use mv_train::Model;

use super::{Context, ModelArgs};
use crate::columns::Columns;
use crate::embedder::Named;
use crate::input::InputArgs;

#[derive(clap::Args)]
pub struct EmbeddingArgs {
    /// A file from `train`, `transfer` or `compare`, a pretrained model's folder, or hf:OWNER/NAME
    pub model: PathBuf,
    /// A folder or zip of images, CIFAR-100, or for an mlp model a file of vectors
    pub data: PathBuf,
    #[command(flatten)]
    running: ModelArgs,
    #[command(flatten)]
    input: InputArgs,
}

impl EmbeddingArgs {
    pub fn open_model(&self, context: &Context) -> Result<Named> {
        if Backbone::is_named_by(&self.model) && !self.data.exists() {
            // Before any download.
            self.input.open_images(&self.data)?;
        }
        self.running.opener(context)?.open(&self.model)
    }

    pub fn refuse_to_overwrite(&self, out: &Path) -> Result<()> {
        self.input.refuse_to_overwrite(out, &[&self.model, &self.data])
    }

    /// The embeddings, and the network that was trained here if one took part. `out` must be no model that it builds on.
    pub fn embed(&self, named: Named, out: Option<&Path>, context: &Context) -> Result<(Embeddings, Option<Model>)> {
        let (file, data, is_images) = (self.model.display(), self.data.display(), holds_images(&self.data));
        match named {
            Named::Network(model) if model.settings().network.architecture.takes_vectors() && !is_images => {
                self.running.refuse_for_vectors(&self.data)?;
                let mut columns = Columns::new(&self.model, model.settings().network.channels, model.feature_names());
                let vectors = self.input.for_vectors(&self.data)?.read_with_any_labels(&self.data, context)?;
                Ok((model.embed_vectors(&columns.align(vectors, &self.data)?, &context.progress)?, Some(model)))
            }
            Named::Network(model)
                if model.settings().network.architecture.takes_vectors() && model.origin().is_none() =>
            {
                bail!("{file} takes vectors, but {data} is no table or file of arrays")
            }
            _ => {
                let embedder = self.running.apply(self.running.opener(context)?.embedder(named, &self.model)?);
                out.into_iter().try_for_each(|out| embedder.refuse_to_overwrite(out))?;
                let images = self.input.open_images(&self.data)?;
                let images = self.input.load_images(&images, &embedder.image_spec(), context)?;
                Ok((embedder.embed(&images, &context.progress)?, embedder.into_model()))
            }
        }
    }
}
