/// What can go wrong in training or embedding.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of range.
    #[error("{name} is {value}, but it must be {allowed}")]
    Setting {
        /// The setting.
        name: &'static str,
        /// What it was.
        value: String,
        /// What it may be.
        allowed: String,
    },
    /// There is nothing to tell apart.
    #[error(
        "training needs at least two classes, but the data has {0}; put each class's images in a folder of its own, \
         or check a table's label column"
    )]
    TooFewClasses(usize),
    /// Nothing shows how a class varies.
    #[error(
        "each of the {0} classes has a single sample, so how a class varies cannot be learned; \
         give some classes two or more"
    )]
    NoRepeatedClass(usize),
    /// The data is not of the kind or the shape that the model takes.
    #[error("the data is {found}, but the model takes {expected}")]
    InputShape {
        /// What the model takes.
        expected: String,
        /// What it was given.
        found: String,
    },
    /// The loss or the weights stopped being finite, or the loss ended far above that of guessing.
    #[error(
        "training diverged in epoch {epoch}: the loss or the weights blew up; \
         lower the learning rate from {learning_rate:?}, say to {:?}, or lambda if you raised it", learning_rate / 10.0
    )]
    Diverged {
        /// The epoch, from 1.
        epoch: usize,
        /// The peak learning rate.
        learning_rate: f64,
    },
    /// The checkpoint to resume from belongs to another run.
    #[error("{} is of a run with {difference}; give the same data and settings, or start afresh", path.display())]
    OtherRun {
        /// The checkpoint.
        path: std::path::PathBuf,
        /// What that run had.
        difference: String,
    },
    /// The observer asked to stop.
    #[error("stopped on request")]
    Cancelled,
    /// A model file could not be read or written.
    #[error(transparent)]
    File(#[from] mv_core::Error),
    /// An image could not be read.
    #[error(transparent)]
    Data(#[from] mv_data::Error),
    /// The embeddings are not usable.
    #[error(transparent)]
    Embeddings(#[from] mv_linalg::Error),
    /// The network could not be built or run.
    #[error(transparent)]
    Network(#[from] mv_models::Error),
    /// The loss could not be computed.
    #[error(transparent)]
    Loss(#[from] mv_loss::Error),
    /// candle failed.
    #[error(transparent)]
    Candle(#[from] candle_core::Error),
}

/// The result of this crate's fallible functions.
pub type Result<T> = std::result::Result<T, Error>;
