//! The fits of a comparison, which share what they can.

use mv_core::Observer;
use mv_linalg::{Embeddings, Projection};
use mv_metric::geometry::Metric;
use mv_metric::{AnyScorer, Geometry, LearnedMetric, ScorerKind};

use super::candidate::{fit_sharing, recipe};
use crate::Result;

/// What has been fitted to each fold's training rows.
#[derive(Default)]
pub(super) struct Fits(Vec<Fold>);

#[derive(Default)]
struct Fold {
    /// For LMNN in any geometry.
    components: Option<Projection>,
    /// A scorer may be tested on the first folds, and then on all.
    scorers: Vec<(ScorerKind, AnyScorer)>,
}

impl Fits {
    /// What fits this kind for one fold after another, from the first. Every protocol that shares these has the same folds.
    pub fn of(&mut self, kind: ScorerKind, seed: u64) -> impl FnMut(&Embeddings, &dyn Observer) -> Result<AnyScorer> {
        let mut folds = 0;
        move |rows, observer| {
            folds += 1;
            self.0.resize_with(self.0.len().max(folds), Fold::default);
            self.0[folds - 1].fit(kind, rows, seed, observer)
        }
    }
}

impl Fold {
    fn fit(&mut self, kind: ScorerKind, rows: &Embeddings, seed: u64, observer: &dyn Observer) -> Result<AnyScorer> {
        if let Some((_, scorer)) = self.scorers.iter().find(|(known, _)| *known == kind) {
            return Ok(scorer.clone());
        }
        // A mixture learns both curved metrics, each as it would be alone.
        if let ScorerKind::Lmnn(geometry @ (Geometry::Elliptic | Geometry::Hyperbolic)) = kind
            && let Ok(AnyScorer::Learned(both)) = self.fit(ScorerKind::Lmnn(Geometry::Mixture), rows, seed, observer)
            && let Metric::Mixture(mixture) = both.metric()
        {
            let part = if geometry == Geometry::Elliptic { mixture.elliptic() } else { mixture.hyperbolic() };
            return Ok(LearnedMetric::new(both.preprocessing().clone(), Metric::Curved(part.clone()))?.into());
        }
        let (scorer, _) = fit_sharing(&recipe(kind, rows), rows, &mut self.components, seed, observer)?;
        self.scorers.push((kind, scorer.clone()));
        Ok(scorer)
    }
}
