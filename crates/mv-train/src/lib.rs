//! Trains a backbone with the multiverse loss, saves it, and embeds images or vectors with it.
//!
//! One seed fixes the first weights, the order of the batches, the augmentation and the
//! dropout. On one kind of CPU, equal settings and data give an equal model, bit for bit.
//!
//! ```
//! use candle_core::Device;
//! use mv_core::Silent;
//! use mv_models::Architecture;
//! use mv_train::TrainSettings;
//!
//! let source = mv_data::generate_glyphs(0, 10, 20, 16, 1)?;
//! let unseen = mv_data::generate_glyphs(10, 4, 5, 16, 1)?;
//!
//! let mut settings = TrainSettings::new(Architecture::Compact);
//! (settings.network.size, settings.network.channels, settings.epochs) = (16, 1, 2);
//! let (model, report) = settings.train(&source, &Device::Cpu, &Silent)?;
//!
//! assert_eq!(report.epochs.len(), 2);
//! assert_eq!(model.embed(&unseen, &Silent)?.rows(), 20);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod augment;
mod batches;
mod checkpoint;
mod dense;
mod diagnosis;
mod error;
mod model;
mod optimiser;
mod rank_cut;
mod report;
mod sampler;
mod samples;
mod settings;
mod speed;
mod step;
mod tensors;
mod training;
mod warp;

pub use augment::Augmentation;
pub use checkpoint::Checkpoints;
pub use diagnosis::HeadDiagnosis;
pub use error::{Error, Result};
pub use model::Model;
pub use report::{EpochReport, TrainReport};
pub use samples::Samples;
pub use settings::TrainSettings;
pub use speed::Speed;
