//! The scorers that `compare` tries, each with settings that are fixed beforehand.

use std::borrow::Cow;

use anyhow::Result;
use candle_core::Device;
use mv_core::Silent;
use mv_linalg::{Embeddings, Projection, dense};
use mv_metric::held_out::{HeldOut, MIN_CLASSES, repeated_classes};
use mv_metric::{
    Adapter, AnyScorer, Cosine, Geometry, JointBayesian, JointBayesianSettings, LearnedMetric, LmnnSettings,
};
use mv_models::Architecture;
use mv_train::{Samples, TrainSettings};

/// LMNN learns the square of this many numbers, and longer rows are cut down to their principal components.
const LMNN_DIMENSIONS: usize = 64;
/// With fewer classes than dimensions, EM creeps on for hundreds of iterations, each costing the cube of the dimensions.
const EM_ITERATIONS: usize = 10;
const EM_DIMENSIONS: usize = 512;
/// As in `fit`, one class in this many serves to calibrate.
const ONE_IN: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum Candidate {
    Cosine,
    JointBayesian,
    Lmnn(Geometry),
    Adapter,
}

impl Candidate {
    pub const FITTED: [Self; 6] = [
        Self::JointBayesian,
        Self::Lmnn(Geometry::Flat),
        Self::Lmnn(Geometry::Elliptic),
        Self::Lmnn(Geometry::Hyperbolic),
        Self::Lmnn(Geometry::Mixture),
        Self::Adapter,
    ];

    /// That of its scorer.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cosine => "cosine",
            Self::JointBayesian => "joint-bayesian",
            Self::Lmnn(Geometry::Elliptic) => "lmnn-elliptic",
            Self::Lmnn(Geometry::Hyperbolic) => "lmnn-hyperbolic",
            Self::Lmnn(Geometry::Mixture) => "lmnn-mixture",
            Self::Lmnn(_) => "lmnn-flat",
            Self::Adapter => "adapter",
        }
    }

    /// It is silent, as its warnings would come for every fold, and advise flags that `compare` does not have.
    pub fn fit(self, rows: &Embeddings, seed: u64) -> Result<AnyScorer> {
        Ok(match self {
            Self::Cosine => Cosine::default().into(),
            Self::JointBayesian => joint_bayesian(rows)?.into(),
            Self::Lmnn(geometry) => lmnn(rows, geometry)?.into(),
            Self::Adapter => adapter(rows, seed)?.into(),
        })
    }

    /// The scorer to keep, and the rows of the classes that it has not seen.
    pub fn fit_on_most(self, rows: &Embeddings, seed: u64) -> Result<(AnyScorer, Cow<'_, Embeddings>)> {
        if self == Self::Cosine {
            return Ok((Cosine::default().into(), Cow::Borrowed(rows)));
        }
        let labels = rows.require_labels()?;
        let wanted = MIN_CLASSES.max(repeated_classes(labels) / ONE_IN);
        let is_held = HeldOut::draw(labels, wanted, usize::MAX, seed, "calibration").classes;
        let (held, kept): (Vec<_>, Vec<_>) = (0..rows.rows()).partition(|&row| is_held[labels.indices()[row] as usize]);
        Ok((self.fit(&rows.select(&kept), seed)?, Cow::Owned(rows.select(&held))))
    }
}

fn joint_bayesian(rows: &Embeddings) -> Result<JointBayesian> {
    let mut settings = JointBayesianSettings::default();
    settings.max_iterations = EM_ITERATIONS;
    settings.preprocessing.pca = (rows.dimensions() > EM_DIMENSIONS).then_some(EM_DIMENSIONS);
    Ok(settings.fit(rows, &Silent)?.0)
}

fn lmnn(rows: &Embeddings, geometry: Geometry) -> Result<LearnedMetric> {
    let mut settings = LmnnSettings::default();
    settings.geometry = geometry;
    if rows.dimensions() <= LMNN_DIMENSIONS {
        return Ok(settings.fit(rows, &Silent)?.0);
    }
    let components = Projection::pca(rows, LMNN_DIMENSIONS)?;
    let (learned, _) = settings.fit(&components.apply(rows)?, &Silent)?;
    // The components have a mean of zero, so the second map subtracts nothing.
    let basis = dense::product(components.basis(), learned.preprocessing().basis());
    Ok(LearnedMetric::new(Projection::new(components.mean().to_vec(), basis)?, learned.metric().clone())?)
}

/// As `train` would make it, but from all rows.
fn adapter(rows: &Embeddings, seed: u64) -> Result<Adapter> {
    let mut settings = TrainSettings::new(Architecture::Mlp);
    (settings.network.channels, settings.validation, settings.seed) = (rows.dimensions(), 0.0, seed);
    settings.batch = settings.batch_for(rows.rows());
    settings.epochs = settings.epochs_for(rows.rows());
    let (model, _) = settings.train(Samples::from_vectors(rows.clone(), None)?, &Device::Cpu, &Silent)?;
    Ok(Adapter::new(model.dense_layers()?)?)
}
