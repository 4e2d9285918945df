//! What can go wrong in fitting or using a scorer.

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure to fit, load or apply a scorer. Rows count from 0.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    /// The embeddings cannot be used.
    #[error(transparent)]
    Data(#[from] mv_linalg::Error),

    /// A saved scorer cannot be read or written.
    #[error(transparent)]
    File(#[from] mv_core::Error),

    #[error("{name} is {value}; it must be {requirement}")]
    InvalidSetting { name: &'static str, value: f64, requirement: &'static str },

    #[error("row {row} is asked for, but there are {rows} rows; use the embeddings that the pairs were made for")]
    NoSuchRow { row: usize, rows: usize },

    #[error(
        "the two sides hold {left} and {right} prepared values per row; \
         prepare both with one scorer, from embeddings of the same length"
    )]
    MismatchedSides { left: usize, right: usize },

    #[error("the within-class covariance is singular; raise the ridge or the rank threshold")]
    SingularWithin,

    #[error("fitting was cancelled")]
    Cancelled,
}
