use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use crate::context::Context;

/// Write generated handwriting to try the other commands on, as folders of images and as tables
#[derive(clap::Args)]
#[command(after_help = "Example:\n  multiverse sample-data --out sample")]
pub struct SampleData {
    /// The folder to create
    #[arg(long, value_name = "DIR", default_value = "sample")]
    out: PathBuf,
}

impl SampleData {
    pub fn run(self, context: &Context) -> Result<()> {
        multiverse::write_sample_data(&self.out, context.seed)?;
        let folder = self.out.display().to_string();
        context.print_either(&json!({ "folder": folder }), format_args!("Wrote images, pairs and tables to {folder}"))
    }
}
