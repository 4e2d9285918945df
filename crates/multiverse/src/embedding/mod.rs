//! From images to embeddings, with any model.

mod embed;
mod embedder;
mod export;
mod model;
mod open;
mod options;
mod shared;

pub use embed::Embed;
pub(crate) use embed::Job;
pub use embedder::Embedder;
pub use export::{Exported, export};
pub use model::ImageModel;
pub(crate) use open::{Named, Opener, pipeline_of_file, pipeline_of_network};
pub use options::ModelOptions;
