use std::path::PathBuf;

use anyhow::Result;
use multiverse::evaluate;

use crate::args::TableArgs;
use crate::context::Context;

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
        let spectrum = evaluate::Spectrum { plots: self.plots.map(|folder| context.output(folder)) };
        context.print(&spectrum.run(self.table.data(self.data), &context.progress)?)
    }
}
