//! Embeddings and similarity measures that hold up on classes never seen in training.
//!
//! This crate has every workflow of the `multiverse` command, with the same defaults. From a folder of photos, with a
//! folder for each person or thing, to a decision:
//!
//! ```no_run
#![doc = include_str!("../examples/photos.rs")]
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Find the best scorer for your data, and calibrate it | [`Compare`] |
//! | Say whether two images show the same thing | [`Verifier`] |
//! | Say who or what a sample is, or that it is unknown | [`Gallery`]; for one call, [`Enrol`] and [`Identify`] |
//! | Group unlabelled samples, or find wrong labels | [`Clustering`], [`Audit`] |
//! | Embed images or vectors | [`Embedder`], [`Embed`]; for a model of your own, [`ImageModel`] |
//! | Work on photos of people | [`Verifier::for_faces`], [`Viewing::faces`], [`CropFaces`] |
//! | Write a model as ONNX | [`export()`] |
//! | Fit a scorer of one kind | [`Fit`] |
//! | Score listed pairs, or find the nearest rows | [`Score`], [`Search`], [`Classify`] |
//! | Give a vector database the vectors of a scorer | [`Project`] |
//! | Measure accuracy, with intervals and a report | [`evaluate`] |
//! | Train a network, or tune a pretrained one | [`Train`] |
//! | Test how well training carries over to new classes | [`Transfer`] |
//! | Check a GPU, or share work among several processes | [`Device::check`], [`Cluster`] |
//! | See what a file holds | [`inspect()`] |
//!
//! Each workflow is a struct of settings with a `run` method. Write `..Default::default()` for those that you leave, as
//! more will be added. [`Data`] is a path, or vectors or images in memory:
//!
//! ```
//! use multiverse::{Embeddings, Fit, Labels, ScoreVectors, Silent};
//!
//! // Eight classes of four vectors, each class around its own direction in the plane.
//! let angles = (0..32u8).map(|row| f32::from(row % 8) * 0.7 + f32::from(row) / 400.0);
//! let values = Vec::from_iter(angles.flat_map(|angle| [angle.cos(), angle.sin()]));
//! let labels = Labels::from_names((0..32).map(|row| format!("class {}", row % 8)));
//! let rows = Embeddings::from_f32(&values, 2)?.with_labels(labels)?;
//!
//! let scorer = Fit::default().run(rows, &Silent)?.scorer;
//! let score = scorer.score_vectors(&[1.0f32, 0.0], &[0.0, 1.0])?;
//! assert!(scorer.calibration.is_some_and(|calibration| calibration.decide(score) == Some(false)));
//! # Ok::<(), multiverse::Error>(())
//! ```
//!
//! Nothing here prints. Progress, typed warnings and cancellation go through an [`Observer`]: [`Silent`] ignores them,
//! and [`Warnings`] keeps the warnings. Results display as the command's text, and serialise as its JSON.
//!
//! The cargo features `cuda` and `metal` add those devices, and `cudnn` makes the first fast. `mpi` adds clusters, and
//! `nccl` lets their GPUs talk directly. `ndarray` adds conversions to and from its arrays, and `postgres` galleries in
//! PostgreSQL.

pub mod evaluate;

mod cluster;
mod conflict;
mod data;
mod device;
mod embedding;
mod error;
mod expected_pipeline;
mod face_crops;
mod faces;
mod file_kind;
mod gallery;
mod inspect;
mod keywords;
mod output;
mod paired_bootstrap;
mod recorded;
mod replaced;
mod reporting;
mod sample_data;
mod scoring;
mod training;
mod transfer;
mod warning;

pub use cluster::Cluster;
pub use conflict::Conflict;
pub use data::{DEFAULT_PAIRS, Data, Reading};
pub use device::Device;
pub use embedding::{Embed, Embedder, Exported, ImageModel, ModelChoice, ModelOptions, Viewing, export};
pub use error::{Error, Result};
pub use face_crops::{CropFaces, FaceCrop, FaceCrops};
pub use faces::{FaceModels, FaceOptions, PublishedModel};
pub use file_kind::FileKind;
pub use gallery::{
    Assignment, Audit, Clustered, Clustering, Enrol, Enrolled, EnrolledItem, Enrolment, Failure, Gallery,
    GalleryOptions, Identified, Identify, Identity, ItemOutcome, ListedFace, Listing, PairQuestion, Question,
    RuleSummary, ThresholdSource,
};
pub use inspect::{Inspection, inspect};
pub use keywords::Keywords;
pub use output::Output;
pub use reporting::{Report, draw_geometries};
pub use sample_data::write_sample_data;
pub use scoring::{
    Answer, Classified, Classify, Cohort, Compare, Compared, DEFAULT_MODEL, Deciding, Fit, Fitted,
    JointBayesianOptions, Judgement, Match, Matches, Preprocess, Project, Recipe, Score, ScoredPair, ScorerSource,
    Scores, Search, Verifier,
};
pub use training::{
    Bench, Keep, LogitsKind, Loss, MultiverseOptions, NetworkChoice, NetworkOptions, NetworkShape, Optimising, Train,
    Trained, Training, Tune, TuningOptions,
};
pub use transfer::{Shard, Target, Transfer};
pub use warning::Warning;

// What the workflows take and give.
pub use mv_core::{
    Cancelled, Crop, Event, FaceThreshold, FoundFace, Framing, Landmarks, Levels, Observer, OnnxOptions, PerChannel,
    Pipeline, Poor, Setting, Silent, Tokens, Warnings, WhichFace,
};
pub use mv_data::{ClassDepth, ImageSet, ImageSource, ImageSpec};
pub use mv_gallery::storage::Location;
pub use mv_gallery::{Candidate, Counts, Held, Holder, Selection};
pub use mv_linalg::{Embeddings, Labels};
pub use mv_metric::{Among, Geometry, LmnnSettings, SavedScorer, ScoreVectors, Scorer, ScorerKind, Side};
pub use mv_report::Purpose;
pub use mv_train::{
    Architecture, Augmentation, Covariance, Optimiser, Orthogonality, Precision, Start, UpdateSettings,
};
// The crates below, whole, so that one dependency is enough.
#[cfg(feature = "ndarray")]
pub use mv_linalg::ndarray;
pub use {
    image, mv_core, mv_data, mv_eval, mv_faces, mv_gallery, mv_linalg, mv_loss, mv_metric, mv_models, mv_onnx,
    mv_pretrained, mv_report, mv_train,
};

/// The Rust examples of the README and of the manual compile.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../../README.md")]
    struct Readme;
    #[doc = include_str!("../../../docs/reference/scorers.md")]
    struct Scorers;
    #[doc = include_str!("../../../docs/tasks/crates.md")]
    struct Crates;
    #[doc = include_str!("../../../docs/tasks/extending.md")]
    struct Extending;
}
