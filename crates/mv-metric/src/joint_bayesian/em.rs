//! Exact expectation-maximisation for the two-covariance model, from class statistics alone.
//!
//! Three coordinate spaces occur. *Kept* coordinates are the caller's, and `Sw` has full rank in them. In
//! *diagonal* coordinates `z = W'(x - mu)`, `Sw = I` and `Sb = diag(g)`. *Latent* coordinates `u = h / sqrt(g)`
//! give each class's hidden offset a standard normal prior, and stay well defined where `g = 0`.

use std::f64::consts::TAU;

use faer::{Mat, MatRef};
use mv_linalg::SymmetricEigen;
use mv_linalg::dense::{add_scaled, cholesky_whitener, congruence, outer_products, product};

use super::evidence::Evidence;
use super::expectation::{Expectation, less_outer_product};
use crate::vector::dot;
use crate::{Error, Result};

/// EM can never revive a between-class variance of zero, so debiasing leaves some of each.
const MAX_MOVED_SHARE: f64 = 0.98;

/// A model, in kept coordinates.
pub(super) struct Parameters {
    pub(super) mean: Vec<f64>,
    pub(super) between: Mat<f64>,
    pub(super) within: Mat<f64>,
}

/// A diagonalised model, and how well it explains the evidence.
pub(super) struct Estimate {
    pub(super) mean: Vec<f64>,
    /// `W`.
    pub(super) diagonaliser: Mat<f64>,
    /// `g`.
    pub(super) between_variances: Vec<f64>,
    pub(super) log_likelihood_per_sample: f64,
    /// `Sw W`, which leads from diagonal coordinates back to kept ones.
    restorer: Mat<f64>,
    expectation: Expectation,
}

/// The map `z = intercept + loading u` from latent to diagonal coordinates.
struct Link {
    intercept: Vec<f64>,
    loading: Mat<f64>,
    /// The covariance of what it leaves of the class means.
    unexplained: Mat<f64>,
}

/// A triangular whitener of `Sw`, then `W`, then `g`.
pub(super) fn diagonalise(between: &Mat<f64>, within: &Mat<f64>) -> Result<(Mat<f64>, Mat<f64>, Vec<f64>)> {
    let whitener = cholesky_whitener(within.as_ref()).ok_or(Error::SingularWithin)?;
    let eigen = SymmetricEigen::new(congruence(between.as_ref(), whitener.as_ref()).as_ref())?;
    let diagonaliser = product(whitener.as_ref(), eigen.vectors());
    Ok((whitener, diagonaliser, eigen.values().iter().map(|g| g.max(0.0)).collect()))
}

impl Estimate {
    pub(super) fn new(parameters: Parameters, evidence: &Evidence) -> Result<Self> {
        let Parameters { mean, between, within } = parameters;
        let (whitener, diagonaliser, between_variances) = diagonalise(&between, &within)?;
        let expectation = Expectation::new(evidence, &mean, &diagonaliser, &between_variances);

        let spread = product(evidence.within.as_ref(), diagonaliser.as_ref());
        let mut deviance = expectation.deviance;
        for k in 0..between_variances.len() {
            let of_residuals = dot(diagonaliser.col_as_slice(k), spread.col_as_slice(k));
            // The whitener is triangular, so its diagonal gives ln det Sw.
            deviance += TAU.ln() - 2.0 * whitener[(k, k)].ln() + of_residuals;
        }
        if !deviance.is_finite() {
            return Err(Error::SingularWithin);
        }
        let restorer = product(within.as_ref(), diagonaliser.as_ref());
        let log_likelihood_per_sample = -deviance / 2.0;
        Ok(Self { mean, diagonaliser, between_variances, log_likelihood_per_sample, restorer, expectation })
    }

    /// One iteration. Plain EM holds the link at `z = sqrt(g) u`; parameter-expanded EM fits it too.
    pub(super) fn step(&self, evidence: &Evidence, expand: bool) -> Result<Parameters> {
        let link = if expand { self.fitted_link()? } else { self.current_link() };
        let to_kept = product(self.restorer.as_ref(), link.loading.as_ref());

        let latent = &self.expectation.latent_by_class;
        let between = congruence(latent.covariance().as_ref(), to_kept.transpose());
        let shift = plus(&link.intercept, &times(&link.loading, &latent.mean));
        let mean = plus(&self.mean, &times(&self.restorer, &shift));

        let mut within = evidence.within.clone();
        add_scaled(&mut within, 1.0, &congruence(link.unexplained.as_ref(), self.restorer.transpose()));
        Ok(Parameters { mean, between, within })
    }

    /// Corrects the starting estimate, which counts the noise in each class mean as variance between classes.
    /// With equal class sizes this is the maximum, wherever it leaves some variance.
    pub(super) fn debiased(&self, evidence: &Evidence) -> Parameters {
        let classes_per_row: f64 = evidence.groups.iter().map(|group| group.row_share / group.size).sum();
        let noise = classes_per_row / (1.0 - classes_per_row);
        let moved: Vec<f64> = self.between_variances.iter().map(|g| noise.min(MAX_MOVED_SHARE * g)).collect();
        let restored = |variances: Vec<f64>| self.restored(&variances);
        Parameters {
            mean: self.mean.clone(),
            between: restored(self.between_variances.iter().zip(&moved).map(|(g, moved)| g - moved).collect()),
            within: restored(moved.iter().map(|moved| 1.0 + moved).collect()),
        }
    }

    /// The covariance in kept coordinates that has these variances in diagonal ones.
    pub(super) fn restored(&self, variances: &[f64]) -> Mat<f64> {
        congruence(diagonal(variances).as_ref(), self.restorer.transpose())
    }

    fn current_link(&self) -> Link {
        let deviations: Vec<f64> = self.between_variances.iter().map(|g| g.sqrt()).collect();
        let unexplained = self.expectation.error.square.clone();
        Link { intercept: vec![0.0; deviations.len()], loading: diagonal(&deviations), unexplained }
    }

    /// The least-squares regression of the rows on their classes' latent vectors. Regressing only the current
    /// link's errors gives the same, and subtracts no large variances.
    fn fitted_link(&self) -> Result<Link> {
        let Expectation { latent, error, error_by_latent, .. } = &self.expectation;
        let whitener = cholesky_whitener(latent.covariance().as_ref()).ok_or(Error::SingularWithin)?;
        let cross_covariance = less_outer_product(error_by_latent, &error.mean, &latent.mean);
        let whitened = product(cross_covariance.as_ref(), whitener.as_ref());
        let correction = product(whitened.as_ref(), whitener.transpose());

        let (mut loading, mut unexplained) = (self.current_link().loading, error.covariance());
        add_scaled(&mut loading, 1.0, &correction);
        add_scaled(&mut unexplained, -1.0, &outer_products(&whitened));
        let explained = times(&correction, &latent.mean);
        let intercept = error.mean.iter().zip(explained).map(|(mean, explained)| mean - explained).collect();
        Ok(Link { intercept, loading, unexplained })
    }
}

fn diagonal(values: &[f64]) -> Mat<f64> {
    Mat::from_fn(values.len(), values.len(), |i, k| if i == k { values[k] } else { 0.0 })
}

fn plus(left: &[f64], right: &[f64]) -> Vec<f64> {
    left.iter().zip(right).map(|(a, b)| a + b).collect()
}

fn times(matrix: &Mat<f64>, vector: &[f64]) -> Vec<f64> {
    product(matrix.as_ref(), MatRef::from_column_major_slice(vector, vector.len(), 1)).col_as_slice(0).to_vec()
}

#[cfg(test)]
mod tests {
    use faer::mat;
    use mv_linalg::{ClassStatistics, Embeddings, Labels};

    use super::*;

    fn assert_close(found: &[f64], expected: &[f64]) {
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-11), "{found:?} is not {expected:?}");
    }

    fn entries(matrix: &Mat<f64>) -> Vec<f64> {
        [matrix.col_as_slice(0), matrix.col_as_slice(1)].concat()
    }

    #[test]
    fn one_plain_step_matches_the_reference_values() {
        let rows = Embeddings::new(vec![1.0, 2.0, 0.0, 1.0, 2.0, 1.0, 1.0, -1.0, 3.0, 0.0, -2.0, -3.0], 2).unwrap();
        let rows = rows.with_labels(Labels::from_names(["0", "0", "1", "1", "1", "2"])).unwrap();
        let statistics = ClassStatistics::of(&rows).unwrap();
        let evidence =
            Evidence::new(&statistics, &[0.0; 2], Mat::identity(2, 2).as_ref(), statistics.within()).unwrap();
        let (between, within) = (mat![[2.0, 0.5], [0.5, 1.0]], mat![[1.0, 0.25], [0.25, 2.0]]);

        let start = Estimate::new(Parameters { mean: vec![0.5, -1.0], between, within }, &evidence).unwrap();
        assert_close(&start.between_variances, &[2.0, 0.451612903226]);
        assert_close(&[6.0 * start.log_likelihood_per_sample], &[-21.699982931519]);

        let next = start.step(&evidence, false).unwrap();
        assert_close(&next.mean, &[0.373015873016, -0.658995384651]);
        assert_close(&entries(&next.between), &[1.911615016377, 0.917001079627, 0.917001079627, 1.251427713355]);
        assert_close(&entries(&next.within), &[0.942668178382, 0.541495908358, 0.541495908358, 1.728944590563]);
        assert_close(&[6.0 * Estimate::new(next, &evidence).unwrap().log_likelihood_per_sample], &[-20.560782720530]);
    }
}
