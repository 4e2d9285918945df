//! Images: listed by an [`ImageSource`], and taken through `decode`, `regions` and `fit` into an [`ImageSet`].

mod centre;
mod cifar;
mod classes;
mod crop;
mod decode;
mod fit;
mod folder;
mod labelled;
mod layout;
mod listing;
mod load;
mod memory;
mod pixels;
mod recordio;
mod regions;
mod set;
mod source;
mod spec;
mod stages;
mod store;
mod tree;
mod webp;
mod zipped;

pub use centre::CentreCut;
pub use classes::ClassDepth;
pub use labelled::LabelledImages;
pub use layout::holds_images;
pub use mv_core::Crop;
pub use regions::{FindRegions, Region, RegionError};
pub use set::ImageSet;
pub use source::ImageSource;
pub use spec::ImageSpec;
