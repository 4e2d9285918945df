//! The statistics of a list of numbers, and the quantiles that their intervals rest on.

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

/// The mean, unless there are no values.
pub fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

/// The middle value, or the mean of the two middle ones, unless there are no values.
pub fn median(values: &[f64]) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    Some(sorted[sorted.len().checked_sub(1)? / 2].midpoint(sorted[sorted.len() / 2]))
}

/// The least and the greatest value, unless there are no values.
pub fn range(values: &[f64]) -> Option<(f64, f64)> {
    values.iter().copied().reduce(f64::min).zip(values.iter().copied().reduce(f64::max))
}

/// The normal deviate of a rate, which scales the axes of a DET curve. It is infinite at 0 and 1, and NaN beyond.
pub fn probit(rate: f64) -> f64 {
    if (0.0..=1.0).contains(&rate) { Normal::standard().inverse_cdf(rate) } else { f64::NAN }
}

/// The quantile of Student's t, unless there is no degree of freedom.
pub(crate) fn student(degrees_of_freedom: usize, rate: f64) -> Option<f64> {
    StudentsT::new(0.0, 1.0, degrees_of_freedom as f64).ok().map(|t| t.inverse_cdf(rate))
}

/// The mean of at least two values, and their sample deviation over the square root of `independent`.
pub(crate) fn mean_and_standard_error(values: &[f64], independent: usize) -> (f64, f64) {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0);
    (mean, (variance / independent as f64).sqrt())
}
