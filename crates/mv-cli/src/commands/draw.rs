use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use crate::args::Context;
use crate::plots;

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
        let files: Vec<_> = plots::write_geometry(&self.out)?.iter().map(|file| file.display().to_string()).collect();
        context.format.print(&json!({ "files": files }), || files.join("\n"))
    }
}
