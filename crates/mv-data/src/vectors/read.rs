//! Choosing a file's reader, and completing what it gives.

use std::path::Path;

use mv_core::Setting;
use mv_linalg::Embeddings;

use super::{Vectors, labels};
use crate::file::has_extension;
use crate::table::{self, Table};
use crate::{Error, Result, VectorOptions, Warning, arrays};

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
pub fn read_vectors(path: impl AsRef<Path>, options: &VectorOptions) -> Result<Vectors> {
    let path = path.as_ref();
    let mut vectors = if has_extension(path, &["npz", "safetensors"]) {
        from_arrays(path, arrays::read_embeddings(path)?, options)
    } else if has_extension(path, &["npy"]) {
        from_arrays(path, arrays::read_matrix(path)?, options)
    } else {
        let Table { embeddings, groups, feature_names, notes, warnings } = table::read(path, options)?;
        Vectors { embeddings, groups, feature_names, notes, warnings, path: path.into() }
    };
    if let Some(file) = &options.labels {
        vectors.embeddings = labels::attach(file, path, vectors.embeddings, super::label_lines::Role::Label)?;
        vectors.notes.push(format!("labels are from {}", file.display()));
    }
    if vectors.embeddings.labels().is_none() && !options.labels_optional {
        let remedy = "use `np.savez(file, embeddings=X, labels=y)`, or give them in a file of their own";
        return Err(Error::adjustable(path, "it has no labels", remedy, [Setting::named("labels")]));
    }
    if vectors.embeddings.ids().is_none() {
        let numbers = (0..vectors.embeddings.rows()).map(|row| row.to_string()).collect();
        vectors.embeddings =
            vectors.embeddings.with_ids(numbers).map_err(|cause| Error::Invalid { path: path.into(), cause })?;
        vectors.notes.push("ids are row numbers from 0".into());
    }
    Ok(vectors)
}

fn from_arrays(path: &Path, embeddings: Embeddings, options: &VectorOptions) -> Vectors {
    let choices = [
        ("label_column", options.label_column.is_some()),
        ("id_column", options.id_column.is_some()),
        ("group_column", options.group_column.is_some()),
        ("ignore_columns", !options.ignore_columns.is_empty()),
    ];
    let settings: Vec<_> =
        choices.iter().filter(|(_, is_made)| *is_made).map(|(name, _)| Setting::named(name)).collect();
    let warning = (!settings.is_empty()).then(|| Warning::ColumnsOfArrays { path: path.into(), settings });
    Vectors {
        embeddings,
        groups: None,
        feature_names: None,
        notes: Vec::new(),
        warnings: Vec::from_iter(warning),
        path: path.into(),
    }
}
