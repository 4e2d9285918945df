use std::path::PathBuf;

use anyhow::Result;
use multiverse::ScorerKind;

use crate::args::{FitArgs, TableArgs, scorer_family};
use crate::context::Context;

/// Fit a scorer to vectors, calibrate it, and save it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  multiverse fit joint-bayesian faces.npz --far 0.001 --out faces.safetensors\n  \
                        multiverse fit lmnn wine.csv --geometry elliptic --out wine.safetensors")]
pub struct Fit {
    /// The scorer to fit: the angle between vectors (cosine), the distance between standardised features (euclidean), a
    /// likelihood ratio, also called PLDA (joint-bayesian), a distance learned for k-NN (lmnn), or the cosine after a
    /// small network (adapter)
    #[arg(value_parser = scorer_family())]
    kind: ScorerKind,
    /// A text table, .npz, .npy or .safetensors; cosine and euclidean need no labels. Several are taken together
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// The scorer file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Hold some classes out of the fit, and learn from them a probability and a threshold [default: for
    /// joint-bayesian, and for cosine with labels]
    #[arg(long)]
    calibrate: bool,
    /// Fit all rows, and save no probability or threshold
    #[arg(long, conflicts_with_all = ["calibrate", "far"])]
    no_calibrate: bool,
    /// Calibrate, with the threshold at this false-accept rate [default: where the probability is a half]
    #[arg(long, value_name = "F")]
    far: Option<f64>,
    #[command(flatten)]
    fitting: FitArgs,
    #[command(flatten)]
    table: TableArgs,
}

impl Fit {
    pub fn run(self, context: &Context) -> Result<()> {
        let fit = multiverse::Fit {
            recipe: self.fitting.recipe(self.kind)?,
            calibrate: (self.calibrate || self.no_calibrate).then_some(self.calibrate),
            far: self.far,
            seed: context.seed,
            out: Some(context.output(self.out.clone())),
        };
        let fitted = fit.run_on_all(&self.table.all_data(self.data), &context.progress)?;
        context.print_either(&fitted, format_args!("{fitted}It is saved as {}", self.out.display()))
    }
}
