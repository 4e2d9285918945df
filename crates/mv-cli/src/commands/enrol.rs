use std::path::PathBuf;

use anyhow::Result;

use crate::args::{AllFacesArg, EmbeddedArgs};
use crate::context::Context;

/// Add known people or things to a gallery, which is made if there is none
///
/// What is there already is skipped. The gallery remembers the model and the scorer.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  multiverse enrol people.gallery people --faces
  multiverse enrol people.gallery ann1.jpg ann2.jpg --as Ann
  multiverse enrol people.gallery 'party.jpg#2' --as Bob
  multiverse enrol people.gallery --strangers visitors
  multiverse enrol shop.gallery products.npz --scorer scorer.safetensors")]
pub struct Enrol {
    /// The gallery's file, or its postgres:// address
    gallery: PathBuf,
    /// Images with a folder for each class, or a file of labelled vectors; with --as they need no labels
    data: Vec<PathBuf>,
    /// A new gallery's scorer: a file from `fit` or `compare`, or cosine [default: that of a --model from `compare`,
    /// else the gallery chooses for itself]
    #[arg(long, value_name = "FILE|cosine")]
    scorer: Option<PathBuf>,
    /// The class of all the samples
    #[arg(long = "as", value_name = "NAME")]
    name: Option<String>,
    /// Samples that are known not to be enrolled, which the gallery keeps and sets its threshold by; may be repeated
    #[arg(long, value_name = "DATA")]
    strangers: Vec<PathBuf>,
    #[command(flatten)]
    faces: AllFacesArg,
    #[command(flatten)]
    input: EmbeddedArgs,
}

impl Enrol {
    pub fn run(self, context: &Context) -> Result<()> {
        let reader = self.input.for_files(self.data.iter().chain(&self.strangers)).with(self.faces);
        let known = self.data.len();
        let mut all = reader.all_data([self.data, self.strangers].concat());
        let strangers = all.split_off(known);
        let enrol = multiverse::Enrol {
            scorer: self.scorer.map(Into::into),
            model: reader.model(),
            name: self.name,
            strangers,
        };
        context.print(&enrol.run_on_all(self.gallery, &all, &context.progress)?)
    }
}
