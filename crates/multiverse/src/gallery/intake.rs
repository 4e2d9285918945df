//! From images or vectors to rows that fit a gallery.

use mv_core::Observer;
use mv_data::{ImageSet, ImageSource};
use mv_linalg::Embeddings;

use crate::data::{Features, Labelled, Rows};
use crate::{Conflict, Data, Embedder, Result};

/// It opens a model once, and only if there is an image to embed.
pub(super) struct Intake {
    /// Those of the gallery, or else of the first rows.
    pub features: Option<Features>,
    embedder: Option<Embedder>,
    takes_all_faces: bool,
}

impl Intake {
    pub fn new(features: Option<Features>, takes_all_faces: bool) -> Self {
        Self { features, embedder: None, takes_all_faces }
    }

    /// A missing file is best described by the reader of vectors.
    pub fn has_images(data: &Data) -> bool {
        data.holds_images() && data.path().is_none_or(std::path::Path::exists)
    }

    pub fn vectors(&mut self, data: &Data, labelled: Labelled, observer: &dyn Observer) -> Result<Embeddings> {
        if self.takes_all_faces {
            return Err(Conflict::ForImages { data: data.to_string() }.of("all_faces"));
        }
        self.admit(data.vectors(labelled, self.features.as_ref(), observer)?, data, observer)
    }

    /// `images` are some of `data`.
    pub fn images(
        &mut self,
        data: &Data,
        images: &ImageSource,
        observer: &dyn Observer,
    ) -> Result<(Embeddings, ImageSet)> {
        let embedder = match self.embedder.take() {
            Some(embedder) => embedder,
            None if self.takes_all_faces => data
                .embedder(self.features.as_ref(), observer)?
                .for_all_faces()
                .ok_or_else(|| Conflict::NeedsFaces.of("all_faces"))?,
            None => data.embedder(self.features.as_ref(), observer)?,
        };
        let loaded = data.load(images, &embedder.loading(), observer)?;
        let rows = self.embedder.insert(embedder).embed_loaded(&loaded, observer)?;
        Ok((self.admit(Rows::Given(rows), data, observer)?, loaded))
    }

    fn admit(&mut self, rows: Rows, data: &Data, observer: &dyn Observer) -> Result<Embeddings> {
        self.features.get_or_insert_with(|| Features::of_rows(data, &rows)).align(rows, data, &data.reading, observer)
    }
}
