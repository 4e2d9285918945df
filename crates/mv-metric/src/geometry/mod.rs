//! Flat, elliptic and hyperbolic distances, with their bisectors, Voronoi diagrams, balls and angles.
//!
//! In formulas `'` is the transpose and `x~ = (x, 1)`. Every metric is a [`Scorer`] whose score is minus the distance.
//!
//! ```
//! use mv_metric::geometry::{CayleyKlein, Curvature, Mat};
//!
//! // The Klein disc: the inside of the unit circle.
//! let disc = CayleyKlein::new(Mat::identity(3, 3).as_ref(), 1.0, Curvature::Hyperbolic)?;
//! assert!((disc.distance(&[0.0, 0.0], &[0.5, 0.0])? - 0.5_f64.atanh()).abs() < 1e-12);
//! assert!(disc.distance(&[0.0, 0.0], &[2.0, 0.0]).is_err());
//!
//! // A ball is an ellipse, and its middle lies further from the rim than the point that it surrounds.
//! let ball = disc.ball(&[0.5, 0.0], 1.0)?.expect("the disc is bounded");
//! assert!(ball.centre()[0] < 0.5);
//! # Ok::<(), mv_metric::Error>(())
//! ```

mod ball;
mod cayley_klein;
mod checks;
mod curved_mahalanobis;
mod form;
mod hyperplane;
mod lift;
mod mahalanobis;
mod metric;
mod mixture;
mod voronoi;

pub use ball::Ellipsoid;
pub use cayley_klein::{CayleyKlein, Curvature};
pub use curved_mahalanobis::CurvedMahalanobis;
pub use form::{BilinearForm, FormKind, Signature};
pub use hyperplane::Hyperplane;
pub use mahalanobis::Mahalanobis;
pub use metric::Metric;
pub use mixture::Mixture;
pub use mv_linalg::{Mat, MatRef};
pub use voronoi::PowerDiagram;

use mv_linalg::Embeddings;

pub(crate) use self::checks::same_dimensions;
use crate::{Result, Scorer};

/// Below this share of the squared lengths, a squared distance from inner products has lost six of its digits.
const PRODUCT_LIMIT: f64 = 1e-6;
/// Below this share, one from the difference of two mapped points has lost four, and the points are subtracted first.
const DIFFERENCE_LIMIT: f64 = 1e-8;

/// The distance between two points of `dimensions` coordinates. Errors call them row 0 and row 1.
pub(crate) fn distance_by(scorer: &dyn Scorer, dimensions: usize, p: &[f64], q: &[f64]) -> Result<f64> {
    let pair = scorer.prepare(&points(dimensions, &[p, q])?)?;
    let distance = -scorer.score(pair.row(0)?, pair.row(1)?);
    checks::no_overflow([distance])?;
    Ok(distance)
}

fn points(dimensions: usize, points: &[&[f64]]) -> Result<Embeddings> {
    points.iter().try_for_each(|point| checks::same_dimensions(dimensions, point.len()))?;
    Ok(Embeddings::new(points.concat(), dimensions)?)
}

/// `matrix * vector`, where a short vector ends in zeros.
fn times(matrix: MatRef<'_, f64>, vector: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut product = vec![0.0; matrix.nrows()];
    for (column, weight) in matrix.col_iter().zip(vector) {
        product.iter_mut().zip(column.iter()).for_each(|(sum, entry)| *sum += weight * entry);
    }
    product
}

fn difference<'a>(left: &'a [f64], right: &'a [f64]) -> impl Iterator<Item = f64> + 'a {
    left.iter().zip(right).map(|(a, b)| a - b)
}

/// The Euclidean length, even where the squares overflow or vanish.
fn length(vector: &[f64]) -> f64 {
    let squared = crate::vector::dot(vector, vector);
    if squared.is_normal() { squared.sqrt() } else { vector.iter().fold(0.0, |length, &value| value.hypot(length)) }
}
