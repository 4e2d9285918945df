//! How many directions an embedding uses, and how well they separate the classes.

use faer::Mat;

use crate::{ClassStatistics, Embeddings, Result, SymmetricEigen};

const EFFECTIVE_VARIANCE_SHARE: f64 = 0.99;
/// A ratio that would be infinite is capped a little above this.
const UNBOUNDED_FISHER_RATIO: f64 = 1e9;

/// The spectra of labelled embeddings. Each has one entry per dimension, descends and is never negative.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Spectra {
    /// The eigenvalues of `sum_i x_i x_i'`, which is neither centred nor divided by the number of rows.
    pub kernel: Vec<f64>,
    /// The solutions `g` of `Sb v = g Sw v`, then a zero for each direction in which nothing varies.
    pub fisher: Vec<f64>,
    /// How many principal directions hold 99% of the variance about the mean.
    pub effective_rank: usize,
}

impl Spectra {
    /// The spectra of embeddings with at least two classes, one of which has two rows.
    pub fn of(embeddings: &Embeddings) -> Result<Self> {
        Self::from_statistics(&ClassStatistics::of(embeddings)?)
    }

    /// The spectra of rows that were streamed.
    pub fn from_statistics(statistics: &ClassStatistics) -> Result<Self> {
        let mut fisher = statistics.fisher()?.values().to_vec();
        fisher.resize(statistics.dimensions(), 0.0);
        let effective_rank = effective_rank(&spectrum(&statistics.total())?);
        Ok(Self { kernel: spectrum(&kernel(statistics))?, fisher, effective_rank })
    }

    /// The sum of the Fisher ratios, unless there are too few rows for the classes to vary in every direction.
    pub fn fisher_sum(&self) -> Option<f64> {
        Some(self.fisher.iter().sum()).filter(|&sum| sum < UNBOUNDED_FISHER_RATIO)
    }
}

pub(crate) fn kernel(statistics: &ClassStatistics) -> Mat<f64> {
    let (total, mean, rows) = (statistics.total(), statistics.mean(), statistics.rows() as f64);
    Mat::from_fn(mean.len(), mean.len(), |i, j| rows * (total[(i, j)] + mean[i] * mean[j]))
}

fn spectrum(semi_definite: &Mat<f64>) -> Result<Vec<f64>> {
    Ok(SymmetricEigen::new(semi_definite.as_ref())?.values().iter().map(|value| value.max(0.0)).collect())
}

pub(crate) fn effective_rank(variances: &[f64]) -> usize {
    let wanted = EFFECTIVE_VARIANCE_SHARE * variances.iter().sum::<f64>();
    let held_before_each = variances.iter().scan(0.0, |held, variance| Some(std::mem::replace(held, *held + variance)));
    held_before_each.take_while(|&held| held < wanted).count()
}
