//! Labelled images: listed by an [`ImageSource`], decoded into an [`ImageSet`].

mod centre;
mod cifar;
mod crop;
mod decode;
mod folder;
mod layout;
mod listing;
mod pixels;
mod recordio;
mod set;
mod source;
mod spec;
mod store;
mod tree;
mod webp;
mod zipped;

pub use centre::CentreCut;
pub use mv_core::Crop;
pub use layout::holds_images;
pub use set::ImageSet;
pub use source::ImageSource;
pub use spec::ImageSpec;
