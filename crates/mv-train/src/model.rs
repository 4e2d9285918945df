use std::path::Path;

use candle_core::{Device, Tensor, Var};
use mv_core::{Event, ModelFile, Observer};
use mv_data::{ImageSet, ImageSpec};
use mv_linalg::Embeddings;
use mv_loss::Heads;
use mv_models::{Network, Pass};
use serde::{Deserialize, Serialize};

use crate::augment::View;
use crate::batches::PixelScale;
use crate::settings::require;
use crate::step::{initialise, on_worker};
use crate::{Error, Result, TrainSettings, tensors};

const KIND: &str = "network";
/// Pixels that are embedded at a time.
const BATCH_PIXELS: usize = 128 * 1024;

/// A trained backbone, with its preprocessing, its heads and the names of the classes that it was trained on.
#[derive(Debug)]
pub struct Model {
    description: Description,
    network: Network,
    heads: Heads,
}

/// All of a model but its tensors.
#[derive(Debug, Serialize, Deserialize)]
struct Description {
    training: TrainSettings,
    preprocessing: PixelScale,
    classes: Vec<String>,
}

impl Model {
    pub(crate) fn untrained(
        training: TrainSettings,
        preprocessing: PixelScale,
        classes: Vec<String>,
        device: &Device,
    ) -> Result<Self> {
        let (network, heads) = initialise(&training, classes.len(), device)?;
        Ok(Self { description: Description { training, preprocessing, classes }, network, heads })
    }

    /// Reads a model that [`save`](Self::save) wrote.
    pub fn open(path: &Path, device: &Device) -> Result<Self> {
        let file = ModelFile::open(path)?;
        file.expect_kind(KIND)?;
        let Description { training, preprocessing, classes } = file.settings()?;
        training.check()?;
        let channels = training.network.channels;
        for scale in [&preprocessing.mean, &preprocessing.deviation] {
            require("the saved pixel scale's length", scale.len(), scale.len() == channels, channels)?;
        }
        // Proves that the file holds as many heads as it claims, before room is made for them.
        file.f32("heads.bias", &[training.heads, classes.len()])?;
        let model = Self::untrained(training, preprocessing, classes, device)?;
        tensors::read(&file, &model.variables())?;
        Ok(model)
    }

    /// Writes the model as one safetensors file, atomically. Equal models give equal bytes.
    pub fn save(&self, path: &Path) -> Result<()> {
        let mut file = ModelFile::new(KIND, &self.description)?;
        tensors::write(&mut file, &self.variables())?;
        Ok(file.save(path)?)
    }

    /// Embeds `images`, which were loaded with [`image_spec`](Self::image_spec), keeping their labels and ids.
    ///
    /// On the CPU an image's embedding is the same, bit for bit, whatever other images come with it.
    pub fn embed(&self, images: &ImageSet, observer: &dyn Observer) -> Result<Embeddings> {
        self.check_images(images)?;
        observer.on_event(Event::Started { task: "embedding", total: images.len() as u64 });
        let values = on_worker(|| self.embed_rows(images, &(0..images.len()).collect::<Vec<_>>(), observer));
        observer.on_event(Event::Finished);
        let embeddings = Embeddings::from_f32(&values?, self.network.dimensions())?;
        Ok(embeddings.with_labels(images.labels().clone())?.with_ids(images.ids().to_vec())?)
    }

    /// The same model, embedding with or without the mean over an image and its mirror image.
    #[must_use]
    pub fn with_mirror(mut self, mirror: bool) -> Self {
        self.description.training.mirror = mirror;
        self
    }

    /// How images must be loaded for this model.
    pub fn image_spec(&self) -> ImageSpec {
        self.settings().image_spec()
    }

    /// The settings that it was trained with.
    pub fn settings(&self) -> &TrainSettings {
        &self.description.training
    }

    /// The classes that it was trained on, in the heads' order.
    pub fn class_names(&self) -> &[String] {
        &self.description.classes
    }

    /// The backbone.
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// The classifiers on top of it.
    pub fn heads(&self) -> &Heads {
        &self.heads
    }

    pub(crate) fn check_images(&self, images: &ImageSet) -> Result<()> {
        let describe = |spec: &ImageSpec| format!("{0}x{0} with {1} channels", spec.size, spec.channels);
        match self.image_spec() {
            // Other photos may need another crop to show the same thing.
            expected if (images.spec().size, images.spec().channels) == (expected.size, expected.channels) => Ok(()),
            expected => Err(Error::ImageSpec { expected: describe(&expected), found: describe(images.spec()) }),
        }
    }

    pub(crate) fn batch(&self, images: &ImageSet, samples: &[(usize, View)]) -> Result<Tensor> {
        self.description.preprocessing.batch(images, samples, self.network.device())
    }

    pub(crate) fn embed_rows(&self, images: &ImageSet, rows: &[usize], observer: &dyn Observer) -> Result<Vec<f32>> {
        let mut values = Vec::with_capacity(rows.len() * self.network.dimensions());
        for rows in rows.chunks(BATCH_PIXELS.div_ceil(images.spec().size.pow(2))) {
            if observer.is_cancelled() {
                return Err(Error::Cancelled);
            }
            let embed = |mirrored: bool| -> Result<Tensor> {
                let samples: Vec<_> = rows.iter().map(|&row| (row, View::plain(mirrored))).collect();
                Ok(self.network.forward(&self.batch(images, &samples)?, Pass::Infer)?)
            };
            let embeddings =
                if self.settings().mirror { ((embed(false)? + embed(true)?)? / 2.0)? } else { embed(false)? };
            values.extend(embeddings.flatten_all()?.to_vec1::<f32>()?);
            observer.on_event(Event::Advanced { done: (values.len() / self.network.dimensions()) as u64 });
        }
        Ok(values)
    }

    /// Every tensor, under its name in the file.
    pub(crate) fn variables(&self) -> Vec<(String, Var)> {
        let heads = [("heads.weight", self.heads.weights()), ("heads.bias", self.heads.biases())];
        let heads = heads.map(|(name, variable)| (name.to_owned(), variable.clone()));
        [self.network.parameters(), self.network.statistics(), heads.into()].concat()
    }
}
