//! The loss's two heavy parts in candle's own operations, for any device and float type.

use candle_core::{Result, Tensor};

/// The cross entropy of `(heads, classes, samples)` products, summed over heads and samples.
pub(crate) fn cross_entropy(products: &Tensor, biases: &Tensor, labels: &[u32]) -> Result<Tensor> {
    let logits = products.broadcast_add(&biases.unsqueeze(2)?)?;
    let shifted = logits.broadcast_sub(&logits.detach().max_keepdim(1)?)?;
    let labels =
        Tensor::new(labels, products.device())?.broadcast_as((products.dim(0)?, 1, labels.len()))?.contiguous()?;
    (shifted.exp()?.sum_keepdim(1)?.log()? - shifted.gather(&labels, 1)?)?.sum_all()
}

/// For `(heads, classes, len)` vectors, the inner product within each class of every two heads: `(classes, pairs)`.
pub(crate) fn head_products(vectors: &Tensor) -> Result<Tensor> {
    let heads = vectors.dim(0)? as u32;
    let below_diagonal = (1..heads).flat_map(|later| (0..later).map(move |earlier| later * heads + earlier));
    let by_class = vectors.transpose(0, 1)?.contiguous()?;
    by_class
        .matmul(&by_class.t()?)?
        .flatten_from(1)?
        .index_select(&Tensor::from_iter(below_diagonal, vectors.device())?, 1)
}
