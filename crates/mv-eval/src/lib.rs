//! Protocols and figures of merit for similarity scorers: verification of pairs, k-NN accuracy and retrieval.
//!
//! ```
//! use mv_eval::{sample_pairs, verify};
//! use mv_metric::{Cosine, Embeddings, Labels};
//!
//! // Three classes of twenty points, each around its own direction in the plane.
//! let angles = (0..60).map(|row| f64::from(row % 3) * 2.0 + f64::from(row) / 200.0);
//! let embeddings = Embeddings::new(angles.flat_map(|angle| [angle.cos(), angle.sin()]).collect(), 2)?;
//! let labels = Labels::from_names((0..60).map(|row| ["red", "green", "blue"][row % 3]));
//!
//! let pairs = sample_pairs(&labels, 300, 10, 0)?;
//! let result = verify(&Cosine::default(), &embeddings, &pairs)?;
//! assert!(result.accuracy > 0.99);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bootstrap;
mod calibrated;
mod calibration;
mod classes;
mod cost;
mod cross_validation;
mod error;
mod estimate;
mod fitted;
mod folds;
mod knn;
mod pairs;
mod retrieval;
mod roc;
mod sampling;
mod summary;
mod verification;
mod within_fold;

pub use bootstrap::{Bootstrap, Interval, Intervals, Resampled};
pub use calibrated::{verify_calibrated, verify_calibrated_fixed};
pub use calibration::{Calibrated, CalibrationSettings};
pub use cost::{DetectionCost, cllr};
pub use cross_validation::{CrossValidated, CrossValidation};
pub use error::{Error, Result};
pub use estimate::Estimate;
pub use fitted::{verify_fitted, verify_fitted_with};
pub use knn::{KnnAccuracy, knn_accuracy};
pub use pairs::PairSet;
pub use retrieval::{Retrieval, retrieval};
pub use roc::{OperatingPoint, Roc};
pub use sampling::{sample_disjoint_pairs, sample_pairs};
pub use verification::{FoldResult, Verification, verify, verify_scores};
