//! The one trait for anything that embeds images.

use mv_core::Observer;
use mv_data::{ImageSet, ImageSpec};
use mv_linalg::{Embeddings, Projection};
use mv_onnx::{Graph, Value};
use mv_pretrained::Backbone;
use mv_train::Model;

use crate::Result;

/// Anything that embeds images: a network that was trained here, a pretrained or tuned backbone, an adapter on either, or a model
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

    /// Itself, if it is a pretrained model as it came.
    fn backbone(&self) -> Option<&Backbone> {
        None
    }

    /// Adds it to an ONNX graph, and gives its embeddings of these channels-first `images` from 0 to 255. `None`, with
    /// the graph as it was, if it has no such form.
    fn in_onnx(&self, graph: &Graph, images: &Value, observer: &dyn Observer) -> Result<Option<Value>> {
        let _ = (graph, images, observer);
        Ok(None)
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

    fn backbone(&self) -> Option<&Backbone> {
        Some(self)
    }

    fn in_onnx(&self, graph: &Graph, images: &Value, observer: &dyn Observer) -> Result<Option<Value>> {
        Ok((!self.is_onnx()).then(|| self.in_onnx(graph, images, observer)).transpose()?)
    }
}

impl ImageModel for Model {
    fn dimensions(&self) -> usize {
        self.dimensions()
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

    fn in_onnx(&self, graph: &Graph, images: &Value, observer: &dyn Observer) -> Result<Option<Value>> {
        Ok(Some(self.in_onnx(graph, images, observer)?))
    }
}

/// A network for vectors, on the embeddings of another model.
pub(super) struct Adapted {
    pub base: Box<dyn ImageModel>,
    pub adapter: Model,
}

impl ImageModel for Adapted {
    fn dimensions(&self) -> usize {
        self.adapter.dimensions()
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

    fn in_onnx(&self, graph: &Graph, images: &Value, observer: &dyn Observer) -> Result<Option<Value>> {
        Ok(self
            .base
            .in_onnx(graph, images, observer)?
            .map(|rows| self.adapter.in_onnx(graph, &rows, observer))
            .transpose()?)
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

    fn in_onnx(&self, graph: &Graph, images: &Value, observer: &dyn Observer) -> Result<Option<Value>> {
        let basis = self.directions.basis();
        let weights = Vec::from_iter(basis.row_iter().flat_map(|row| row.iter().map(|&value| value as f32)));
        let mean = Vec::from_iter(self.directions.mean().iter().map(|&value| value as f32));
        let centred =
            self.whole.in_onnx(graph, images, observer)?.map(|rows| graph.apply("Sub", &[&rows, &graph.list(&mean)]));
        Ok(centred.map(|rows| graph.dense(&rows, &weights, &vec![0.0; basis.ncols()])))
    }
}
