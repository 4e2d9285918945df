//! Further embeddings of the items of DATA.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use mv_data::Vectors;
use mv_linalg::Embeddings;

use crate::args::{Context, TableArgs};

/// How many missing ids a message lists.
const IDS_SHOWN: usize = 5;

/// The ensemble of `first` and any further `members`, and what to call it.
pub fn joined(
    mut first: Vectors,
    path: &Path,
    members: &[PathBuf],
    table: &TableArgs,
    context: &Context,
) -> Result<(Vectors, String)> {
    if members.is_empty() {
        return Ok((first, path.display().to_string()));
    }
    let read = |member: &PathBuf| same_items(member, &first.embeddings, path, table, context);
    let others = members.iter().map(read).collect::<Result<Vec<_>>>()?;
    let all: Vec<&Embeddings> = [&first.embeddings].into_iter().chain(&others).collect();
    (first.embeddings, first.feature_names) = (Embeddings::ensemble(&all)?, None);
    Ok((first, format!("the ensemble of {} and {} more", path.display(), members.len())))
}

/// The rows of the file at `path` that have the ids of `data`, in its order and with its labels.
pub fn same_items(
    path: &Path,
    data: &Embeddings,
    origin: &Path,
    table: &TableArgs,
    context: &Context,
) -> Result<Embeddings> {
    let (other, file, origin) = (table.read_queries(path, context)?.embeddings, path.display(), origin.display());
    let (wanted, held) = (data.ids().unwrap_or_default(), other.ids().unwrap_or_default());
    let mut row_of = HashMap::with_capacity(held.len());
    if let Some((_, id)) = held.iter().enumerate().find(|&(row, id)| row_of.insert(id, row).is_some()) {
        bail!("{file} has several rows with the id {id:?}; give each item one row");
    }
    let missing: Vec<&String> = wanted.iter().filter(|id| !row_of.contains_key(id)).collect();
    ensure!(
        missing.is_empty(),
        "{file} lacks {} of the {} ids of {origin}, first {:?}; give embeddings of the same items",
        missing.len(),
        wanted.len(),
        &missing[..missing.len().min(IDS_SHOWN)]
    );
    let other = other.select(&wanted.iter().map(|id| row_of[id]).collect::<Vec<_>>());
    let Some(labels) = data.labels() else { return Ok(other) };
    // Ids that are only row numbers match whatever the rows hold, and then the labels are the one check there is.
    let differing =
        other.labels().map(|own| (0..own.len()).filter(|&row| own.name_of(row) != labels.name_of(row)).count());
    if let Some(count @ 1..) = differing {
        context
            .progress
            .warn(&format!("{count} ids have other labels in {file} than in {origin}; are they the same items?"));
    }
    Ok(other.with_labels(labels.clone())?)
}
