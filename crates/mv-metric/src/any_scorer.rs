//! A scorer whose kind is chosen at run time.

use crate::geometry::{Curvature, Metric};
use crate::scorer::delegate_scorer;
use crate::{Adapter, Cosine, Geometry, JointBayesian, LearnedMetric, Scorer, ScorerKind};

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
    /// Which kind it is.
    pub fn kind(&self) -> ScorerKind {
        match self {
            Self::Cosine(_) => ScorerKind::Cosine,
            Self::Adapter(_) => ScorerKind::Adapter,
            Self::JointBayesian(_) => ScorerKind::JointBayesian,
            Self::Learned(learned) if learned.is_euclidean => ScorerKind::Euclidean,
            Self::Learned(learned) => ScorerKind::Lmnn(match learned.metric() {
                Metric::Flat(_) => Geometry::Flat,
                Metric::Curved(metric) if metric.curvature() == Curvature::Elliptic => Geometry::Elliptic,
                Metric::Curved(_) => Geometry::Hyperbolic,
                Metric::Mixture(_) => Geometry::Mixture,
            }),
        }
    }

    /// The [name](ScorerKind::name) of its kind.
    pub fn name(&self) -> &'static str {
        self.kind().name()
    }

    /// Whether its scores depend on rows that it was fitted on. Those of plain cosine do not.
    pub fn has_learned(&self) -> bool {
        self.dimensions().is_some()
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
