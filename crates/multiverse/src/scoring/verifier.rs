//! Same or not, for two images.

use std::path::Path;

use image::DynamicImage;
use mv_core::Observer;
use mv_data::ImageSource;
use mv_linalg::Embeddings;
use mv_metric::{Calibration, Cosine, LearnedMetric, SavedScorer, ScorerKind};

use super::answer::{Answer, PairJudge};
use super::opened::OpenedScorer;
use super::source::ScorerSource;
use crate::embedding::{Named, Opener};
use crate::expected_pipeline::ExpectedPipeline;
use crate::faces::PublishedThreshold;
use crate::{Data, Embedder, Error, ModelOptions, Result};

/// A model and a scorer, which together say whether two images show the same thing.
///
/// ```no_run
/// use multiverse::{Silent, Verifier};
///
/// let verifier = Verifier::for_faces(&Silent)?;
/// let answer = verifier.same("first.jpg", "second.jpg", &Silent)?;
/// println!("{answer}");
/// # Ok::<(), multiverse::Error>(())
/// ```
#[derive(Debug)]
pub struct Verifier {
    embedder: Embedder,
    scorer: SavedScorer,
    /// The threshold that a model's makers give for plain cosine.
    published: Option<PublishedThreshold>,
    keeps_poor: bool,
}

impl Verifier {
    /// Opens a file from [`Compare`](crate::Compare) with the model that it remembers. Any other model is scored by
    /// plain cosine, which gives no decision.
    ///
    /// # Errors
    ///
    /// It fails if the file or its model cannot be read, or if that model has changed since.
    pub fn open(model: impl AsRef<Path>, observer: &dyn Observer) -> Result<Self> {
        Self::open_with(model, None, &ModelOptions::default(), observer)
    }

    /// Says whether two photos show the same person, with no set-up: by the [default models](crate::FaceModels), which
    /// are downloaded on first use, and the threshold that is published for them.
    pub fn for_faces(observer: &dyn Observer) -> Result<Self> {
        let options = ModelOptions::for_faces();
        Self::open_with(&options.face_models.recogniser.source, None, &options, observer)
    }

    /// Opens a model with these options, and with another scorer than its own if one is given.
    ///
    /// # Errors
    ///
    /// It fails if the model or the scorer cannot be read, or if the scorer was fitted to another model's embeddings.
    pub fn open_with(
        model: impl AsRef<Path>,
        scorer: Option<ScorerSource>,
        options: &ModelOptions,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let model = model.as_ref();
        let opener = Opener::new(options, observer)?;
        let model_name = model.display().to_string();
        let (embedder, scorer, scorer_name) = match scorer {
            Some(source) => {
                let scorer = source.open()?;
                let name = source.to_string();
                let expected = scorer.saved().and_then(|saved| expected_by(saved, &name));
                (opener.embedder_like(model, expected)?, scorer, name)
            }
            None => {
                let named = opener.named(model)?;
                let scorer = match &named {
                    Named::Scorer(own) => OpenedScorer::Saved(own.clone().into()),
                    Named::Backbone(_) | Named::Network(_) => OpenedScorer::Unfitted(ScorerKind::Cosine.into()),
                };
                (opener.embedder(named, model)?, scorer, model_name.clone())
            }
        };
        let is_plain_cosine = scorer.saved().is_none() && scorer.kind() == ScorerKind::Cosine;
        let published = options.face_models.threshold_for(embedder.pipeline()).filter(|_| is_plain_cosine);
        let scorer = match scorer {
            OpenedScorer::Saved(scorer) => *scorer,
            OpenedScorer::Unfitted(recipe) => plain_scorer(recipe.kind(), embedder.model().dimensions())?,
        };
        let verifier = Self { embedder, scorer, published, keeps_poor: false };
        verifier.check(&model_name, &scorer_name, options.allow_other_model, observer)?;
        Ok(verifier)
    }

    /// Joins an embedder to a scorer that was fitted to its embeddings.
    ///
    /// # Errors
    ///
    /// It fails if the scorer was fitted to another model's embeddings, or takes another number of dimensions.
    pub fn new(embedder: Embedder, scorer: SavedScorer, observer: &dyn Observer) -> Result<Self> {
        let model_name = embedder.pipeline().pinned();
        let verifier = Self { embedder, scorer, published: None, keeps_poor: false };
        verifier.check(&model_name, "the scorer", false, observer)?;
        Ok(verifier)
    }

    /// Makes it give a probability and a yes or no even where it is unsure or an image is unfamiliar.
    #[must_use]
    pub fn always_deciding(mut self) -> Self {
        self.scorer.calibration = self.scorer.calibration.map(Calibration::always_deciding);
        self
    }

    /// Makes it decide on [poor](crate::Poor) faces too, though strangers among them will match.
    #[must_use]
    pub fn keeping_poor(self) -> Self {
        Self { keeps_poor: true, ..self }
    }

    /// What embeds the images.
    pub fn embedder(&self) -> &Embedder {
        &self.embedder
    }

    /// What scores the embeddings.
    pub fn scorer(&self) -> &SavedScorer {
        &self.scorer
    }

    /// Compares two image files.
    ///
    /// # Errors
    ///
    /// It fails if an image cannot be read, if it lacks a face that is looked for, or if its embedding is all zeros.
    pub fn same(&self, a: impl AsRef<Path>, b: impl AsRef<Path>, observer: &dyn Observer) -> Result<Answer> {
        let files = [a.as_ref(), b.as_ref()];
        if let Some(folder) = files.into_iter().find(|file| file.is_dir()) {
            return Err(Error::FolderForImage { path: folder.into() });
        }
        self.answer(ImageSource::from_files(&files), observer)
    }

    /// Compares two images that are in memory.
    pub fn same_images(&self, a: DynamicImage, b: DynamicImage, observer: &dyn Observer) -> Result<Answer> {
        self.answer(ImageSource::from_images(vec![a, b]), observer)
    }

    fn answer(&self, images: ImageSource, observer: &dyn Observer) -> Result<Answer> {
        let rows = embed_pair(&self.embedder, &images.clone().into(), &images, observer)?;
        let calibration = self.scorer.calibration;
        let judge =
            PairJudge { scorer: &self.scorer, calibration, published: self.published, keeps_poor: self.keeps_poor };
        judge.answer(&rows, observer)
    }

    /// Checks that the scorer is for the model's embeddings. The names are for messages.
    fn check(
        &self,
        model_name: &str,
        scorer_name: &str,
        allows_other_model: bool,
        observer: &dyn Observer,
    ) -> Result<()> {
        if let Some(expected) = expected_by(&self.scorer, scorer_name) {
            let found = self.embedder.pipeline();
            let subject = if expected.has_model_of(found) { "this run" } else { "this pair" };
            let refusal = || Error::OtherModel {
                scorer: scorer_name.into(),
                fitted_to: expected.pipeline.pinned(),
                model: model_name.into(),
            };
            expected.check(found, subject, allows_other_model, refusal, observer)?;
        }
        let expected = self.scorer.dimensions;
        let found = self.embedder.model().dimensions();
        if expected != found {
            return Err(Error::OtherDimensions {
                scorer: scorer_name.into(),
                expected,
                model: model_name.into(),
                found,
            });
        }
        Ok(())
    }
}

/// Embeds both `images` of `data`. Each that cannot be read gets an error of its own.
pub(crate) fn embed_pair(
    embedder: &Embedder,
    data: &Data,
    images: &ImageSource,
    observer: &dyn Observer,
) -> Result<Embeddings> {
    match embedder.embed_listed(data, images, observer) {
        Err(Error::Data(mv_data::Error::UnreadableImages { images, .. })) => {
            let errors = images.into_iter().map(|image| Error::UnreadableImage { image: image.id, cause: image.cause });
            Err(Error::Several(errors.collect()))
        }
        outcome => outcome,
    }
}

/// The pipeline whose embeddings the scorer of this `name` was fitted to, if it records one.
fn expected_by<'a>(scorer: &'a SavedScorer, name: &'a str) -> Option<ExpectedPipeline<'a>> {
    Some(ExpectedPipeline { pipeline: scorer.pipeline.as_ref()?, owner: name })
}

/// A scorer of this kind that is fitted to nothing, since two images give no spread to standardise by.
fn plain_scorer(kind: ScorerKind, dimensions: usize) -> Result<SavedScorer> {
    match kind {
        ScorerKind::Cosine => Ok(SavedScorer::new(Cosine::default(), dimensions)),
        ScorerKind::Euclidean => Ok(SavedScorer::new(LearnedMetric::plain_euclidean(dimensions)?, dimensions)),
        ScorerKind::JointBayesian | ScorerKind::Lmnn(_) | ScorerKind::Adapter => {
            Err(mv_linalg::Error::Unlabelled.into())
        }
    }
}
