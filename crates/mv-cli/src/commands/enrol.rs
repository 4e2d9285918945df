use std::path::PathBuf;

use anyhow::Result;

use crate::args::EmbeddedArgs;
use crate::context::Context;

/// Add known people or things to a gallery, which is made if there is none
///
/// What is there already is skipped. The gallery remembers the model and the scorer.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  multiverse enrol people.gallery people --faces
  multiverse enrol people.gallery ann1.jpg ann2.jpg --as Ann
  multiverse enrol shop.gallery products.npz --scorer scorer.safetensors")]
pub struct Enrol {
    /// The gallery's file
    gallery: PathBuf,
    /// Images with a folder for each class, or a file of labelled vectors; with --as they need no labels
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// A new gallery's scorer, from `fit` or `compare` [default: plain cosine, or that of a --model from `compare`]
    #[arg(long, value_name = "FILE")]
    scorer: Option<PathBuf>,
    /// The class of all the samples
    #[arg(long = "as", value_name = "NAME")]
    name: Option<String>,
    #[command(flatten)]
    input: EmbeddedArgs,
}

impl Enrol {
    pub fn run(self, context: &Context) -> Result<()> {
        let enrol = multiverse::Enrol { scorer: self.scorer.map(Into::into), name: self.name };
        let all = self.input.for_files(&self.data).all_data(self.data);
        context.print(&enrol.run_on_all(self.gallery, &all, &context.progress)?)
    }
}
