//! What the work on blocks of rows shares.

/// Rows or templates in a block.
pub(crate) const BLOCK: usize = 512;

/// The sum of these rows of a table.
pub(crate) fn sum_of(table: &mv_linalg::Embeddings, rows: impl IntoIterator<Item = usize>) -> Vec<f64> {
    let mut sum = vec![0.0; table.dimensions()];
    rows.into_iter().for_each(|row| sum.iter_mut().zip(table.row(row)).for_each(|(sum, value)| *sum += value));
    sum
}
