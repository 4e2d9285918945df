//! Scores as plain vectors, for programs that know no scorer.

use mv_linalg::Embeddings;

use crate::geometry::Metric;
use crate::{AnyScorer, Error, Result, Scorer};

/// The side of a search that a vector is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// What is searched for.
    Query,
    /// What is searched among.
    Gallery,
}

impl Side {
    /// Both.
    pub const ALL: [Self; 2] = [Self::Query, Self::Gallery];

    /// `query` or `gallery`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Query => "query",
            Self::Gallery => "gallery",
        }
    }
}

impl AnyScorer {
    /// Vectors whose inner product, a query's with a gallery row's, is their score. For a distance it only rises with the
    /// score: it is minus the square of a flat one, and the cosine or minus the hyperbolic cosine of a curved one's angle.
    /// A mixture has none.
    pub fn inner_product_vectors(&self, rows: &Embeddings, side: Side) -> Result<Embeddings> {
        let is_query = side == Side::Query;
        // The terms that depend on one row alone meet a 1 on the other side.
        let with = |shared: &[f64], own: f64| [shared, &if is_query { [own, 1.0] } else { [1.0, own] }].concat();
        self.mapped(rows, |row| match self {
            Self::JointBayesian(_) => Some(with(&row[1..], row[0])),
            Self::Learned(learned) => match learned.metric() {
                Metric::Flat(flat) => {
                    let image = row[1..=flat.transform().nrows()].iter().map(|value| std::f64::consts::SQRT_2 * value);
                    Some(with(&Vec::from_iter(image), -row[0]))
                }
                Metric::Curved(curved) => {
                    let mut unit = row[..=curved.dimensions()].to_vec();
                    unit[curved.dimensions()] *= if is_query { curved.curvature().sign() } else { 1.0 };
                    Some(unit)
                }
                Metric::Mixture(_) => None,
            },
            _ => Some(row.into()),
        })?
        .ok_or(Error::NoInnerProduct)
    }

    /// Features between which the Euclidean distance is that of a flat metric. For a cosine they have unit length, and so
    /// the same order. Other scorers have none.
    pub fn transformed(&self, rows: &Embeddings) -> Result<Embeddings> {
        self.mapped(rows, |row| match self {
            Self::Cosine(_) | Self::Adapter(_) => Some(row.into()),
            Self::Learned(learned) => match learned.metric() {
                Metric::Flat(flat) => Some(row[1..=flat.transform().nrows()].into()),
                _ => None,
            },
            _ => None,
        })?
        .ok_or(Error::NoTransform { scorer: self.name() })
    }

    /// What `map` makes of each prepared row.
    fn mapped(&self, rows: &Embeddings, map: impl Fn(&[f64]) -> Option<Vec<f64>>) -> Result<Option<Embeddings>> {
        let (prepared, _) = self.prepare_for_search(rows)?;
        let mapped: Option<Vec<_>> = prepared.block(0..rows.rows()).rows().map(|row| map(row.values())).collect();
        Ok(mapped.map(Embeddings::from_rows).transpose()?)
    }
}
