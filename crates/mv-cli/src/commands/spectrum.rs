use std::path::PathBuf;

use anyhow::{Context as _, Result};
use mv_linalg::Spectra;
use serde_json::json;

use crate::args::{Context, TableArgs};
use crate::{output, plots};

/// Show the kernel and Fisher spectra of labelled embeddings
#[derive(clap::Args)]
#[command(after_help = "Example:\n  multiverse spectrum new.npz --plots spectra")]
pub struct Spectrum {
    /// Labelled rows: a text table, .npz, .npy or .safetensors
    data: PathBuf,
    /// Also draw both spectra as SVG files in this folder
    #[arg(long, value_name = "DIR")]
    plots: Option<PathBuf>,
    #[command(flatten)]
    table: TableArgs,
}

impl Spectrum {
    pub fn run(self, context: &Context) -> Result<()> {
        let name = self.data.display().to_string();
        let spectra = Spectra::of(&self.table.read(&self.data, context)?.embeddings).context(name.clone())?;
        if let Some(folder) = &self.plots {
            plots::write_spectra(folder, &[(name, &spectra)])?;
        }
        let result =
            json!({ "kernel": spectra.kernel, "fisher": spectra.fisher, "effective_rank": spectra.effective_rank });
        context.format.print(&result, || {
            let cell = |values: &[f64], index: usize| {
                values.get(index).map_or_else(|| "-".into(), |value| format!("{value:.4e}"))
            };
            let rows = (0..spectra.kernel.len())
                .map(|i| vec![(i + 1).to_string(), cell(&spectra.kernel, i), cell(&spectra.fisher, i)]);
            let table = output::table(&["Direction", "Kernel", "Fisher"], rows);
            format!(
                "{table}\nEffective rank: {} (the directions that hold 99% of the variance)",
                spectra.effective_rank
            )
        })
    }
}
