//! Photos of people: finding a face in each, and the models that do so unless others are named.

mod crops;
mod models;
mod stage;

pub use crops::{CropFaces, FaceCrops};
pub use models::{FaceModels, PublishedModel};
pub use stage::FaceOptions;
pub(crate) use stage::{FaceStage, without_fixed_crop};
