//! A scorer whose kind is chosen at run time.

use crate::geometry::{Curvature, Metric};
use crate::scorer::delegate_scorer;
use crate::{Adapter, Cosine, JointBayesian, LearnedMetric, Scorer};

/// Any scorer that can be saved.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "a program holds few scorers, and a box would hinder matching")]
pub enum AnyScorer {
    /// The cosine of the angle.
    Cosine(Cosine),
    /// A log-likelihood ratio.
    JointBayesian(JointBayesian),
    /// Minus a learned distance.
    Learned(LearnedMetric),
    /// The cosine after a small network.
    Adapter(Adapter),
}

impl AnyScorer {
    /// `cosine`, `euclidean`, `joint-bayesian`, `lmnn-flat`, `lmnn-elliptic`, `lmnn-hyperbolic`, `lmnn-mixture`
    /// or `adapter`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Cosine(_) => "cosine",
            Self::Adapter(_) => "adapter",
            Self::JointBayesian(_) => "joint-bayesian",
            Self::Learned(learned) if learned.is_euclidean => "euclidean",
            Self::Learned(learned) => match learned.metric() {
                Metric::Flat(_) => "lmnn-flat",
                Metric::Curved(metric) if metric.curvature() == Curvature::Elliptic => "lmnn-elliptic",
                Metric::Curved(_) => "lmnn-hyperbolic",
                Metric::Mixture(_) => "lmnn-mixture",
            },
        }
    }

    /// The length of the embeddings that it scores, unless any will do.
    pub(crate) fn dimensions(&self) -> Option<usize> {
        match self {
            Self::Cosine(scorer) => scorer.preprocessing.inputs(),
            Self::JointBayesian(scorer) => Some(scorer.dimensions()),
            Self::Adapter(scorer) => Some(scorer.dimensions()),
            Self::Learned(scorer) => Some(scorer.dimensions()),
        }
    }

    fn inner(&self) -> &dyn Scorer {
        match self {
            Self::Cosine(scorer) => scorer,
            Self::JointBayesian(scorer) => scorer,
            Self::Learned(scorer) => scorer,
            Self::Adapter(scorer) => scorer,
        }
    }
}

delegate_scorer!(AnyScorer);

impl From<Adapter> for AnyScorer {
    fn from(scorer: Adapter) -> Self {
        Self::Adapter(scorer)
    }
}

impl From<Cosine> for AnyScorer {
    fn from(scorer: Cosine) -> Self {
        Self::Cosine(scorer)
    }
}

impl From<JointBayesian> for AnyScorer {
    fn from(scorer: JointBayesian) -> Self {
        Self::JointBayesian(scorer)
    }
}

impl From<LearnedMetric> for AnyScorer {
    fn from(scorer: LearnedMetric) -> Self {
        Self::Learned(scorer)
    }
}
