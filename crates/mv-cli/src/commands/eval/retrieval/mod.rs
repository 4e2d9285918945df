mod page;

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use mv_eval::retrieval;
use mv_metric::Cosine;
use serde_json::json;

use self::page::Searched;
use crate::args::{Context, TableArgs};
use crate::columns::open_scorer;
use crate::output::{self, rate};
use crate::report::{Items, Pictures, ReportArg, count, settings};

const RECALL_RANKS: [usize; 5] = [1, 2, 4, 8, 10];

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
        self.report.prepare()?;
        let saved = self.scorer.as_deref().map(open_scorer).transpose()?;
        let data = self.table.read(&self.data, context)?;
        let (scorer, data) = match saved {
            Some((saved, mut columns)) => (saved.scorer, columns.align(data, &self.data)?),
            None => (Cosine::default().into(), data.embeddings),
        };
        let pictures = self.images.as_ref().map(|path| Pictures::named_by(&data, path, context)).transpose()?;
        let found =
            retrieval(&scorer, &data, &RECALL_RANKS, &context.progress).context(self.data.display().to_string())?;
        context.progress.warn_outside_domain(found.outside_domain, "rows");
        let scorer_name = self.scorer.as_ref().map_or_else(|| "cosine".into(), |path| path.display().to_string());
        self.report.write(context, || {
            let (name, items) = (&self.data.display().to_string(), Items::of(&data, pictures.as_ref()));
            let last = settings([
                ("rows", count(data.rows())),
                ("rows alone in their class", count(found.left_out)),
                ("dimensions", count(data.dimensions())),
                ("seed", context.seed.to_string()),
            ]);
            Searched { name, data: &data, items, scorer: &scorer, scorer_name: &scorer_name, found: &found }
                .page(last, context)
        })?;

        let mut result = json!({
            "r_precision": found.r_precision,
            "map_at_r": found.map_at_r,
            "queries": found.queries,
            "left_out": found.left_out,
            "outside_domain": found.outside_domain,
        });
        for (rank, recall) in &found.recall_at {
            result[format!("recall_at_{rank}")] = json!(recall);
        }
        context.format.print(&result, || {
            let names = RECALL_RANKS.map(|rank| format!("Recall@{rank}"));
            let mut facts = vec![("Scorer", scorer_name)];
            facts.extend(names.iter().zip(found.recall_at.values()).map(|(name, &recall)| (&**name, rate(recall))));
            facts.extend([
                ("R-precision", rate(found.r_precision)),
                ("MAP@R", rate(found.map_at_r)),
                ("Queries", format!("{}, leaving out {} alone in their class", found.queries, found.left_out)),
            ]);
            output::facts(&facts)
        })
    }
}
