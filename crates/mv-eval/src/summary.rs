//! The mean of the folds' results, and how far to trust it.

/// The mean of at least two values, and their sample deviation over the square root of `independent`.
pub(crate) fn mean_and_standard_error(values: &[f64], independent: usize) -> (f64, f64) {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0);
    (mean, (variance / independent as f64).sqrt())
}
