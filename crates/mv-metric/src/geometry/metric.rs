//! A metric whose geometry is chosen at run time.

use super::coordinates::distance_by;
use super::{CayleyKlein, Mahalanobis, Mixture};
use crate::scorer::delegate_scorer;
use crate::{Result, Scorer};

/// Any of this module's metrics.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Metric {
    /// No curvature.
    Flat(Mahalanobis),
    /// Elliptic or hyperbolic.
    Curved(CayleyKlein),
    /// A blend of both.
    Mixture(Mixture),
}

impl Metric {
    /// The number of coordinates of a point.
    pub fn dimensions(&self) -> usize {
        match self {
            Self::Flat(metric) => metric.dimensions(),
            Self::Curved(metric) => metric.dimensions(),
            Self::Mixture(metric) => metric.dimensions(),
        }
    }

    /// The distance between two points. An error calls them row 0 and row 1.
    pub fn distance(&self, p: &[f64], q: &[f64]) -> Result<f64> {
        distance_by(self, self.dimensions(), p, q)
    }

    fn inner(&self) -> &dyn Scorer {
        match self {
            Self::Flat(metric) => metric,
            Self::Curved(metric) => metric,
            Self::Mixture(metric) => metric,
        }
    }
}

delegate_scorer!(Metric);
