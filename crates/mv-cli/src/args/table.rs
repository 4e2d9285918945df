//! The flags that say how to read a file of vectors.

use std::path::{Path, PathBuf};

use anyhow::Result;
use mv_data::{VectorOptions, Vectors, read_vectors};

use super::Context;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Tables")]
pub struct TableArgs {
    /// The column of classes, by name or from 1 [default: label, class, target or y, else the only one of text]
    #[arg(long, value_name = "NAME|N")]
    label_column: Option<String>,
    /// The column of ids [default: id, else an unnamed index, else row numbers from 0]
    #[arg(long, value_name = "NAME|N")]
    id_column: Option<String>,
    /// Columns to leave out: names, numbers or ranges, such as date,3-5
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    ignore_columns: Vec<String>,
    /// Labels in a file of their own: .npy, one label a line, or `id label` lines
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
}

impl TableArgs {
    /// Reads labelled vectors.
    pub fn read(&self, path: &Path, context: &Context) -> Result<Vectors> {
        self.read_as(path, false, context)
    }

    /// Reads vectors, with their labels if they have any. A label column that is asked for must exist.
    pub fn read_with_any_labels(&self, path: &Path, context: &Context) -> Result<Vectors> {
        self.read_as(path, self.label_column.is_none(), context)
    }

    /// Reads a command's second file, which may lack the label column of the first.
    pub fn read_queries(&self, path: &Path, context: &Context) -> Result<Vectors> {
        self.with_labels_file(None).read_as(path, true, context)
    }

    /// The same columns for a command's second file, which the first one's labels do not fit.
    pub fn with_labels_file(&self, labels: Option<PathBuf>) -> Self {
        Self { labels, ..self.clone() }
    }

    /// Whether any flag is given that only a text table has use for.
    pub fn names_columns(&self) -> bool {
        self.label_column.is_some() || self.id_column.is_some() || !self.ignore_columns.is_empty()
    }

    pub fn labels_file(&self) -> Option<&Path> {
        self.labels.as_deref()
    }

    fn read_as(&self, path: &Path, labels_optional: bool, context: &Context) -> Result<Vectors> {
        let Self { label_column, id_column, ignore_columns, labels } = self.clone();
        let mut options = VectorOptions::default();
        (options.label_column, options.id_column, options.ignore_columns) = (label_column, id_column, ignore_columns);
        (options.labels, options.labels_optional) = (labels, labels_optional);
        let vectors = read_vectors(path, &options)?;
        if !vectors.notes.is_empty() {
            context.progress.note(&format!("{}: {}", path.display(), vectors.notes.join("; ")));
        }
        vectors.warnings.iter().for_each(|warning| context.progress.warn(warning));
        Ok(vectors)
    }
}
