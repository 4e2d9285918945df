//! The geometries against known values, their laws, and their behaviour at the edges.

mod edges;
mod forms;
mod laws;
mod vectors;

use mv_metric::Embeddings;
use mv_metric::geometry::{CayleyKlein, Curvature, Mahalanobis, Mat, MatRef, Metric, Mixture};

use crate::support::normals;

const CURVATURES: [Curvature; 2] = [Curvature::Elliptic, Curvature::Hyperbolic];

fn matrix<const COLUMNS: usize>(rows: &[[f64; COLUMNS]]) -> Mat<f64> {
    Mat::from_fn(rows.len(), COLUMNS, |i, j| rows[i][j])
}

fn entries(matrix: MatRef<'_, f64>) -> Vec<f64> {
    matrix.row_iter().flat_map(|row| row.iter().copied()).collect()
}

fn table(rows: &[impl AsRef<[f64]>]) -> Embeddings {
    Embeddings::new(rows.iter().flat_map(AsRef::as_ref).copied().collect(), rows[0].as_ref().len()).unwrap()
}

/// The unit sphere's gnomonic chart, or the Klein disc.
fn standard(curvature: Curvature) -> CayleyKlein {
    CayleyKlein::new(Mat::identity(3, 3).as_ref(), 1.0, curvature).unwrap()
}

/// Near enough to the identity that the hyperbolic domain holds all [`random_points`].
fn random_transform(seed: u64, size: usize) -> Mat<f64> {
    let noise = normals(seed, "transform", size * size);
    Mat::from_fn(size, size, |i, j| f64::from(i == j) + 0.15 * noise[i * size + j].tanh() / size as f64)
}

fn random_points(seed: u64, count: usize, d: usize) -> Vec<Vec<f64>> {
    let squeeze = |point: &[f64]| point.iter().map(|value| 0.6 * value.tanh() / (d as f64).sqrt()).collect();
    normals(seed, "points", count * d).chunks(d).map(squeeze).collect()
}

fn random_flat(seed: u64, d: usize) -> Mahalanobis {
    Mahalanobis::new(random_transform(seed, d).as_ref()).unwrap()
}

fn random_curved(seed: u64, d: usize) -> [CayleyKlein; 2] {
    CURVATURES.map(|curvature| CayleyKlein::new(random_transform(seed, d + 1).as_ref(), 1.7, curvature).unwrap())
}

fn random_metrics(seed: u64, d: usize) -> [Metric; 4] {
    let [elliptic, hyperbolic] = random_curved(seed, d);
    let mixture = Mixture::new(elliptic.clone(), hyperbolic.clone(), 0.25).unwrap();
    [Metric::Flat(random_flat(seed, d)), Metric::Curved(elliptic), Metric::Curved(hyperbolic), Metric::Mixture(mixture)]
}

#[track_caller]
fn assert_relative(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance * expected.abs(), "{found} is not {expected}");
}
