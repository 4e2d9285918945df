use std::path::PathBuf;

use anyhow::{Context as _, Result};
use mv_data::{check_embeddings_path, write_embeddings};
use serde_json::json;

use crate::args::{Context, EmbeddingArgs, usage};
use crate::embedder::Named;
use crate::output;

/// Write the embeddings of images or vectors, with their labels and ids
#[derive(clap::Args)]
#[command(after_help = "Examples:
  multiverse embed model.safetensors new-photos --out new.npz
  multiverse embed hf:timm/resnet18.a1_in1k photos --out photos.npz")]
pub struct Embed {
    /// The file to write: .npz or .safetensors
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Keep only as many directions as held 99% of the variance in training; they are the same for all data
    #[arg(long)]
    cut_rank: bool,
    #[command(flatten)]
    embedding: EmbeddingArgs,
}

impl Embed {
    pub fn run(self, context: &Context) -> Result<()> {
        check_embeddings_path(&self.out).map_err(usage)?;
        let named = self.embedding.open_model(context)?;
        let cut = if let Named::Network(model) = &named { model.rank_cut().cloned() } else { None };
        let lacks_cut = || format!("{} does not record its rank; leave out --cut-rank", self.embedding.model.display());
        let cut = self.cut_rank.then(|| cut.with_context(lacks_cut)).transpose()?;
        self.embedding.refuse_to_overwrite(&self.out)?;
        output::prepare_file(&self.out)?;
        let (mut embeddings, _) = self.embedding.embed(named, Some(&self.out), context)?;
        if let Some(cut) = cut {
            embeddings = cut.apply(&embeddings)?;
        }
        write_embeddings(&self.out, &embeddings)?;

        let (rows, dimensions) = (embeddings.rows(), embeddings.dimensions());
        context.format.print(&json!({ "rows": rows, "dimensions": dimensions }), || {
            format!("Wrote {rows} embeddings of {dimensions} dimensions to {}", self.out.display())
        })
    }
}
