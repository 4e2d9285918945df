//! EM's expectation step, in diagonal coordinates.
//!
//! A class of n rows has the mean `z`, the latent vector `u` and the error `e = z - sqrt(g) u`. Given `z`, each
//! coordinate of `u` has the variance `v = 1 / (1 + n g)` and the mean `n sqrt(g) v z`, and `e` has the mean `v z`.
//! So among classes of one size, every moment is the second moment of `z` with its rows and columns scaled.

use faer::Mat;
use mv_linalg::dense::{add_scaled, outer_products, product};
use rayon::prelude::*;

use super::evidence::{Evidence, Group};

/// Each task holds four square matrices, so it gets at least this many columns of evidence per dimension.
const TASK_COLUMNS_PER_DIMENSION: usize = 2;
const MAX_TASKS: usize = 8;

/// The expected values of a vector and of its outer product.
pub(super) struct Moments {
    pub(super) mean: Vec<f64>,
    pub(super) square: Mat<f64>,
}

pub(super) struct Expectation {
    /// Of `u`, with all classes weighted equally.
    pub(super) latent_by_class: Moments,
    /// Of `u`; this and the rest weight a class by its rows.
    pub(super) latent: Moments,
    pub(super) error: Moments,
    /// Of `e u'`.
    pub(super) error_by_latent: Mat<f64>,
    /// What the class means add to minus twice the log-likelihood per sample.
    pub(super) deviance: f64,
}

impl Expectation {
    /// Under the model with the mean `mu`, the diagonaliser `w` and the between-class variances `g`.
    pub(super) fn new(evidence: &Evidence, mu: &[f64], w: &Mat<f64>, g: &[f64]) -> Self {
        let columns: usize = evidence.groups.iter().map(|group| group.spread.ncols()).sum();
        let tasks = (columns / (TASK_COLUMNS_PER_DIMENSION * g.len())).clamp(1, MAX_TASKS);
        let of_groups = |groups: &[Group]| {
            let mut sum = Self::zero(g.len());
            groups.iter().for_each(|group| sum.add_group(group, mu, w, g));
            sum
        };
        let parts: Vec<_> = evidence.groups.par_chunks(evidence.groups.len().div_ceil(tasks)).map(of_groups).collect();
        parts.into_iter().reduce(Self::plus).unwrap_or_else(|| Self::zero(g.len()))
    }

    fn zero(rank: usize) -> Self {
        let zero = || Moments { mean: vec![0.0; rank], square: Mat::zeros(rank, rank) };
        Self { latent_by_class: zero(), latent: zero(), error: zero(), error_by_latent: zero().square, deviance: 0.0 }
    }

    fn add_group(&mut self, group: &Group, mu: &[f64], w: &Mat<f64>, g: &[f64]) {
        let (n, rank, last) = (group.size, g.len(), group.spread.ncols());
        let mut columns = Mat::zeros(rank, last + 1);
        columns.subcols_mut(0, last).copy_from(&group.spread);
        (0..rank).for_each(|k| columns[(k, last)] = group.mean[k] - mu[k]);
        let columns = product(w.transpose(), columns.as_ref());
        let (z, square) = (columns.col_as_slice(last), outer_products(&columns));

        let v: Vec<f64> = g.iter().map(|g| (1.0 + n * g).recip()).collect();
        let gain: Vec<f64> = g.iter().zip(&v).map(|(g, v)| n * g.sqrt() * v).collect();
        let (class_share, share) = (group.class_share, group.row_share);
        for k in 0..rank {
            let add = |sum: &mut Mat<f64>, row_scales: &[f64], scale: f64, uncertainty: f64| {
                let (sum, terms) = (sum.col_as_slice_mut(k), square.col_as_slice(k).iter().zip(row_scales));
                sum.iter_mut().zip(terms).for_each(|(sum, (square, row_scale))| *sum += scale * row_scale * square);
                sum[k] += uncertainty;
            };
            for (latent, share) in [(&mut self.latent_by_class, class_share), (&mut self.latent, share)] {
                latent.mean[k] += share * gain[k] * z[k];
                add(&mut latent.square, &gain, share * gain[k], share * v[k]);
            }
            self.error.mean[k] += share * v[k] * z[k];
            add(&mut self.error.square, &v, share * v[k], share * g[k] * v[k]);
            add(&mut self.error_by_latent, &v, share * gain[k], -share * g[k].sqrt() * v[k]);
            self.deviance += share * ((n * g[k]).ln_1p() / n + square[(k, k)] * v[k]);
        }
    }

    fn plus(mut self, other: Self) -> Self {
        let ours = [&mut self.latent_by_class, &mut self.latent, &mut self.error];
        for (ours, theirs) in ours.into_iter().zip([other.latent_by_class, other.latent, other.error]) {
            ours.mean.iter_mut().zip(theirs.mean).for_each(|(ours, theirs)| *ours += theirs);
            add_scaled(&mut ours.square, 1.0, &theirs.square);
        }
        add_scaled(&mut self.error_by_latent, 1.0, &other.error_by_latent);
        self.deviance += other.deviance;
        self
    }
}

impl Moments {
    pub(super) fn covariance(&self) -> Mat<f64> {
        less_outer_product(&self.square, &self.mean, &self.mean)
    }
}

/// `matrix - left right'`.
pub(super) fn less_outer_product(matrix: &Mat<f64>, left: &[f64], right: &[f64]) -> Mat<f64> {
    Mat::from_fn(left.len(), right.len(), |i, k| matrix[(i, k)] - left[i] * right[k])
}
