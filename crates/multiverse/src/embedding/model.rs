//! The one trait for anything that embeds images.

use mv_core::Observer;
use mv_data::{ImageSet, ImageSpec};
use mv_linalg::{Embeddings, Projection};
use mv_pretrained::Backbone;
use mv_train::Model;

use crate::Result;

/// Anything that embeds images: a network that was trained here, a pretrained backbone, an adapter on either, or a model
/// of your own. [`Embedder::new`](crate::Embedder::new) gives it the rest of the pipeline.
pub trait ImageModel: Send + Sync {
    /// The size of an embedding.
    fn dimensions(&self) -> usize;

    /// The shape that each image is fitted to.
    fn image_spec(&self) -> ImageSpec;

    /// A row for each image, in order. Labels and ids are the embedder's job.
    fn embed(&self, images: &ImageSet, observer: &dyn Observer) -> Result<Embeddings>;

    /// The network that gives the embeddings, if it was trained here and so has heads and classes.
    fn trained(&self) -> Option<&Model> {
        None
    }
}

impl ImageModel for Backbone {
    fn dimensions(&self) -> usize {
        self.dimensions()
    }

    fn image_spec(&self) -> ImageSpec {
        self.image_spec()
    }

    fn embed(&self, images: &ImageSet, observer: &dyn Observer) -> Result<Embeddings> {
        Ok(self.embed(images, observer)?)
    }
}

impl ImageModel for Model {
    fn dimensions(&self) -> usize {
        self.network().dimensions()
    }

    fn image_spec(&self) -> ImageSpec {
        self.image_spec()
    }

    fn embed(&self, images: &ImageSet, observer: &dyn Observer) -> Result<Embeddings> {
        Ok(self.embed(images, observer)?)
    }

    fn trained(&self) -> Option<&Model> {
        Some(self)
    }
}

/// A network for vectors, on the embeddings of another model.
pub(super) struct Adapted {
    pub base: Box<dyn ImageModel>,
    pub adapter: Model,
}

impl ImageModel for Adapted {
    fn dimensions(&self) -> usize {
        self.adapter.network().dimensions()
    }

    fn image_spec(&self) -> ImageSpec {
        self.base.image_spec()
    }

    fn embed(&self, images: &ImageSet, observer: &dyn Observer) -> Result<Embeddings> {
        Ok(self.adapter.embed_vectors(&self.base.embed(images, observer)?, observer)?)
    }

    fn trained(&self) -> Option<&Model> {
        Some(&self.adapter)
    }
}

/// Another model, cut down to some of its directions.
pub(super) struct Cut {
    pub whole: Box<dyn ImageModel>,
    pub directions: Projection,
}

impl ImageModel for Cut {
    fn dimensions(&self) -> usize {
        self.directions.basis().ncols()
    }

    fn image_spec(&self) -> ImageSpec {
        self.whole.image_spec()
    }

    fn embed(&self, images: &ImageSet, observer: &dyn Observer) -> Result<Embeddings> {
        Ok(self.directions.apply(&self.whole.embed(images, observer)?)?)
    }
}
