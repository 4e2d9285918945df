//! What may make a fitted scorer less trustworthy.

use mv_core::Setting;

/// A doubt about a fit, which goes to its [`Observer`](crate::Observer).
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Warning {
    #[error("Joint Bayesian was still improving after {iterations} iterations; allow more for the best fit")]
    StillImproving { iterations: usize },

    #[error(
        "{rows} rows in {classes} classes cannot show how classes vary in {rank} dimensions, so without \
         shrinkage the scores may be far off; shrink by about 0.1, or keep fewer dimensions"
    )]
    NeedsShrinkage { rows: usize, classes: usize, rank: usize },

    #[error(
        "{rows} rows in {classes} classes are too few to estimate how classes vary in {rank} dimensions, \
         so Joint Bayesian shrinks that estimate by at least {shrinkage}; more samples per class would score better"
    )]
    Shrunk { rows: usize, classes: usize, rank: usize, shrinkage: f64 },

    #[error(
        "{small} of {classes} classes have too few samples for {targets} target neighbours, and use those they have; \
         {single} have a single sample, which serves only as an impostor"
    )]
    FewTargets { small: usize, classes: usize, targets: usize, single: usize },
}

impl mv_core::Warning for Warning {
    fn settings(&self) -> Vec<Setting> {
        match self {
            Self::StillImproving { .. } => vec![Setting::named("iterations")],
            Self::NeedsShrinkage { .. } => vec![Setting::with_value("shrinkage", 0.1), Setting::named("pca")],
            Self::Shrunk { .. } | Self::FewTargets { .. } => Vec::new(),
        }
    }
}
