use std::path::Path;

use candle_core::{Device, Tensor, Var};
use mv_core::{Event, ModelFile, Observer, Pipeline, Silent};
use mv_data::ImageSpec;
use mv_linalg::{Embeddings, Projection};
use mv_loss::Heads;
use mv_models::{Network, Pass};
use serde::{Deserialize, Serialize};

use crate::augment::View;
use crate::batches::InputScale;
use crate::samples::Input;
use crate::step::{initialise, on_worker};
use crate::{Error, Result, Samples, TrainSettings, rank_cut, tensors};

const KIND: &str = "network";
/// Pixels, and vectors, that are embedded at a time.
const BATCH_PIXELS: usize = 128 * 1024;
const BATCH_VECTORS: usize = 1024;

/// A trained backbone, with its preprocessing, its heads and the names of the classes that it was trained on.
#[derive(Debug)]
pub struct Model {
    description: Description,
    network: Network,
    heads: Heads,
    rank_cut: Option<Projection>,
}

/// All of a model but its tensors.
#[derive(Debug, Serialize, Deserialize)]
struct Description {
    training: TrainSettings,
    preprocessing: InputScale,
    classes: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    feature_names: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    origin: Option<Pipeline>,
}

impl Model {
    pub(crate) fn untrained(
        training: &TrainSettings,
        preprocessing: InputScale,
        samples: &Samples,
        device: &Device,
    ) -> Result<Self> {
        let (classes, feature_names) =
            (training.augmentation.classes(samples.labels().class_names()), samples.feature_names().map(Vec::from));
        let (training, origin) = (training.clone(), samples.origin().cloned());
        Self::described(Description { training, preprocessing, classes, feature_names, origin }, device)
    }

    fn described(description: Description, device: &Device) -> Result<Self> {
        let (network, heads) = initialise(&description.training, description.classes.len(), device)?;
        Ok(Self { description, network, heads, rank_cut: None })
    }

    /// Reads a model that [`save`](Self::save) wrote.
    pub fn open(path: &Path, device: &Device) -> Result<Self> {
        let file = ModelFile::open(path)?;
        file.expect_kind(KIND)?;
        let description: Description = file.settings()?;
        let damaged = |reason: String| mv_core::Error::Damaged { path: path.into(), reason };
        let Description { training, preprocessing, classes, feature_names, .. } = &description;
        training.check().map_err(|error| damaged(error.to_string()))?;
        let lengths = [preprocessing.mean.len(), preprocessing.deviation.len()];
        if lengths.into_iter().chain(feature_names.as_ref().map(Vec::len)).any(|len| len != training.network.channels) {
            return Err(damaged("its preprocessing does not fit its input".into()).into());
        }
        // Proves that the file holds as much as its settings claim, before room is made for that.
        let claimed = training.network.weight_count() + training.heads * classes.len() * training.network.dimensions();
        if path.metadata().is_ok_and(|file| file.is_file() && file.len() / 4 < claimed as u64) {
            return Err(damaged("its settings describe a larger network than it holds".into()).into());
        }
        let mut model = Self::described(description, device)?;
        model.rank_cut = rank_cut::read(&file, path, model.network.dimensions())?;
        tensors::read(&file, &model.variables())?;
        Ok(model)
    }

    /// Writes the model as one safetensors file, atomically. Equal models give equal bytes.
    pub fn save(&self, path: &Path) -> Result<()> {
        let mut file = ModelFile::new(KIND, &self.description)?;
        tensors::write(&mut file, &self.variables())?;
        self.rank_cut.iter().try_for_each(|cut| rank_cut::write(&mut file, cut))?;
        Ok(file.save(path)?)
    }

    /// Cuts embeddings down to the effective rank that they had on the training set. `None` if the file did not record it.
    pub fn rank_cut(&self) -> Option<&Projection> {
        self.rank_cut.as_ref()
    }

    pub(crate) fn with_rank_cut_from(mut self, samples: &Samples, rows: &[usize]) -> Result<Self> {
        let rows: Vec<usize> = rows.iter().copied().step_by(rows.len().div_ceil(rank_cut::ROWS)).collect();
        self.rank_cut = Some(rank_cut::measure(&self.embed(samples.select(&rows), &Silent)?)?);
        Ok(self)
    }

    /// Embeds vectors, or images that were loaded with [`image_spec`](Self::image_spec), keeping their labels and ids.
    ///
    /// On the CPU a sample's embedding is the same, bit for bit, whatever other samples come with it.
    pub fn embed(&self, samples: impl Into<Samples>, observer: &dyn Observer) -> Result<Embeddings> {
        let samples = samples.into();
        let embeddings = self.embed_all(samples.input(), samples.len(), observer)?;
        Ok(embeddings.with_labels(samples.labels().clone())?.with_ids(samples.ids().to_vec())?)
    }

    /// As [`embed`](Self::embed), for vectors that may lack labels. Features are taken by position: see
    /// [`feature_names`](Self::feature_names).
    pub fn embed_vectors(&self, vectors: &Embeddings, observer: &dyn Observer) -> Result<Embeddings> {
        let mut embeddings = self.embed_all(Input::Vectors(vectors), vectors.rows(), observer)?;
        if let Some(labels) = vectors.labels() {
            embeddings = embeddings.with_labels(labels.clone())?;
        }
        Ok(match vectors.ids() {
            Some(ids) => embeddings.with_ids(ids.to_vec())?,
            None => embeddings,
        })
    }

    fn embed_all(&self, input: Input, rows: usize, observer: &dyn Observer) -> Result<Embeddings> {
        check_input(self.settings(), input)?;
        observer.on_event(Event::Started { task: "embedding", total: rows as u64 });
        let values = on_worker(|| self.embed_rows(input, &(0..rows).collect::<Vec<_>>(), observer));
        observer.on_event(Event::Finished);
        Ok(Embeddings::from_f32(&values?, self.network.dimensions())?)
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

    /// The names of the features that it takes, in order, if it was trained on vectors that had names.
    pub fn feature_names(&self) -> Option<&[String]> {
        self.description.feature_names.as_deref()
    }

    /// For an adapter, the model whose embeddings it takes.
    pub fn origin(&self) -> Option<&Pipeline> {
        self.description.origin.as_ref()
    }

    pub(crate) fn input_scale(&self) -> &InputScale {
        &self.description.preprocessing
    }

    /// The backbone.
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// The classifiers on top of it.
    pub fn heads(&self) -> &Heads {
        &self.heads
    }

    pub(crate) fn batch(&self, input: Input, samples: &[(usize, View)]) -> Result<Tensor> {
        self.description.preprocessing.batch(input, samples, self.network.device())
    }

    pub(crate) fn embed_rows(&self, input: Input, rows: &[usize], observer: &dyn Observer) -> Result<Vec<f32>> {
        let mut values = Vec::with_capacity(rows.len() * self.network.dimensions());
        let batch = match input {
            Input::Images(images) => BATCH_PIXELS.div_ceil(images.spec().size.pow(2)),
            Input::Vectors(_) => BATCH_VECTORS,
        };
        for rows in rows.chunks(batch) {
            if observer.is_cancelled() {
                return Err(Error::Cancelled);
            }
            let embed = |mirrored: bool| -> Result<Tensor> {
                let samples: Vec<_> = rows.iter().map(|&row| (row, View::plain(mirrored))).collect();
                Ok(self.network.forward(&self.batch(input, &samples)?, Pass::Infer)?)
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

/// Refuses input of another kind or shape than the network's. The crop may differ: other photos may need another one
/// to show the same thing.
pub(crate) fn check_input(settings: &TrainSettings, input: Input) -> Result<()> {
    let network = &settings.network;
    let expected = ((!network.architecture.takes_vectors()).then_some(network.size), network.channels);
    let found = match input {
        Input::Images(images) => (Some(images.spec().size), images.spec().channels),
        Input::Vectors(vectors) => (None, vectors.dimensions()),
    };
    let describe = |(size, channels)| match size {
        Some(size) => format!("images of {size}x{size} with {channels} channels"),
        None => format!("vectors of {channels} features"),
    };
    if found == expected {
        Ok(())
    } else {
        Err(Error::InputShape { expected: describe(expected), found: describe(found) })
    }
}
