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

    #[error("{name} is a {rows} x {columns} matrix that cannot be used; it must be {requirement}")]
    InvalidMatrix { name: &'static str, rows: usize, columns: usize, requirement: &'static str },

    #[error(
        "row {row} (counting from 0) lies outside the metric's domain, where distances do not exist; \
         remove the row, or use a flat or elliptic metric"
    )]
    OutsideDomain { row: usize },

    #[error("the metric is singular up to rounding, and this needs its inverse; drop the directions that it ignores")]
    Singular,

    #[error(
        "the metric has no (Sigma, mu, kappa) form, as it is singular or its hyperbolic domain is no ellipsoid; \
         use its transform instead"
    )]
    NoCurvedMahalanobis,

    #[error("the hyperplane has a zero normal or a non-finite offset; give one that divides the space in two")]
    NoHyperplane,

    #[error("the parts of the mixture have the wrong curvatures; give an elliptic metric and then a hyperbolic one")]
    MixtureCurvatures,

    #[error("there are {found} feature names for {dimensions} dimensions; name every dimension or none")]
    FeatureNames { found: usize, dimensions: usize },

    #[error(
        "the top cohort scores of row {row} (counting from 0) are all equal, so they give no scale; \
         use more of them, or a cohort without duplicates"
    )]
    FlatCohort { row: usize },

    #[error("there are {answers} same/not-same answers for {scores} scores; give exactly one per score")]
    AnswerCount { scores: usize, answers: usize },

    #[error("the score of pair {pair} (counting from 0) is {score}; give finite scores")]
    NonFiniteScore { pair: usize, score: f64 },

    #[error("there are no {missing} pairs to calibrate on; give pairs of both kinds")]
    OneKindOfPair { missing: &'static str },

    #[error("the work was cancelled")]
    Cancelled,
}
