use std::path::PathBuf;

use anyhow::{Context as _, Result};
use mv_linalg::Spectra;
use serde_json::json;

use crate::args::{Context, EmbeddingArgs};
use crate::output::{self, rate};
use crate::{figures, plots};

/// Fisher ratios that are shown to people.
const LEADING: usize = 5;

/// Show whether a model's heads are orthogonal and agree, and how many directions its embedding uses
#[derive(clap::Args)]
#[command(after_help = "Example:\n  multiverse diagnose model.safetensors new-photos --plots spectra")]
pub struct Diagnose {
    #[command(flatten)]
    embedding: EmbeddingArgs,
    /// Also draw the kernel and Fisher spectra as SVG files in this folder
    #[arg(long, value_name = "DIR")]
    plots: Option<PathBuf>,
}

impl Diagnose {
    pub fn run(self, context: &Context) -> Result<()> {
        let (embeddings, model) = self.embedding.embed(self.embedding.open_model(context)?, None, context)?;
        let name = self.embedding.data.display().to_string();
        let spectra = Spectra::of(&embeddings).context(name.clone())?;
        // A pretrained backbone has no heads.
        let count = model.as_ref().map_or(0, |model| model.heads().count());
        let heads = model.map(|model| model.diagnose(&embeddings)).transpose()?;
        let (max_head_cosine, disagreement) =
            heads.map_or((None, None), |it| (it.max_head_cosine, it.head_disagreement));
        let fisher_sum = figures::fisher_sum(&spectra);
        if fisher_sum.is_none() {
            context
                .progress
                .warn("no class varies in some directions, so the largest Fisher ratios mean nothing; give more rows");
        }
        if let Some(folder) = &self.plots {
            plots::write_spectra(folder, &[(name, &spectra)])?;
        }
        let result = json!({
            "heads": count,
            "max_head_cosine": max_head_cosine,
            "head_disagreement": disagreement,
            "effective_rank": spectra.effective_rank,
            "kernel": spectra.kernel,
            "fisher": spectra.fisher,
        });
        context.format.print(&result, || {
            let leading = Vec::from_iter(spectra.fisher.iter().take(LEADING).map(|&ratio| rate(ratio)));
            output::facts(&[
                ("Heads", count.to_string()),
                ("Largest head cosine", rate(max_head_cosine)),
                ("Disagreement of the heads", rate(disagreement)),
                ("Effective rank", format!("{} of {}", spectra.effective_rank, embeddings.dimensions())),
                ("Largest Fisher ratios", leading.join(", ")),
                ("Sum of the Fisher ratios", rate(fisher_sum)),
            ])
        })
    }
}
