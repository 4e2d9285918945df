//! Labelled vectors from any kind of file.

mod align;
mod label_lines;
mod labels;

use std::path::{Path, PathBuf};

use mv_linalg::Embeddings;

pub(crate) use self::labels::{attach as attach_labels, labels_from_text};
use crate::file::has_extension;
use crate::{Error, Result, arrays, table};

/// What [`read_vectors`] cannot tell from the file. A column is given by its name, or by its number from 1.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct VectorOptions {
    /// A table's labels. By default the column called `label`, `class`, `target` or `y`, else the only one of text.
    pub label_column: Option<String>,
    /// A table's ids. By default the column called `id`, else an unnamed index.
    pub id_column: Option<String>,
    /// Columns to leave out: names, numbers, or ranges such as `1-3`.
    pub ignore_columns: Vec<String>,
    /// A file of labels, which an `.npy` needs: another `.npy`, one label a line, or `id label` lines.
    pub labels: Option<PathBuf>,
    /// Accept a file without labels, as queries may be.
    pub labels_optional: bool,
}

/// A file's vectors, and how they were read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Vectors {
    /// Always with ids, which are row numbers from 0 if the file has none.
    pub embeddings: Embeddings,
    /// The name of each dimension, if the file is a table with a header.
    pub feature_names: Option<Vec<String>>,
    /// How the file was read: its separator, header, label column and skipped lines.
    pub notes: Vec<String>,
    /// What may not be as the user meant. Each names the file.
    pub warnings: Vec<String>,
    path: PathBuf,
}

impl Vectors {
    pub(crate) fn new(path: &Path, embeddings: Embeddings) -> Self {
        Self { embeddings, feature_names: None, notes: Vec::new(), warnings: Vec::new(), path: path.into() }
    }
}

/// Reads an `.npz`, `.safetensors` or `.npy` file, or under any other name a text table.
///
/// ```
/// let folder = tempfile::tempdir()?;
/// let path = folder.path().join("fruit.csv");
/// std::fs::write(&path, "Harvest\nkind;width;height\napple;7,5;7\npear;6;9,25\n")?;
///
/// let vectors = mv_data::read_vectors(&path, &Default::default())?;
/// assert_eq!(vectors.embeddings.require_labels()?.name_of(1), "pear");
/// let for_model = vectors.aligned_to(Some(&["height".into(), "width".into()]))?;
/// assert_eq!(for_model.row(1), [9.25, 6.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read_vectors(path: &Path, options: &VectorOptions) -> Result<Vectors> {
    let mut vectors = if has_extension(path, &["npz", "safetensors"]) {
        from_arrays(path, arrays::read_embeddings(path)?, options)
    } else if has_extension(path, &["npy"]) {
        from_arrays(path, arrays::read_matrix(path)?, options)
    } else {
        table::read(path, options)?
    };
    if let Some(file) = &options.labels {
        vectors.embeddings = labels::attach(file, path, vectors.embeddings)?;
        vectors.notes.push(format!("labels are from {}", file.display()));
    }
    if vectors.embeddings.labels().is_none() && !options.labels_optional {
        let remedy = "give them with --labels FILE, or use `np.savez(file, embeddings=X, labels=y)`";
        return Err(Error::unusable(path, "it has no labels", remedy));
    }
    if vectors.embeddings.ids().is_none() {
        let numbers = (0..vectors.embeddings.rows()).map(|row| row.to_string()).collect();
        vectors.embeddings =
            vectors.embeddings.with_ids(numbers).map_err(|cause| Error::Invalid { path: path.into(), cause })?;
        vectors.notes.push("ids are row numbers from 0".into());
    }
    for warning in &mut vectors.warnings {
        *warning = format!("{}: {warning}", path.display());
    }
    Ok(vectors)
}

fn from_arrays(path: &Path, embeddings: Embeddings, options: &VectorOptions) -> Vectors {
    let mut vectors = Vectors::new(path, embeddings);
    if options.label_column.is_some() || options.id_column.is_some() || !options.ignore_columns.is_empty() {
        vectors.warnings.push("--label-column, --id-column and --ignore-columns apply only to text tables".into());
    }
    vectors
}
