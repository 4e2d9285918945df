use std::path::PathBuf;

use anyhow::Result;
use multiverse::evaluate::Identification;

use crate::args::EmbeddedArgs;
use crate::context::Context;

/// How many enrolled people a gallery finds, and how many strangers it names
#[derive(clap::Args)]
#[command(after_help = "Example:\n  multiverse eval identify people.gallery visitors --false-matches 0.05")]
pub struct Identify {
    /// A gallery from `enrol`
    gallery: PathBuf,
    /// Labelled images or vectors; a class that the gallery lacks is a stranger
    data: PathBuf,
    /// The share of strangers who may be given a name
    #[arg(long, value_name = "F", default_value_t = Identification::default().false_matches)]
    false_matches: f64,
    #[command(flatten)]
    input: EmbeddedArgs,
}

impl Identify {
    pub fn run(self, context: &Context) -> Result<()> {
        let data = self.input.for_files([&self.data]).data(self.data);
        context.print(&Identification { false_matches: self.false_matches }.run(
            self.gallery,
            data,
            &context.progress,
        )?)
    }
}
