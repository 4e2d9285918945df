use std::path::PathBuf;

use anyhow::Result;
use multiverse::Transfer;

use super::transfer::print_results;
use crate::context::Context;

/// Compare one head with five on generated handwriting, with no files or network
#[derive(clap::Args)]
#[command(after_help = "Example:\n  multiverse demo --out demo")]
pub struct Demo {
    /// The folder for results, models and plots
    #[arg(long, value_name = "DIR", default_value = "multiverse-demo")]
    out: PathBuf,
}

impl Demo {
    pub fn run(self, context: &Context) -> Result<()> {
        let outcome =
            Transfer::demo(context.output(self.out.clone()), context.seed, context.command(), &context.progress);
        print_results(outcome, &self.out, context)
    }
}
