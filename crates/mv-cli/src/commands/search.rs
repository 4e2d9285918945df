use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use mv_linalg::Embeddings;
use mv_metric::{Gallery, Neighbour};
use serde_json::{Value, json};

use crate::args::{Context, TableArgs};
use crate::columns::open_scorer;
use crate::output::Format;
use crate::sheet::{Sheet, id_of};

/// List each query's nearest gallery rows, as CSV
#[derive(clap::Args)]
#[command(after_help = "Example:\n  multiverse search scorer.safetensors known.csv new.csv -k 3 > matches.csv")]
pub struct Search {
    /// A scorer from `fit`
    scorer: PathBuf,
    /// The rows to search among: a text table, .npz, .npy or .safetensors. --labels applies to these
    gallery: PathBuf,
    /// The rows to search for, which need no labels
    queries: PathBuf,
    /// Neighbours for each query
    #[arg(short, value_name = "K", default_value = "5")]
    k: NonZeroUsize,
    #[command(flatten)]
    table: TableArgs,
}

impl Search {
    pub fn run(self, context: &Context) -> Result<()> {
        let (scorer, mut columns) = open_scorer(&self.scorer)?;
        let known = columns.align(self.table.read_with_any_labels(&self.gallery, context)?, &self.gallery)?;
        let queries = columns.align(self.table.read_queries(&self.queries, context)?, &self.queries)?;

        let gallery = Gallery::new(&scorer, &known).context(self.gallery.display().to_string())?;
        let queries_file = || self.queries.display().to_string();
        let search = gallery.search(&queries, self.k.get(), &context.progress).with_context(queries_file)?;
        let outside_domain = search.outside_domain();
        context.progress.warn_outside_domain(gallery.outside_domain(), "gallery rows");
        context.progress.warn_outside_domain(outside_domain, "queries");
        let found = search.map(|neighbours| neighbours.with_context(queries_file));
        if context.format == Format::Text {
            return write_csv(&queries, &known, found);
        }
        let entries = found.enumerate().map(|(query, neighbours)| {
            let neighbours: Vec<Value> = neighbours?.iter().map(|neighbour| describe(&known, neighbour)).collect();
            Ok(json!({ "query": id_of(&queries, query), "neighbours": neighbours }))
        });
        let result = json!({ "queries": entries.collect::<Result<Vec<_>>>()?, "outside_domain": outside_domain });
        context.format.print(&result, String::new)
    }
}

fn describe(gallery: &Embeddings, neighbour: &Neighbour) -> Value {
    let label = gallery.labels().map(|labels| labels.name_of(neighbour.row));
    json!({ "id": id_of(gallery, neighbour.row), "label": label, "score": neighbour.score })
}

fn write_csv(
    queries: &Embeddings,
    gallery: &Embeddings,
    found: impl Iterator<Item = Result<Vec<Neighbour>>>,
) -> Result<()> {
    let mut sheet = Sheet::new();
    sheet.write(&["query", "rank", "id", "label", "score"])?;
    for (query, neighbours) in found.enumerate() {
        let query = id_of(queries, query);
        for (rank, Neighbour { row, score, .. }) in (1_usize..).zip(neighbours?) {
            let label = gallery.labels().map_or("", |labels| labels.name_of(row));
            sheet.write(&[&query, &rank.to_string(), &id_of(gallery, row), label, &format!("{score:?}")])?;
        }
    }
    sheet.finish()
}
