//! Exact nearest neighbours under any scorer, and classification by their vote.

mod classifier;
mod ranks;
mod scan;
mod search;

pub(crate) use classifier::majority;
pub use classifier::{Classification, KnnClassifier};
pub use ranks::{Ranks, Relevance};
pub use scan::Neighbour;
pub use search::{Index, Search};
