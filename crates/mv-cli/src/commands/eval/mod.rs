//! One protocol per file.

mod identify;
mod knn;
mod retrieval;
mod scores;
mod verify;

use anyhow::Result;

use crate::context::Context;

/// Measure how good a scorer is
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  multiverse eval knn wine.csv --fit lmnn")]
pub enum Eval {
    Verify(Box<verify::Verify>),
    Scores(scores::Scores),
    Knn(knn::Knn),
    Retrieval(retrieval::Retrieval),
    Identify(identify::Identify),
}

impl Eval {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Verify(protocol) => protocol.run(context),
            Self::Scores(protocol) => protocol.run(context),
            Self::Knn(protocol) => protocol.run(context),
            Self::Retrieval(protocol) => protocol.run(context),
            Self::Identify(protocol) => protocol.run(context),
        }
    }
}
