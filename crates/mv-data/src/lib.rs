//! Readers and writers for images and embeddings.
//!
//! | To | Use |
//! |---|---|
//! | List a folder of images, a zip of one, or CIFAR-100 | [`ImageSource`] |
//! | Decode it for a model | [`ImageSource::load`], [`ImageSpec`], [`ImageSet`] |
//! | Make a row of each face, or of any other part | [`FindRegions`] |
//! | Work with no data at hand | [`generate_glyphs`] |
//! | Read a text table, or vectors in any other form | [`read_vectors`] |
//! | Fit on more rows than memory holds | [`StreamedVectors`] |
//! | Exchange embeddings with NumPy or PyTorch | [`read_embeddings`], [`write_embeddings`] |
//! | Read pairs to verify, or scores to evaluate | [`read_pairs`], [`read_scores`] |
//!
//! ```
//! use mv_linalg::Embeddings;
//!
//! // Three generated characters, written four times each.
//! let images = mv_data::generate_glyphs(0, 3, 4, 16, 7)?;
//! let mut pixels = vec![0; images.len() * 16 * 16];
//! for (row, image) in pixels.chunks_mut(16 * 16).enumerate() {
//!     images.read(row, image)?;
//! }
//!
//! // Raw pixels are the simplest embedding there is.
//! let embeddings = Embeddings::new(pixels.into_iter().map(f64::from).collect(), 16 * 16)?
//!     .with_labels(images.labels().clone())?;
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("pixels.npz");
//! mv_data::write_embeddings(&path, &embeddings)?;
//! assert_eq!(mv_data::read_embeddings(&path)?, embeddings);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod archive;
mod arrays;
mod embeddings_file;
mod error;
mod file;
mod formats;
mod glyphs;
mod images;
mod pickle;
mod table;
mod text;
mod trials;
mod unlabelled;
mod unsupported_images;
mod vector_options;
mod vectors;
mod warning;
mod wording;

pub use arrays::check_names;
pub use embeddings_file::{
    check_embeddings_path, holds_embeddings, read_embeddings, write_embeddings, write_private_embeddings,
};
pub use error::{Error, Result, UnreadableImage};
pub use glyphs::generate_glyphs;
/// The crate whose images [`ImageSource::from_images`] and [`FindRegions`] take.
pub use image;
pub use images::{
    CentreCut, ClassDepth, Crop, FindRegions, Framing, ImageSet, ImageSource, ImageSpec, LabelledImages, LeftOut,
    Levels, Region, RegionError, WithoutRegions, claimed_pixels, holds_images, in_colour, names_a_split,
    numbered_region, resized,
};
pub use trials::{
    Enrolment, JoinedPairs, PairList, ScoreList, read_enrolment, read_pairs, read_scores, read_scores_with_key,
};
pub use unlabelled::{UNLABELLED, unlabelled_names};
pub use vector_options::VectorOptions;
pub use vectors::{
    StreamedVectors, Vectors, lists_clusters, names_samples, read_groups, read_vectors, with_labels_from,
};
pub use warning::Warning;
