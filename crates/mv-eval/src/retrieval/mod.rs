//! How well a query's nearest rows share its class.

mod protocols;
mod relevance;
mod result;

pub use protocols::{retrieval, retrieval_by_folds, retrieval_in};
pub use result::{Nearest, QueryFigures, Retrieval, RetrievalEstimates};
