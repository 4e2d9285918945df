//! Exact expectation-maximisation for the two-covariance model, from class statistics alone.
//!
//! Three coordinate spaces occur. *Kept* coordinates are the caller's, and `Sw` has full rank in them. In
//! *diagonal* coordinates `z = W'(x - mu)`, `Sw = I` and `Sb = diag(g)`. *Latent* coordinates `u = h / sqrt(g)`
//! give each class's hidden offset a standard normal prior, and stay well defined where `g = 0`.

use std::f64::consts::TAU;

use faer::{Mat, MatRef};
use mv_linalg::SymmetricEigen;
use mv_linalg::dense::{add_scaled, cholesky_whitener, congruence, product, scatter};

use super::evidence::Evidence;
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
    /// In diagonal coordinates, one row per entry of the evidence.
    class_means: Mat<f64>,
}

/// The distribution of each class's latent vector given its rows; one row per entry of the evidence.
struct Posterior {
    means: Mat<f64>,
    variances: Mat<f64>,
}

/// The map `z = intercept + loading u` from latent to diagonal coordinates.
struct Link {
    intercept: Vec<f64>,
    loading: Mat<f64>,
}

impl Estimate {
    pub(super) fn new(parameters: Parameters, evidence: &Evidence) -> Result<Self> {
        let Parameters { mean, between, within } = parameters;
        let whitener = cholesky_whitener(within.as_ref()).ok_or(Error::SingularWithin)?;
        let eigen = SymmetricEigen::new(congruence(between.as_ref(), whitener.as_ref()).as_ref())?;
        let between_variances: Vec<f64> = eigen.values().iter().map(|g| g.max(0.0)).collect();
        let diagonaliser = product(whitener.as_ref(), eigen.vectors());
        let class_means = product(less(&evidence.class_means, &mean).as_ref(), diagonaliser.as_ref());

        let spread = product(evidence.within.as_ref(), diagonaliser.as_ref());
        let mut deviance = 0.0;
        for (k, g) in between_variances.iter().enumerate() {
            let entries = evidence.sizes.iter().zip(&evidence.row_shares).zip(class_means.col_as_slice(k));
            let of_means: f64 =
                entries.map(|((n, share), z)| share * ((n * g).ln_1p() / n + z * z / (1.0 + n * g))).sum();
            let of_residuals = dot(diagonaliser.col_as_slice(k), spread.col_as_slice(k));
            // The whitener is triangular, so its diagonal gives ln det Sw.
            deviance += TAU.ln() - 2.0 * whitener[(k, k)].ln() + of_residuals + of_means;
        }
        if !deviance.is_finite() {
            return Err(Error::SingularWithin);
        }
        let restorer = product(within.as_ref(), diagonaliser.as_ref());
        let log_likelihood_per_sample = -deviance / 2.0;
        Ok(Self { mean, diagonaliser, between_variances, log_likelihood_per_sample, restorer, class_means })
    }

    /// One iteration. Plain EM holds the link at `z = sqrt(g) u`; parameter-expanded EM fits it too.
    pub(super) fn step(&self, evidence: &Evidence, expand: bool) -> Result<Parameters> {
        let posterior = self.posterior(evidence);
        let link = if expand { self.fitted_link(&posterior, evidence)? } else { self.current_link() };
        let to_kept = product(self.restorer.as_ref(), link.loading.as_ref());

        let (latent_mean, latent_covariance) = posterior.moments(&evidence.class_shares);
        let between = congruence(latent_covariance.as_ref(), to_kept.transpose());
        let shift = plus(&link.intercept, &times(&link.loading, &latent_mean));
        let mean = plus(&self.mean, &times(&self.restorer, &shift));

        // Within classes lies what the link leaves unexplained, and the uncertainty about the latent vectors.
        let mut residuals = less(&self.class_means, &link.intercept);
        add_scaled(&mut residuals, -1.0, &product(posterior.means.as_ref(), link.loading.transpose()));
        let unexplained = weighted_scatter(&residuals, &evidence.row_shares);
        let uncertainty = diagonal(&weighted_mean(&posterior.variances, &evidence.row_shares));
        let mut within = evidence.within.clone();
        add_scaled(&mut within, 1.0, &congruence(unexplained.as_ref(), self.restorer.transpose()));
        add_scaled(&mut within, 1.0, &congruence(uncertainty.as_ref(), to_kept.transpose()));
        Ok(Parameters { mean, between, within })
    }

    /// Corrects the starting estimate, which counts the noise in each class mean as variance between classes.
    /// With equal class sizes this is the maximum, wherever it leaves some variance.
    pub(super) fn debiased(&self, evidence: &Evidence) -> Parameters {
        let classes_per_row: f64 = evidence.row_shares.iter().zip(&evidence.sizes).map(|(share, n)| share / n).sum();
        let noise = classes_per_row / (1.0 - classes_per_row);
        let moved: Vec<f64> = self.between_variances.iter().map(|g| noise.min(MAX_MOVED_SHARE * g)).collect();
        let restored = |variances: Vec<f64>| congruence(diagonal(&variances).as_ref(), self.restorer.transpose());
        Parameters {
            mean: self.mean.clone(),
            between: restored(self.between_variances.iter().zip(&moved).map(|(g, moved)| g - moved).collect()),
            within: restored(moved.iter().map(|moved| 1.0 + moved).collect()),
        }
    }

    fn posterior(&self, evidence: &Evidence) -> Posterior {
        let (classes, rank) = self.class_means.shape();
        let (n, g) = (&evidence.sizes, &self.between_variances);
        let deviations: Vec<f64> = g.iter().map(|g| g.sqrt()).collect();
        let variances = Mat::from_fn(classes, rank, |j, k| 1.0 / (1.0 + n[j] * g[k]));
        let means =
            Mat::from_fn(classes, rank, |j, k| n[j] * deviations[k] * variances[(j, k)] * self.class_means[(j, k)]);
        Posterior { means, variances }
    }

    fn current_link(&self) -> Link {
        let deviations: Vec<f64> = self.between_variances.iter().map(|g| g.sqrt()).collect();
        Link { intercept: vec![0.0; deviations.len()], loading: diagonal(&deviations) }
    }

    /// The least-squares regression of the rows on their classes' latent vectors.
    fn fitted_link(&self, posterior: &Posterior, evidence: &Evidence) -> Result<Link> {
        let (classes, rank) = self.class_means.shape();
        let (latent_mean, latent_covariance) = posterior.moments(&evidence.row_shares);
        let weighted =
            Mat::from_fn(classes, rank, |j, k| evidence.row_shares[j] * (posterior.means[(j, k)] - latent_mean[k]));
        let cross_covariance = product(self.class_means.transpose(), weighted.as_ref());
        let whitener = cholesky_whitener(latent_covariance.as_ref()).ok_or(Error::SingularWithin)?;
        let loading = product(product(cross_covariance.as_ref(), whitener.as_ref()).as_ref(), whitener.transpose());

        let mut intercept = weighted_mean(&self.class_means, &evidence.row_shares);
        intercept.iter_mut().zip(times(&loading, &latent_mean)).for_each(|(mean, explained)| *mean -= explained);
        Ok(Link { intercept, loading })
    }
}

impl Posterior {
    /// The mean and covariance of the latent vector of a class drawn with these probabilities.
    fn moments(&self, shares: &[f64]) -> (Vec<f64>, Mat<f64>) {
        let mean = weighted_mean(&self.means, shares);
        let mut covariance = weighted_scatter(&less(&self.means, &mean), shares);
        for (k, variance) in weighted_mean(&self.variances, shares).into_iter().enumerate() {
            covariance[(k, k)] += variance;
        }
        (mean, covariance)
    }
}

fn weighted_mean(rows: &Mat<f64>, shares: &[f64]) -> Vec<f64> {
    (0..rows.ncols()).map(|k| dot(rows.col_as_slice(k), shares)).collect()
}

fn weighted_scatter(rows: &Mat<f64>, shares: &[f64]) -> Mat<f64> {
    scatter(rows.nrows(), rows.ncols(), &|j, vector| {
        let weight = shares[j].sqrt();
        vector.iter_mut().zip(rows.row(j).iter()).for_each(|(out, value)| *out = weight * value);
    })
}

fn diagonal(values: &[f64]) -> Mat<f64> {
    Mat::from_fn(values.len(), values.len(), |i, k| if i == k { values[k] } else { 0.0 })
}

fn less(rows: &Mat<f64>, vector: &[f64]) -> Mat<f64> {
    Mat::from_fn(rows.nrows(), rows.ncols(), |j, k| rows[(j, k)] - vector[k])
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
            Evidence::new(statistics.class_counts(), &statistics.class_means().to_owned(), statistics.within())
                .unwrap();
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
