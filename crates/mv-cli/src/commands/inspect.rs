use std::path::PathBuf;

use anyhow::Result;

use crate::args::InputArgs;
use crate::context::Context;

/// Show what a data or model file holds, and how it was read
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  multiverse inspect export.csv\n  multiverse inspect model.safetensors")]
pub struct Inspect {
    /// Images, vectors, a network, a scorer, a checkpoint, or a pretrained model
    file: PathBuf,
    #[command(flatten)]
    input: InputArgs,
}

impl Inspect {
    pub fn run(self, context: &Context) -> Result<()> {
        context.print(&multiverse::inspect(self.input.data(self.file), &context.progress)?)
    }
}
