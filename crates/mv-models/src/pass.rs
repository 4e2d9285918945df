/// What a forward pass is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pass {
    /// Embedding: no dropout, the running statistics, and no gradient.
    Infer,
    /// Training: dropout, and the batch's own statistics, which also update the running ones.
    Train {
        /// Fixes the dropout masks. Use another for each step.
        seed: u64,
    },
}
