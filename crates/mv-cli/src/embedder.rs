//! Whatever a MODEL argument names: a pretrained backbone, a trained network, an adapter on a backbone, or a scorer
//! that remembers one of those.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use candle_core::Device;
use mv_core::{ModelFile, Pipeline};
use mv_data::{Crop, ImageSet, ImageSpec};
use mv_linalg::Embeddings;
use mv_metric::SavedScorer;
use mv_pretrained::Backbone;
use mv_train::{Model, Samples};

use crate::progress::Progress;

/// Turns images into embeddings.
pub struct Embedder {
    stages: Stages,
    /// With the crop and the mirroring that are in use.
    origin: Pipeline,
    crop: Crop,
}

#[allow(clippy::large_enum_variant, reason = "a command holds one")]
enum Stages {
    Pretrained(Backbone),
    Trained(Model),
    Adapted(Backbone, Model),
}

/// Opens models on one device.
pub struct Opener<'a> {
    pub device: Device,
    /// Where to look for the model that a file remembers, instead of where it was.
    pub moved: Option<&'a Path>,
    pub progress: &'a Progress,
}

/// What a MODEL argument names, before any model that it remembers is opened.
pub enum Named {
    Backbone(Backbone),
    Network(Model),
    Scorer(SavedScorer),
}

impl Opener<'_> {
    pub fn open(&self, path: &Path) -> Result<Named> {
        if Backbone::is_named_by(path) {
            return Ok(Named::Backbone(Backbone::open(path, &self.device, self.progress)?));
        }
        match ModelFile::open(path) {
            Ok(file) if file.kind() == "scorer" => Ok(Named::Scorer(SavedScorer::open(path)?)),
            Err(error @ mv_core::Error::Foreign { .. }) if path.with_file_name("config.json").is_file() => {
                bail!("{error}, or for a pretrained model the folder that holds it")
            }
            Err(error @ mv_core::Error::Read { .. }) if looks_like_a_repository(path) => {
                bail!("{error}, or for a model of the Hugging Face hub write hf:{}", path.display())
            }
            _ => Ok(Named::Network(Model::open(path, &self.device)?)),
        }
    }

    /// `named` is what [`open`](Self::open) found at `path`.
    pub fn embedder(&self, named: Named, path: &Path) -> Result<Embedder> {
        let file = path.display();
        match named {
            Named::Network(model) if model.settings().network.architecture.takes_vectors() => {
                let origin = model.origin().cloned().with_context(|| format!("{file} takes vectors, not images"))?;
                let Stages::Pretrained(backbone) = self.remembered(&origin, path)?.stages else {
                    bail!("{file} is built on {}, which is no pretrained backbone", origin.source)
                };
                Embedder::new(Stages::Adapted(backbone, model), origin_of_file(path)?).viewing_like(&origin)
            }
            Named::Scorer(scorer) => {
                let origin = scorer.origin.with_context(|| {
                    format!("{file} is a scorer that was fitted to vectors; give the model that embeds the images")
                })?;
                self.remembered(&origin, path)
            }
            _ if self.moved.is_some() => {
                Err(crate::args::usage(format!("{file} builds on no other model; leave out --backbone")))
            }
            Named::Backbone(backbone) => Ok(backbone.into()),
            Named::Network(model) => {
                let (crop, mirror) = (model.settings().crop, model.settings().mirror);
                Ok(Embedder::new(Stages::Trained(model), origin_of_file(path)?).viewing(Some(crop), mirror))
            }
        }
    }

    /// The very model that `owner` was fitted on, seeing images as it did then.
    fn remembered(&self, origin: &Pipeline, owner: &Path) -> Result<Embedder> {
        // A backbone cannot stand for a trained file, but may be what that file builds on.
        let is_for_inner = Path::new(&origin.source).is_file() && self.moved.is_some_and(Backbone::is_named_by);
        let (here, inner) = if is_for_inner { (None, self.moved) } else { (self.moved, None) };
        let path = here.map_or_else(|| origin.pinned().into(), PathBuf::from);
        let open = || {
            let opener = Self { moved: inner, device: self.device.clone(), ..*self };
            let named = opener.open(&path)?;
            let digest = match &named {
                Named::Backbone(backbone) => backbone.origin().digest.clone(),
                _ => origin_of_file(&path)?.digest,
            };
            ensure!(digest == origin.digest, "{} is not that model: its files differ", path.display());
            opener.embedder(named, &path)?.viewing_like(origin)
        };
        open().map_err(|cause| {
            let (owner, source) = (owner.display(), origin.pinned());
            let is_told = cause.to_string().contains("--backbone");
            let way_out = if is_told { "" } else { "\nIf that model is elsewhere now, name it with --backbone" };
            anyhow::anyhow!("{owner} is built on {source}: {cause}{way_out}")
        })
    }
}

fn looks_like_a_repository(path: &Path) -> bool {
    path.extension().is_none_or(|extension| extension != "safetensors")
        && path.is_relative()
        && path.iter().count() == 2
        && path.parent().is_some_and(|owner| !owner.exists())
}

fn origin_of_file(path: &Path) -> Result<Pipeline> {
    Ok(Pipeline::new(std::path::absolute(path)?.display().to_string(), mv_download::sha256_of(path)?))
}

impl From<Backbone> for Embedder {
    fn from(backbone: Backbone) -> Self {
        let origin = backbone.origin().clone();
        Self::new(Stages::Pretrained(backbone), origin)
    }
}

impl Embedder {
    fn new(stages: Stages, origin: Pipeline) -> Self {
        Self { stages, origin, crop: Crop::None }
    }

    /// With another crop if one is given, and with mirroring if it is asked for or was on already.
    pub fn viewing(self, crop: Option<Crop>, mirror: bool) -> Self {
        let (mut origin, crop) = (self.origin, crop.unwrap_or(self.crop));
        (origin.crop, origin.mirror) = ((crop != Crop::None).then(|| crop.to_string()), origin.mirror || mirror);
        let stages = match self.stages {
            Stages::Pretrained(backbone) => Stages::Pretrained(backbone.with_mirror(origin.mirror)),
            Stages::Trained(model) => Stages::Trained(model.with_mirror(origin.mirror)),
            Stages::Adapted(backbone, adapter) => Stages::Adapted(backbone.with_mirror(origin.mirror), adapter),
        };
        Self { stages, origin, crop }
    }

    pub fn viewing_like(self, origin: &Pipeline) -> Result<Self> {
        Ok(self.viewing(Some(origin.crop.as_deref().map_or(Ok(Crop::None), str::parse)?), origin.mirror))
    }

    pub fn origin(&self) -> &Pipeline {
        &self.origin
    }

    pub fn refuse_to_overwrite(&self, out: &Path) -> Result<()> {
        let backbone = if let Stages::Adapted(backbone, _) = &self.stages { Some(backbone.origin()) } else { None };
        let sources = backbone.into_iter().chain([&self.origin]).map(|origin| Path::new(&origin.source));
        crate::output::refuse_to_overwrite(out, &Vec::from_iter(sources))
    }

    /// The network that was trained here, if there is one.
    pub fn model(&self) -> Option<&Model> {
        match &self.stages {
            Stages::Pretrained(_) => None,
            Stages::Trained(model) | Stages::Adapted(_, model) => Some(model),
        }
    }

    pub fn into_model(self) -> Option<Model> {
        match self.stages {
            Stages::Pretrained(_) => None,
            Stages::Trained(model) | Stages::Adapted(_, model) => Some(model),
        }
    }

    pub fn dimensions(&self) -> usize {
        match &self.stages {
            Stages::Pretrained(backbone) => backbone.dimensions(),
            Stages::Trained(model) | Stages::Adapted(_, model) => model.network().dimensions(),
        }
    }

    pub fn image_spec(&self) -> ImageSpec {
        let mut spec = match &self.stages {
            Stages::Pretrained(backbone) | Stages::Adapted(backbone, _) => backbone.image_spec(),
            Stages::Trained(model) => model.image_spec(),
        };
        spec.crop = self.crop;
        spec
    }

    pub fn embed(&self, images: &ImageSet, progress: &Progress) -> Result<Embeddings> {
        Ok(match &self.stages {
            Stages::Pretrained(backbone) => backbone.embed(images, progress)?,
            Stages::Trained(model) => model.embed(images, progress)?,
            Stages::Adapted(backbone, adapter) => {
                adapter.embed_vectors(&backbone.embed(images, progress)?, progress)?
            }
        })
    }

    /// Images become vectors to train an adapter on.
    pub fn embed_samples(&self, samples: &Samples, progress: &Progress) -> Result<Samples> {
        let images = samples.images().context("a backbone takes images")?;
        Ok(Samples::from_embedded(self.embed(images, progress)?, self.origin.clone())?)
    }
}
