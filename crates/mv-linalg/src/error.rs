//! What can be wrong with embeddings, labels and the statistics asked of them.

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Input that cannot be analysed. Rows and columns count from 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    #[error("the embeddings have no dimensions; give at least one feature per row")]
    NoDimensions,

    #[error("there are no rows; give at least one embedding")]
    NoRows,

    #[error("{values} values do not fill rows of {dimensions}; give every row the same length")]
    Ragged { values: usize, dimensions: usize },

    #[error(
        "row {row} (counting from 0) has {found} values, and the first has {expected}; give every row the same length"
    )]
    UnevenRow { row: usize, expected: usize, found: usize },

    #[error("row {row}, column {column} (counting from 0) is {value}; remove the row or replace the value")]
    NonFinite { row: usize, column: usize, value: f64 },

    #[error("there are {found} {what} for {rows} rows; give exactly one per row")]
    LengthMismatch { what: &'static str, rows: usize, found: usize },

    #[error("the embeddings have no labels; give the class of each row")]
    Unlabelled,

    #[error("row {row} has class index {index}, but only {classes} classes are named; name every class")]
    UnknownClass { row: usize, index: u32, classes: usize },

    #[error("two classes are both named `{name}`; give each class its own name")]
    DuplicateClass { name: String },

    #[error("expected {expected} dimensions but found {found}; use embeddings that come from the same model")]
    DimensionMismatch { expected: usize, found: usize },

    #[error("{found} dimensions are more than the {limit} that covariances support; reduce the features first")]
    TooManyDimensions { found: usize, limit: usize },

    #[error("the variation between classes cannot be estimated from {found} class(es); give at least two")]
    TooFewClasses { found: usize },

    #[error(
        "the variation within classes cannot be estimated, as no class has two samples; \
         give several samples of some classes"
    )]
    NoRepeatedClass,

    #[error("all rows are the same, so there is no variation to analyse; check how the embeddings were made")]
    NoVariance,

    #[error(
        "the rows of each class are all the same, so there is no variation within classes; \
         give differing samples of some classes"
    )]
    NoWithinClassVariance,

    #[error("the values are too large to compute with; scale them down")]
    Overflow,

    #[error("a {rows} x {columns} matrix is not square; give a symmetric matrix")]
    NotSquare { rows: usize, columns: usize },

    #[error("the eigenvalue solver did not converge; rescale the features to similar sizes")]
    NoConvergence,

    /// A [`RowSource`](crate::RowSource) failed to deliver its rows. The message says where they were to come from.
    #[error("{message}")]
    Unreadable { message: String },

    #[error("an ensemble has no members; give at least one set of embeddings")]
    NoMembers,

    #[error("member {member} (counting from 0) of the ensemble has the id `{id}` twice; give each row its own id")]
    DuplicateId { member: usize, id: String },

    #[error(
        "member {member} (counting from 0) of the ensemble lacks {count} id(s) that another has, starting with `{}`; \
         embed the same samples with every model",
        first.join("`, `")
    )]
    MissingIds { member: usize, count: usize, first: Vec<String> },

    #[error("{name} is {value}; it must be {requirement}")]
    InvalidSetting { name: &'static str, value: f64, requirement: &'static str },
}

impl Error {
    /// Whether the message says which file is at fault. If not, a caller who knows the file should add it.
    pub fn names_its_file(&self) -> bool {
        matches!(self, Self::Unreadable { .. })
    }

    /// A value computed from finite input is non-finite by overflow, and its position would mislead.
    pub(crate) fn of_computed_values(self) -> Self {
        if matches!(self, Self::NonFinite { .. }) { Self::Overflow } else { self }
    }
}
