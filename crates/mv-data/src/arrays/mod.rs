//! Embeddings in `.npz`, `.npy` and `.safetensors` files.

mod array;
mod deferred;
mod element;
mod npy;
mod npz;
mod read;
mod stream;
mod tensors;

use std::path::Path;

use mv_core::AtomicFile;
use mv_linalg::Embeddings;

pub use self::stream::StreamedVectors;
use crate::file::{SharedFile, has_extension};
use crate::{Error, Result};

const EMBEDDINGS: &str = "embeddings";
const LABELS: &str = "labels";
const IDS: &str = "ids";
const CLASS_NAMES: &str = "class_names";

/// Reads embeddings from an `.npz` or `.safetensors` file, chosen by its extension.
///
/// | Array | Shape | Holds |
/// |---|---|---|
/// | `embeddings` | n x d | Finite numbers: integers, or floats of 16 to 64 bits |
/// | `labels` (optional) | n | Numbers or text |
/// | `ids` (optional) | n | Numbers or text |
/// | `class_names` (optional) | c | Text; numeric `labels` are then positions in it |
///
/// Other arrays are ignored. An `.npz` may be compressed, and its arrays in either byte order and in C or Fortran
/// order. Nothing is ever unpickled. Safetensors has no type for text, so there `ids` and `class_names` may be `U8`
/// matrices, each row UTF-8 padded with zeros.
///
/// Headers are limited to 10,000 bytes for a NumPy array and 100 MB for safetensors, as in those libraries.
pub fn read_embeddings(path: &Path) -> Result<Embeddings> {
    if !path.try_exists().map_err(|cause| Error::reading(path, cause))? {
        return Err(Error::Missing { path: path.into() });
    }
    match Format::of(path)? {
        Format::Npz => read::embeddings(path, &mut npz::Npz::open(path)?),
        Format::Safetensors => read::embeddings(path, &mut tensors::Tensors::open(path)?),
    }
}

/// Reads the rows of an `.npy` file.
pub(crate) fn read_matrix(path: &Path) -> Result<Embeddings> {
    read::matrix(path, open_npy(path, EMBEDDINGS)?)
}

/// Reads a flat `.npy` file of numbers or text.
pub(crate) fn read_labels(path: &Path) -> Result<Vec<String>> {
    let array = open_npy(path, LABELS)?;
    read::flat_length(path, LABELS, &array)?;
    array.into_names()
}

fn open_npy<'a>(path: &'a Path, name: &'static str) -> Result<array::Array<'a>> {
    let file = SharedFile::open(path)?;
    let length = file.length();
    npy::open(path, name, file, length)
}

/// Writes embeddings as 32-bit floats, with their labels and ids, in the layout that [`read_embeddings`] describes.
///
/// An `.npz` has `labels` and `ids` as Unicode arrays. A `.safetensors` file has `labels` as `I64` positions in
/// `class_names`. The same embeddings always give the same bytes, and a failure leaves any old file as it was.
pub fn write_embeddings(path: &Path, embeddings: &Embeddings) -> Result<()> {
    let format = Format::of(path)?;
    if let Some(at) = embeddings.values().iter().position(|&value| (value as f32).is_infinite()) {
        let (row, column) = (at / embeddings.dimensions(), at % embeddings.dimensions());
        let problem = format!("row {row}, column {column} (counting from 0) is too large for a 32-bit float");
        return Err(Error::unusable(path, problem, "scale the embeddings down"));
    }
    let mut file = AtomicFile::create(path)?;
    let written = match format {
        Format::Npz => npz::write(&mut file, embeddings),
        Format::Safetensors => tensors::write(&mut file, embeddings),
    };
    written.map_err(|cause| Error::writing(path, cause))?;
    Ok(file.commit()?)
}

/// Refuses a path whose extension [`write_embeddings`] would refuse, so that a long job can fail at its start.
pub fn check_embeddings_path(path: &Path) -> Result<()> {
    Format::of(path).map(drop)
}

enum Format {
    Npz,
    Safetensors,
}

impl Format {
    fn of(path: &Path) -> Result<Self> {
        if has_extension(path, &["npz"]) {
            Ok(Self::Npz)
        } else if has_extension(path, &["safetensors"]) {
            Ok(Self::Safetensors)
        } else {
            Err(Error::unusable(path, "this is not the name of an embeddings file", "use .npz or .safetensors"))
        }
    }
}
