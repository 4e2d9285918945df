//! Protocols and figures of merit for similarity scorers: pair sampling and cross-validated verification.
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

mod error;
mod pairs;
mod sampling;
mod verification;

pub use error::{Error, Result};
pub use pairs::PairSet;
pub use sampling::sample_pairs;
pub use verification::{FoldResult, Verification, verify, verify_scores};
