//! A model with the stages before it.

use std::fmt;
use std::path::{Path, PathBuf};

use mv_core::{ClassDigests, Crop, Observer, Pipeline};
use mv_data::{ImageSet, ImageSource, ImageSpec};
use mv_linalg::Embeddings;
use mv_train::Samples;

use super::model::{Chained, ImageModel, VectorStage};
use crate::data::{Loading, refuse_idle_crop, warn_of_poor_faces};
use crate::faces::{FaceStage, without_shared_labels};
use crate::{Data, Error, FaceModels, FaceOptions, Result};

/// Turns images into embeddings that record how they were made.
///
/// ```no_run
/// use multiverse::{Embedder, Silent};
///
/// let embedder = Embedder::open("hf:timm/resnet18.a1_in1k", &Default::default(), &Silent)?;
/// let embeddings = embedder.embed("photos", &Silent)?;
/// assert_eq!(embeddings.dimensions(), 512);
/// # Ok::<(), multiverse::Error>(())
/// ```
pub struct Embedder {
    pub(super) model: Box<dyn ImageModel>,
    pub(super) pipeline: Pipeline,
    pub(super) faces: Option<FaceStage>,
    /// The crop that the caller chose, as against one that a file remembers.
    pub(super) asked_crop: Option<Crop>,
    /// The models that it was read from.
    pub(super) files: Vec<PathBuf>,
}

impl Embedder {
    /// Makes an embedder of your own model. `pipeline` names it, gives the crop, and says whether the model mirrors.
    pub fn new(model: impl ImageModel + 'static, mut pipeline: Pipeline) -> Self {
        if pipeline.faces.is_some() {
            pipeline.set_faces(None);
        }
        // Its name is like that of a file which was trained here, but there are no classes to look for.
        if pipeline.hides_its_classes() {
            pipeline.trained_on = Some(ClassDigests::default());
        }
        Self { model: Box::new(model), pipeline, faces: None, asked_crop: None, files: Vec::new() }
    }

    /// Makes the embedder find and align a face in each photo, for a model of your own that takes aligned faces.
    ///
    /// # Errors
    ///
    /// It fails if the detector cannot be read or downloaded.
    pub fn with_faces(self, options: &FaceOptions, observer: &dyn Observer) -> Result<Self> {
        Ok(self.with_stage(options.open(None, &FaceModels::default(), observer)?))
    }

    /// Makes an embedder that loads images as this one does and records the same pipeline, but runs another `model`.
    ///
    /// That model must give the same embeddings, as one does that passes images on to this embedder's model in batches.
    #[must_use]
    pub fn with_model(&self, model: impl ImageModel + 'static) -> Self {
        Self {
            model: Box::new(model),
            pipeline: self.pipeline.clone(),
            faces: self.faces.clone(),
            asked_crop: self.asked_crop,
            files: self.files.clone(),
        }
    }

    pub(super) fn with_stage(mut self, faces: FaceStage) -> Self {
        self.pipeline.set_faces(Some(faces.settings.clone()));
        self.files.push(faces.settings.detector.clone().into());
        Self { faces: Some(faces), ..self }
    }

    /// The stages and the model, as its embeddings record them.
    pub fn pipeline(&self) -> &Pipeline {
        &self.pipeline
    }

    /// The model itself.
    pub fn model(&self) -> &dyn ImageModel {
        &*self.model
    }

    /// How images are loaded: the model's shape, and the pipeline's crop, framing and levels.
    pub fn image_spec(&self) -> ImageSpec {
        let mut spec = self.model.image_spec();
        spec.crop = self.pipeline.crop;
        spec.framing = self.pipeline.framing;
        spec.levels = self.pipeline.levels;
        spec
    }

    pub(crate) fn loading(&self) -> Loading {
        Loading { spec: self.image_spec(), faces: self.faces.clone() }
    }

    /// Embeds images, with their ids and any labels. Faces come with [what is known of them](Embeddings::faces), and
    /// the poor ones are among them.
    ///
    /// # Errors
    ///
    /// It fails if the data are no images, or on an image that cannot be used and that the data do not say to skip.
    pub fn embed(&self, images: impl Into<Data>, observer: &dyn Observer) -> Result<Embeddings> {
        let data = images.into();
        let rows = self.embed_listed(&data, &data.images()?, observer)?;
        warn_of_poor_faces(rows.faces().unwrap_or_default(), rows.ids().unwrap_or_default(), &data, observer);
        Ok(rows)
    }

    /// Embeds the `images` of `data`, which have been listed already.
    pub(crate) fn embed_listed(
        &self,
        data: &Data,
        images: &ImageSource,
        observer: &dyn Observer,
    ) -> Result<Embeddings> {
        let load = if data.reading.all_faces { Data::load } else { Data::load_some };
        let loaded = load(data, images, &self.loading(), observer)?;
        refuse_idle_crop(self.asked_crop, [&loaded])?;
        let rows = self.embed_known(images, &loaded, observer)?;
        if !data.reading.all_faces {
            return Ok(rows);
        }
        without_shared_labels(rows, &Vec::from_iter((0..loaded.len()).map(|row| loaded.file_row(row))))
    }

    /// Embeds what was `loaded` from the `images`, with the digests by which each row is known again.
    pub(crate) fn embed_known(
        &self,
        images: &ImageSource,
        loaded: &ImageSet,
        observer: &dyn Observer,
    ) -> Result<Embeddings> {
        let which = self.pipeline.faces.as_ref().map(|faces| faces.which).unwrap_or_default();
        let digests = super::digests::of_rows(images, loaded, which);
        Ok(self.embed_loaded(loaded, observer)?.with_image_digests(Some(digests))?)
    }

    /// Images become vectors to train an adapter on.
    pub(crate) fn embed_samples(&self, samples: &Samples, observer: &dyn Observer) -> Result<Samples> {
        let images = samples.images().ok_or_else(|| Error::NeedsImages { data: "the data".into() })?;
        Ok(Samples::from_vectors(self.embed_loaded(images, observer)?, None)?)
    }

    /// Cuts the embeddings to the model's rank, if `fitted` is a pipeline of this very model that did so.
    pub(crate) fn cut_like(mut self, fitted: &Pipeline) -> Self {
        let is_wanted = fitted.cut_rank && fitted.digest == self.pipeline.digest;
        if is_wanted && let Some(directions) = self.model.trained().and_then(|model| model.rank_cut()).cloned() {
            self.model = Box::new(Chained { base: self.model, stage: VectorStage::RankCut(directions) });
            self.pipeline.cut_rank = true;
        }
        self
    }

    pub(crate) fn files(&self) -> Vec<&Path> {
        self.files.iter().map(PathBuf::as_path).collect()
    }

    pub(crate) fn embed_loaded(&self, images: &ImageSet, observer: &dyn Observer) -> Result<Embeddings> {
        let rows = self.model.embed(images, observer)?.with_pipeline(self.pipeline.clone());
        Ok(images.annotate(rows)?)
    }
}

impl fmt::Debug for Embedder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Embedder").field("pipeline", &self.pipeline).finish_non_exhaustive()
    }
}
