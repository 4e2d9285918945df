use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use crate::context::Context;

/// Draw balls, bisectors and Voronoi diagrams in the flat, elliptic and hyperbolic geometries
#[derive(clap::Args)]
#[command(after_help = "Example:\n  multiverse draw --out figures")]
pub struct Draw {
    /// The folder for the SVG files
    #[arg(long, value_name = "DIR", default_value = "multiverse-geometry")]
    out: PathBuf,
}

impl Draw {
    pub fn run(self, context: &Context) -> Result<()> {
        let files = multiverse::draw_geometries(context.output(self.out))?;
        let files = Vec::from_iter(files.iter().map(|file| file.display().to_string()));
        context.print_either(&json!({ "files": files }), files.join("\n"))
    }
}
