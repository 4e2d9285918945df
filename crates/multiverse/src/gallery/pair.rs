//! Same or not, by a gallery's model and scorer.

use mv_core::Observer;
use mv_gallery::Store;
use mv_linalg::Embeddings;
use mv_metric::Calibration;

use super::open::Gallery;
use crate::data::{Labelled, Rows};
use crate::scoring::{PairJudge, embed_pair};
use crate::{Answer, Data, Error, Result};

/// What a [`Gallery`] is asked about a pair.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PairQuestion {
    /// Give a probability and a yes or no even where the scorer is unsure, or the input unfamiliar.
    pub always_decide: bool,
}

impl Gallery {
    /// Says whether two images or two vectors show the same thing, as a [`Verifier`](crate::Verifier) would.
    ///
    /// The scorer is the one that the gallery was opened or made with, and never one that it has fitted for itself. A
    /// gallery does not keep what tells an unfamiliar image, so that takes the verifier's own file in its options.
    ///
    /// # Errors
    ///
    /// It fails if the gallery is missing, or if the data are not two usable samples that fit it.
    pub fn same(&self, pair: impl Into<Data>, question: PairQuestion, observer: &dyn Observer) -> Result<Answer> {
        let pair = pair.into();
        let store = self.store()?;
        let rows = self.read_pair(&pair, &store, observer)?;
        let scoring = store.scoring();
        let scorer = self.named_scorer()?.unwrap_or(scoring.scorer());

        let mut calibration = scorer.calibration;
        if question.always_decide {
            calibration = calibration.map(Calibration::always_deciding);
        }
        let models = &self.vector_reader.model().options.face_models;
        let is_plain = calibration.is_none() && scorer.scorer.is_plain_cosine();
        let published =
            scorer.pipeline.as_ref().filter(|_| is_plain).and_then(|pipeline| models.threshold_for(pipeline));
        PairJudge { scorer, calibration, published, keeps_poor: pair.reading.keep_poor }.answer(&rows, observer)
    }

    /// The two rows of a pair, in the gallery's features.
    fn read_pair(&self, pair: &Data, store: &Store, observer: &dyn Observer) -> Result<Embeddings> {
        let mut features = self.features_of(store);
        let rows = if pair.has_images_to_embed() {
            let images = pair.images()?;
            check_count(images.len())?;
            let embedder = self.vector_reader.embedder_for(pair, Some(&features), observer)?;
            Rows::Given(embed_pair(&embedder, pair, &images, observer)?)
        } else {
            pair.vectors(Labelled::Maybe, Some(&features), observer)?
        };
        check_count(rows.embeddings().rows())?;
        self.vector_reader.align(rows, pair, &mut features, observer)
    }
}

fn check_count(found: usize) -> Result<()> {
    if found == 2 { Ok(()) } else { Err(Error::NotAPair { found }) }
}
