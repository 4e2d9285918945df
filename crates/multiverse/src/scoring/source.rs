//! A fitted scorer, in a file or in memory.

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};

use mv_metric::SavedScorer;

use crate::Result;
use crate::data::Features;

/// A fitted scorer. Paths and a [`SavedScorer`] convert to it.
#[derive(Clone, Debug)]
pub enum ScorerSource {
    /// A file from [`Fit`](crate::Fit) or [`Compare`](crate::Compare).
    File(PathBuf),
    /// One that is at hand.
    Loaded(Box<SavedScorer>),
}

impl ScorerSource {
    /// The scorer, and the features that it was fitted on.
    pub(crate) fn open(&self) -> Result<(SavedScorer, Features)> {
        let scorer = match self {
            Self::File(path) => SavedScorer::open(path)?,
            Self::Loaded(scorer) => SavedScorer::clone(scorer),
        };
        let features = Features::of_scorer(self, &scorer);
        Ok((scorer, features))
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        if let Self::File(path) = self { Some(path) } else { None }
    }
}

impl fmt::Display for ScorerSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.path().map_or(Cow::from("the scorer"), Path::to_string_lossy))
    }
}

impl<P: AsRef<Path> + ?Sized> From<&P> for ScorerSource {
    fn from(path: &P) -> Self {
        Self::File(path.as_ref().into())
    }
}

impl From<PathBuf> for ScorerSource {
    fn from(path: PathBuf) -> Self {
        Self::File(path)
    }
}

impl From<SavedScorer> for ScorerSource {
    fn from(scorer: SavedScorer) -> Self {
        Self::Loaded(scorer.into())
    }
}
