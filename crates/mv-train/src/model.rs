use std::path::Path;

use candle_core::{Tensor, Var};
use mv_core::{ModelFile, Muted, Observer, Pipeline};
use mv_data::ImageSpec;
use mv_linalg::{Embeddings, Projection};
use mv_loss::Heads;
use mv_models::Network;
use mv_onnx::{Graph, Value};
use serde::{Deserialize, Serialize};

use crate::samples::Input;
use crate::whitening::Whitening;
use crate::{
    Backend, Batcher, HeadDiagnosis, InputScale, MultiverseObjective, Result, Samples, TrainSettings, objective,
    rank_cut, saved,
};

const KIND: &str = "network";

/// A trained backbone, with its preprocessing, its heads and the names of the classes that it was trained on.
#[derive(Debug)]
pub struct Model {
    description: Description,
    network: Network,
    objective: MultiverseObjective,
    rank_cut: Option<Projection>,
}

/// All of a model but its tensors.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Description {
    training: TrainSettings,
    preprocessing: InputScale,
    #[serde(skip_serializing_if = "Option::is_none")]
    whitening: Option<Whitening>,
    classes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    feature_names: Option<Vec<String>>,
    #[serde(rename = "origin", skip_serializing_if = "Option::is_none")]
    pipeline: Option<Pipeline>,
}

impl Model {
    pub(crate) fn untrained(
        training: &TrainSettings,
        samples: &Samples,
        rows: &[usize],
        backend: &Backend,
    ) -> Result<Self> {
        let preprocessing = InputScale::measure(samples, rows)?;
        let whitening = match samples.input() {
            Input::Images(images) if training.whiten => Some(preprocessing.whitening(images, rows)?),
            _ => None,
        };
        let description = Description {
            training: training.clone(),
            preprocessing,
            whitening,
            classes: training.augmentation.classes(samples.training_labels()?.class_names()),
            feature_names: samples.feature_names().map(Vec::from),
            pipeline: samples.pipeline().cloned(),
        };
        Self::described(description, backend)
    }

    fn described(description: Description, backend: &Backend) -> Result<Self> {
        let (network, objective) = description.training.initialise(description.classes.len(), backend)?;
        Ok(Self { description, network, objective, rank_cut: None })
    }

    /// Reads a model that [`save`](Self::save) wrote. A setting or a tensor that this version does not know is refused.
    pub fn open(path: impl AsRef<Path>, backend: impl Into<Backend>) -> Result<Self> {
        Self::from_file(&ModelFile::open(path)?, backend)
    }

    /// As [`open`](Self::open), for a file that has been read.
    pub fn from_file(file: &ModelFile, backend: impl Into<Backend>) -> Result<Self> {
        file.expect_kind(KIND)?;
        let description: Description = saved::settings::<TrainSettings, _>(file)?;
        let Description { training, preprocessing, whitening, classes, feature_names, .. } = &description;
        training.check().map_err(|error| saved::damaged(file, error))?;
        let lengths = [preprocessing.mean.len(), preprocessing.deviation.len()];
        let channels = training.network.channels;
        if lengths.into_iter().chain(feature_names.as_ref().map(Vec::len)).any(|len| len != channels)
            || whitening.as_ref().map(|whitening| whitening.fits(channels)) != training.whiten.then_some(true)
        {
            return Err(saved::damaged(file, "its preprocessing does not fit its input"));
        }
        // Proves that the file holds as much as its settings claim, before room is made for that.
        let claimed = training.network.weight_count() + training.heads * classes.len() * training.network.dimensions();
        let shapes = file.tensor_names().filter_map(|name| file.shape(name).ok());
        if shapes.map(|shape| shape.iter().product::<usize>()).sum::<usize>() < claimed {
            return Err(saved::damaged(file, "its settings describe a larger network than it holds"));
        }
        let mut model = Self::described(description, &backend.into())?;
        model.rank_cut = rank_cut::read(file, model.network.dimensions())?;
        saved::read(file, &model.variables(), &[rank_cut::TENSOR])?;
        Ok(model)
    }

    /// Writes the model as one safetensors file, atomically. Equal models give equal bytes.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut file = ModelFile::new(KIND, &self.description)?;
        saved::write(&mut file, &self.variables())?;
        self.rank_cut.iter().try_for_each(|cut| rank_cut::write(&mut file, cut))?;
        Ok(file.save(path)?)
    }

    /// Cuts embeddings down to the effective rank that they had on the training set. `None` if the file did not record it.
    pub fn rank_cut(&self) -> Option<&Projection> {
        self.rank_cut.as_ref()
    }

    pub(crate) fn measure_rank_cut(
        &self,
        samples: &Samples,
        rows: &[usize],
        observer: &dyn Observer,
    ) -> Result<Projection> {
        let rows: Vec<usize> = rows.iter().copied().step_by(rows.len().div_ceil(rank_cut::ROWS)).collect();
        rank_cut::measure(&self.embed(samples.select(&rows), &Muted(observer))?)
    }

    pub(crate) fn with_rank_cut(self, cut: Projection) -> Self {
        Self { rank_cut: Some(cut), ..self }
    }

    /// Embeds vectors, or images that were loaded with [`image_spec`](Self::image_spec), keeping their ids and any
    /// labels. The crop may differ: other photos may need another one to show the same thing. Features are taken by
    /// position: see [`feature_names`](Self::feature_names).
    ///
    /// On the CPU a sample's embedding is the same, bit for bit, whatever other samples come with it.
    pub fn embed(&self, samples: impl Into<Samples>, observer: &dyn Observer) -> Result<Embeddings> {
        self.embed_input(samples.into().input(), observer)
    }

    /// As [`embed`](Self::embed), for vectors that are only lent. Rows without ids stay without.
    pub fn embed_vectors(&self, vectors: &Embeddings, observer: &dyn Observer) -> Result<Embeddings> {
        self.embed_input(Input::Vectors(vectors), observer)
    }

    fn embed_input(&self, input: Input, observer: &dyn Observer) -> Result<Embeddings> {
        input.check_shape(self.settings().input_shape())?;
        self.batcher().embed_all(&self.network, input, observer)
    }

    /// Adds all of [`embed`](Self::embed) to an ONNX graph, and gives the embeddings. The `input` is channels-first images
    /// from 0 to 255, or for an `mlp` rows of features.
    pub fn in_onnx(&self, graph: &Graph, input: &Value) -> Result<Value> {
        let Description { training: TrainSettings { network, mirror, .. }, preprocessing, whitening, .. } =
            &self.description;
        let embed = |images: &Value| {
            let standard = preprocessing.in_onnx(graph, images);
            let whitened = whitening.as_ref().map(|whitening| whitening.in_onnx(graph, &standard, network.channels));
            self.network.in_onnx(graph, whitened.unwrap_or(standard))
        };
        Ok(match (network.architecture.takes_vectors(), mirror) {
            (true, _) => embed(&graph.reshape(input, &[-1, network.channels as i64, 1, 1]))?,
            (_, true) => graph.mean_with_mirror(input, [network.size, network.dimensions()], embed)?,
            _ => embed(input)?,
        })
    }

    /// Examines the heads on this model's labelled `embeddings`, which may be of any classes.
    pub fn diagnose(&self, embeddings: &Embeddings) -> Result<HeadDiagnosis> {
        let values = embeddings.values().iter().map(|&value| value as f32).collect();
        let rows = Tensor::from_vec(values, (embeddings.rows(), embeddings.dimensions()), self.network.device())?;
        self.objective.diagnose(&rows, embeddings.require_labels()?.indices())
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

    /// For an adapter, how the embeddings that it takes are made.
    pub fn pipeline(&self) -> Option<&Pipeline> {
        self.description.pipeline.as_ref()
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
        self.objective.heads()
    }

    pub(crate) fn objective(&self) -> &MultiverseObjective {
        &self.objective
    }

    pub(crate) fn batcher(&self) -> Batcher {
        let TrainSettings { augmentation, mirror, .. } = *self.settings();
        let whitening = self.description.whitening.clone();
        Batcher { augmentation, mirror, whitening, ..Batcher::new(self.input_scale().clone(), self.network.device()) }
    }

    /// Every tensor, under its name in the file.
    pub(crate) fn variables(&self) -> Vec<(String, Var)> {
        objective::variables(&self.network, &self.objective)
    }
}
