//! The choice between a saved scorer and one that a protocol fits for itself.

use std::path::PathBuf;

use anyhow::Result;
use mv_core::Observer;
use mv_linalg::Embeddings;
use mv_metric::{AnyScorer, SavedScorer};

use super::fitting::{FitArgs, Kind, Recipe};
use crate::columns::{Columns, open_scorer};

#[derive(clap::Args)]
pub struct ScorerArgs {
    /// A scorer from `fit`
    #[arg(long, value_name = "FILE", conflicts_with = "fit")]
    scorer: Option<PathBuf>,
    /// Fit a scorer of this kind, on training rows only
    #[arg(long, value_name = "KIND", value_enum)]
    fit: Option<Kind>,
    #[command(flatten)]
    fitting: FitArgs,
}

pub enum ScorerSource {
    Saved(Box<SavedScorer>),
    Fitted(Recipe),
}

impl ScorerArgs {
    /// The source, and the features that it insists on. `None` leaves the choice to the command.
    pub fn source(&self) -> Result<Option<(ScorerSource, Option<Columns>)>> {
        if let Some(kind) = self.fit {
            return Ok(Some((ScorerSource::Fitted(self.fitting.recipe(kind)?), None)));
        }
        self.fitting.refuse_stray_flags(None)?;
        let saved = self.scorer.as_deref().map(open_scorer).transpose()?;
        Ok(saved.map(|(scorer, columns)| (ScorerSource::Saved(Box::new(scorer)), Some(columns))))
    }
}

impl ScorerSource {
    /// The scorer to use with these training rows.
    pub fn scorer_for(&self, training: &Embeddings, observer: &dyn Observer) -> mv_metric::Result<AnyScorer> {
        match self {
            Self::Saved(saved) => Ok(saved.scorer.clone()),
            Self::Fitted(recipe) => Ok(recipe.fit(training, observer)?.0),
        }
    }
}
