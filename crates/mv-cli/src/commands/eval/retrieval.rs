use std::path::PathBuf;

use anyhow::Result;
use multiverse::evaluate;

use crate::args::{ReportArg, TableArgs};
use crate::context::Context;

/// How well each row's nearest others share its class: Recall@K, R-precision and MAP@R
#[derive(clap::Args)]
#[command(after_help = "Example:\n  multiverse eval retrieval new.npz --scorer scorer.safetensors")]
pub struct Retrieval {
    /// Labelled rows: a text table, .npz, .npy or .safetensors
    data: PathBuf,
    /// A scorer from `fit` [default: cosine]
    #[arg(long, value_name = "FILE")]
    scorer: Option<PathBuf>,
    /// The images that DATA's ids name, to show the report's mistakes as pictures
    #[arg(long, value_name = "DATA", requires = "report")]
    images: Option<PathBuf>,
    #[command(flatten)]
    report: ReportArg,
    #[command(flatten)]
    table: TableArgs,
}

impl Retrieval {
    pub fn run(self, context: &Context) -> Result<()> {
        let retrieval = evaluate::Retrieval {
            scorer: self.scorer.map(Into::into),
            seed: context.seed,
            report: self.report.report(context),
            images: self.images.map(Into::into),
        };
        context.print(&retrieval.run(self.table.data(self.data), &context.progress)?)
    }
}
