//! The choice between a fitted scorer and one that a protocol fits for itself.

use std::path::Path;

use mv_core::Observer;
use mv_linalg::Embeddings;
use mv_metric::{AnyScorer, SavedScorer, ScorerKind};

use crate::data::Features;
use crate::{Recipe, Result, ScorerSource};

/// The scorer that a protocol tests.
#[derive(Clone, Debug)]
pub enum ScorerChoice {
    /// One that was fitted beforehand, which should have been on other classes.
    Saved(ScorerSource),
    /// One that the protocol fits, on training rows only.
    Fit(Recipe),
}

impl From<ScorerKind> for ScorerChoice {
    fn from(kind: ScorerKind) -> Self {
        Self::Fit(kind.into())
    }
}

pub(super) enum Chosen {
    Saved(Box<SavedScorer>),
    Fit(Recipe),
}

impl ScorerChoice {
    /// With the features that it insists on, if it does.
    pub(super) fn open(&self) -> Result<(Chosen, Option<Features>)> {
        match self {
            Self::Saved(source) => {
                source.open().map(|(scorer, features)| (Chosen::Saved(scorer.into()), Some(features)))
            }
            Self::Fit(recipe) => recipe.check().map(|()| (Chosen::Fit(recipe.clone()), None)),
        }
    }

    pub(super) fn path(&self) -> Option<&Path> {
        if let Self::Saved(source) = self { source.path() } else { None }
    }
}

impl Chosen {
    /// The scorer to use with these training rows.
    pub fn scorer_for(&self, training: &Embeddings, seed: u64, observer: &dyn Observer) -> Result<AnyScorer> {
        match self {
            Self::Saved(saved) => Ok(saved.scorer.clone()),
            Self::Fit(recipe) => Ok(recipe.fit(training, seed, observer)?.0),
        }
    }

    pub fn saved(&self) -> Option<&SavedScorer> {
        if let Self::Saved(saved) = self { Some(saved) } else { None }
    }

    pub fn kind(&self) -> ScorerKind {
        match self {
            Self::Saved(saved) => saved.scorer.kind(),
            Self::Fit(recipe) => recipe.kind,
        }
    }

    /// Whether it learns from the data, so that a verification's folds must share no class.
    pub fn learns(&self) -> bool {
        matches!(self, Self::Fit(recipe) if recipe.learns())
    }
}
