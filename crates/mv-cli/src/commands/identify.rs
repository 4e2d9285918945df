use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;

use crate::args::EmbeddedArgs;
use crate::context::Context;

/// Say who or what each query is, or that it is unknown
#[derive(clap::Args)]
#[command(after_help = "Examples:
  multiverse identify people.gallery new.jpg
  multiverse identify people.gallery party.jpg --all-faces --false-matches 0.05")]
pub struct Identify {
    /// A gallery from `enrol`
    gallery: PathBuf,
    /// Images or vectors, which need no labels
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// The share of strangers who may be given a name
    #[arg(long, value_name = "F", default_value_t = multiverse::Identify::default().false_matches)]
    false_matches: f64,
    /// The best classes to list for each query
    #[arg(short, value_name = "K", default_value = "3")]
    k: NonZeroUsize,
    /// Answer for every face of a photo, with its box
    #[arg(long, help_heading = "Faces", conflicts_with = "which_face")]
    all_faces: bool,
    #[command(flatten)]
    input: EmbeddedArgs,
}

impl Identify {
    pub fn run(self, context: &Context) -> Result<()> {
        let identify =
            multiverse::Identify { false_matches: self.false_matches, k: self.k.get(), all_faces: self.all_faces };
        let all = self.input.for_files(&self.data).all_data(self.data);
        context.print(&identify.run_on_all(self.gallery, &all, &context.progress)?)
    }
}
