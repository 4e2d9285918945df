use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use multiverse::Identity;
use multiverse::mv_report::text::{figure, table};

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
        let found = identify.run_on_all(self.gallery, &all, &context.progress)?;
        let header = ["Query", "Answer", "Candidates", "Left, top, width, height"];
        let columns = if self.all_faces { 4 } else { 3 };
        let rows = table(&header[..columns], found.queries.iter().map(|query| cells(query)[..columns].into()));
        let rule = found.threshold.map(|least| format!("\nA name needs a score above {}.", figure(least)));
        context.print_either(&found, rows + &rule.unwrap_or_default())
    }
}

fn cells(Identity { query, label, candidates, bounds, .. }: &Identity) -> [String; 4] {
    let candidates = Vec::from_iter(candidates.iter().map(|it| format!("{} {}", it.label, figure(it.score))));
    let bounds = bounds.map(|bounds| bounds.map(|length| length.to_string()).join(", "));
    [query.clone(), label.clone().unwrap_or("(unknown)".into()), candidates.join(", "), bounds.unwrap_or_default()]
}
