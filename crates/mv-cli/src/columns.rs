//! Bringing a file's features into the order of a model's, or of another file's.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use mv_data::Vectors;
use mv_linalg::Embeddings;
use mv_metric::SavedScorer;

/// The features that every file of a command must have.
pub struct Columns {
    /// The file that settled them, for messages.
    origin: String,
    dimensions: usize,
    names: Option<Vec<String>>,
}

/// A saved scorer, and the features that it was fitted on.
pub fn open_scorer(path: &Path) -> Result<(SavedScorer, Columns)> {
    let saved = SavedScorer::open(path)?;
    let columns = Columns::new(path, saved.dimensions, saved.feature_names.as_deref());
    Ok((saved, columns))
}

impl Columns {
    pub fn new(origin: &Path, dimensions: usize, names: Option<&[String]>) -> Self {
        Self { origin: origin.display().to_string(), dimensions, names: names.map(Vec::from) }
    }

    pub fn of(vectors: &Vectors, path: &Path) -> Self {
        Self::new(path, vectors.embeddings.dimensions(), vectors.feature_names.as_deref())
    }

    /// Matches columns by name where both sides have names, and otherwise by position.
    ///
    /// While there are no names, the first file that has some supplies them, so that later files are matched to it.
    pub fn align(&mut self, vectors: Vectors, path: &Path) -> Result<Embeddings> {
        let (file, origin, expected) = (path.display(), &self.origin, self.dimensions);
        let own_names = vectors.feature_names.clone();
        let embeddings = vectors
            .aligned_to(self.names.as_deref())
            .with_context(|| format!("cannot match the features of {origin}"))?;
        let found = embeddings.dimensions();
        ensure!(
            found == expected,
            "{file} has {found} features, but {origin} has {expected}; give the same features, \
             and name a table's other columns with --label-column, --id-column or --ignore-columns"
        );
        if self.names.is_none() && own_names.is_some() {
            (self.origin, self.names) = (file.to_string(), own_names);
        }
        Ok(embeddings)
    }
}
