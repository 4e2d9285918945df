use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context as _, Result};
use mv_metric::SavedScorer;
use serde_json::json;

use crate::args::{Context, FitArgs, Kind, TableArgs};
use crate::output;

/// Fit a scorer to vectors, and save it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  multiverse fit lmnn wine.csv --geometry elliptic --out wine.safetensors")]
pub struct Fit {
    /// The scorer to fit
    #[arg(value_enum)]
    kind: Kind,
    /// A text table, .npz, .npy or .safetensors; cosine and euclidean need no labels
    data: PathBuf,
    /// The scorer file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    fitting: FitArgs,
    #[command(flatten)]
    table: TableArgs,
}

impl Fit {
    pub fn run(self, context: &Context) -> Result<()> {
        let recipe = self.fitting.recipe(self.kind)?;
        let inputs: Vec<_> = [self.data.as_path()].into_iter().chain(self.table.labels_file()).collect();
        output::refuse_to_overwrite(&self.out, &inputs)?;
        let read = if recipe.needs_labels() { TableArgs::read } else { TableArgs::read_with_any_labels };
        let data = read(&self.table, &self.data, context)?;
        output::prepare_file(&self.out)?;

        let started = Instant::now();
        let (scorer, report) =
            recipe.fit(&data.embeddings, &context.progress).context(self.data.display().to_string())?;
        let seconds = started.elapsed().as_secs_f64();
        // As a metric, the Euclidean one is a flat LMNN's starting point, and would be named so.
        let name = if self.kind == Kind::Euclidean { "euclidean" } else { scorer.name() };
        let (rows, dimensions) = (data.embeddings.rows(), data.embeddings.dimensions());
        let mut saved = SavedScorer::new(scorer, dimensions);
        saved.feature_names = data.feature_names;
        saved.save(&self.out)?;

        let report = report.as_ref();
        let result = json!({
            "scorer": name,
            "rows": rows,
            "dimensions": dimensions,
            "rank": report.map(|report| report.rank),
            "iterations": report.map_or(0, |report| report.iterations),
            "stop_reason": report.map(|report| report.stop_reason),
            "seconds": seconds,
        });
        context.format.print(&result, || {
            let mut facts =
                vec![("Scorer", name.to_string()), ("Rows", rows.to_string()), ("Features", dimensions.to_string())];
            if let Some(report) = report {
                facts.push(("Kept rank", report.rank.to_string()));
                facts.push(("Iterations", format!("{} ({})", report.iterations, report.stop_reason)));
            }
            facts.extend([("Seconds", format!("{seconds:.2}")), ("Saved as", self.out.display().to_string())]);
            output::facts(&facts)
        })
    }
}
