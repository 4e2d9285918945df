//! How vectors and documents are written, which is alike in every kind of database.

use std::path::Path;

use super::{Document, State};
use crate::{Error, Result};

/// The name of the document that holds the [`State`], as JSON.
pub(super) const STATE: &str = "state";
/// The class of the samples that are kept as strangers.
pub(super) const STRANGER: usize = 0;

pub(super) fn name_of(document: Document) -> &'static str {
    match document {
        Document::Scorer => "scorer",
        Document::Fit => "fit",
        Document::Rule => "rule",
    }
}

pub(super) fn state_to_bytes(state: &State, path: &Path) -> Result<Vec<u8>> {
    serde_json::to_vec(state).map_err(|cause| Error::file(path, cause))
}

pub(super) fn state_from_bytes(bytes: &[u8], path: &Path) -> Result<State> {
    serde_json::from_slice(bytes).map_err(|cause| Error::damaged(path, cause))
}

/// The values in little-endian order, and in single precision where that loses nothing.
pub(super) fn vector_to_bytes(values: &[f64]) -> Vec<u8> {
    if values.iter().all(|&value| f64::from(value as f32) == value) {
        values.iter().flat_map(|&value| (value as f32).to_le_bytes()).collect()
    } else {
        values.iter().flat_map(|value| value.to_le_bytes()).collect()
    }
}

/// Appends the `length` values that these bytes hold. The error says why they are no such vector.
pub(super) fn append_vector(bytes: &[u8], length: usize, values: &mut Vec<f64>) -> Result<(), String> {
    if bytes.len() == 4 * length {
        values.extend(bytes.as_chunks().0.iter().map(|&bytes| f64::from(f32::from_le_bytes(bytes))));
    } else if bytes.len() == 8 * length {
        values.extend(bytes.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)));
    } else {
        return Err(format!("{} bytes are no vector of {length} values", bytes.len()));
    }
    Ok(())
}
