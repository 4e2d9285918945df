//! Measuring how good embeddings and scorers are. Each protocol can also write a report.

mod choice;
mod diagnose;
mod items;
mod knn;
mod retrieval;
mod scores;
mod spectrum;
mod system;
mod verify;

pub use choice::ScorerChoice;
pub use diagnose::{Diagnose, Diagnosis};
pub use knn::Knn;
pub use retrieval::Retrieval;
pub use scores::Scores;
pub use spectrum::{Spectrum, SpectrumTable};
pub use verify::Verify;
