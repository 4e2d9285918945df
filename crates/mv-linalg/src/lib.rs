//! Labelled embeddings, class statistics and Fisher analysis.

mod embeddings;
mod error;
mod labels;

pub use embeddings::Embeddings;
pub use error::{Error, Result};
pub use labels::Labels;
