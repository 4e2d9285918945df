//! Fitting, choosing and using scorers.

mod candidate;
mod cohort;
mod compare;
mod contest;
mod fit;
mod recipe;
mod score;
mod search;
mod source;
mod survey;
mod verifier;

pub use cohort::Cohort;
pub use compare::{Compare, Compared, DEFAULT_MODEL};
pub use fit::{Fit, Fitted};
pub use recipe::Recipe;
pub use score::{Score, ScoredPair, Scores};
pub use search::{Match, Matches, Search};
pub use source::ScorerSource;
pub use verifier::{Answer, Verifier};
