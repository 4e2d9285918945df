//! The data that EM iterates over, condensed so that many classes cost little more than few.

use std::collections::BTreeMap;

use faer::Mat;
use mv_linalg::SymmetricEigen;
use mv_linalg::dense::scatter;

use crate::Result;

/// Condensing leaves two entries per dimension and costs an eigendecomposition, so it pays only above this many.
const CONDENSE_ABOVE_PER_DIMENSION: usize = 3;

/// Class statistics as weighted entries. An entry is a class, or stands in for several of one size.
pub(super) struct Evidence {
    /// Each entry's class size.
    pub(super) sizes: Vec<f64>,
    /// Each entry's share of the classes.
    pub(super) class_shares: Vec<f64>,
    /// Each entry's share of the rows.
    pub(super) row_shares: Vec<f64>,
    /// Each entry's class mean, as rows.
    pub(super) class_means: Mat<f64>,
    /// The covariance of the rows about their class means.
    pub(super) within: Mat<f64>,
}

impl Evidence {
    pub(super) fn new(class_sizes: &[usize], class_means: &Mat<f64>, within: Mat<f64>) -> Result<Self> {
        let mut means_by_size = BTreeMap::<usize, Vec<Vec<f64>>>::new();
        for (&size, mean) in class_sizes.iter().zip(class_means.row_iter()) {
            means_by_size.entry(size).or_default().push(mean.iter().copied().collect());
        }
        let (rows, dimensions) = (class_sizes.iter().sum::<usize>() as f64, class_means.ncols());
        let (mut sizes, mut class_shares, mut row_shares, mut entries) = (vec![], vec![], vec![], vec![]);
        for (size, mut means) in means_by_size {
            let classes = means.len();
            if classes > CONDENSE_ABOVE_PER_DIMENSION * dimensions {
                means = with_same_moments(&means, dimensions)?;
            }
            let classes_per_entry = classes as f64 / means.len() as f64;
            entries.extend(means);
            sizes.resize(entries.len(), size as f64);
            class_shares.resize(entries.len(), classes_per_entry / class_sizes.len() as f64);
            row_shares.resize(entries.len(), classes_per_entry * size as f64 / rows);
        }
        let class_means = Mat::from_fn(entries.len(), dimensions, |j, k| entries[j][k]);
        Ok(Self { sizes, class_shares, row_shares, class_means, within })
    }
}

/// Two points on each principal axis, with the mean and covariance of `points`. The exchange is exact: among
/// classes of one size, the likelihood and every EM update are quadratic in the class means.
fn with_same_moments(points: &[Vec<f64>], dimensions: usize) -> Result<Vec<Vec<f64>>> {
    let count = points.len() as f64;
    let mut mean = vec![0.0; dimensions];
    for point in points {
        mean.iter_mut().zip(point).for_each(|(mean, value)| *mean += value / count);
    }
    let spread = scatter(points.len(), dimensions, &|index, deviation| {
        for ((deviation, value), mean) in deviation.iter_mut().zip(&points[index]).zip(&mean) {
            *deviation = value - mean;
        }
    });
    let axes = SymmetricEigen::new(spread.as_ref())?;
    let mut stand_ins = Vec::with_capacity(2 * dimensions);
    for (spread, axis) in axes.values().iter().zip(axes.vectors().col_iter()) {
        let reach = (spread.max(0.0) / count * dimensions as f64).sqrt();
        for step in [reach, -reach] {
            stand_ins.push(mean.iter().zip(axis.iter()).map(|(mean, axis)| mean + step * axis).collect());
        }
    }
    Ok(stand_ins)
}
