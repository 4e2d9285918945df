//! Who is this? A [`Store`] of known classes answers that, [`Linkage`] groups samples that have no labels, and
//! [`audit`] finds labels that are wrong.
//!
//! ```
//! use mv_gallery::Store;
//! use mv_metric::{Cosine, Embeddings, Labels, SavedScorer, Silent};
//!
//! let folder = tempfile::tempdir()?;
//! let known = Embeddings::new(vec![1.0, 0.0, 0.0, 1.0], 2)?.with_labels(Labels::from_names(["ann", "bob"]))?;
//! let store = Store::create(folder.path().join("people.gallery"), SavedScorer::new(Cosine::default(), 2))?;
//! store.add(&[(&known, &[])], &Silent)?;
//!
//! let (rule, found) = store.search(&Embeddings::new(vec![0.9, -0.1], 2)?, 1, &Silent)?;
//! let threshold = rule.threshold(0.01).and_then(|threshold| threshold.score);
//! assert!(found[0][0].label == "ann" && threshold.is_some_and(|least| found[0][0].score > least));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A store has three parts. Its [`storage`] keeps samples and templates in transactions, and knows no mathematics. Its
//! index holds the templates in memory, and follows the revision of the storage. Its [`Rule`] says when a query is
//! unknown.

pub mod storage;

mod audit;
mod classes;
mod error;
mod index;
mod linkage;
mod rule;
mod store;
mod twins;

pub use audit::{Duplicate, Findings, Suspect, Twins, audit};
pub use error::{Error, Result};
pub use linkage::Linkage;
pub use rule::{Basis, Obstacle, Rule, Threshold};
pub use store::{Added, Batch, Candidate, Counts, Held, Holder, Outcome, Refit, Scoring, Selection, Store};
pub use twins::TwinNames;
