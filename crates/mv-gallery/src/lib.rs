//! Who is this? A [`Store`] of known classes answers that, [`Linkage`] groups samples that have no labels, and [`audit`]
//! finds labels that are wrong.
//!
//! ```
//! use mv_gallery::Store;
//! use mv_metric::{Cosine, Embeddings, Labels, SavedScorer, Silent};
//!
//! let folder = tempfile::tempdir()?;
//! let known = Embeddings::new(vec![1.0, 0.0, 0.0, 1.0], 2)?.with_labels(Labels::from_names(["ann", "bob"]))?;
//! let mut store = Store::create(folder.path().join("people.gallery"), SavedScorer::new(Cosine::default(), 2))?;
//! store.add(&[(&known, &[])], &Silent)?;
//!
//! let (strangers, found) = store.search(&Embeddings::new(vec![0.9, -0.1], 2)?, 1, &Silent)?;
//! let threshold = strangers.threshold(0.01).and_then(|it| it.score);
//! assert!(found[0][0].label == "ann" && threshold.is_some_and(|least| found[0][0].score > least));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod audit;
mod error;
mod linkage;
mod rows;
mod store;
mod strangers;

pub use audit::{Duplicate, Findings, Suspect, Twins, audit};
pub use error::{Error, Result};
pub use linkage::Linkage;
pub use store::{Added, Candidate, Counts, Selection, Store};
pub use strangers::{Strangers, Threshold};
