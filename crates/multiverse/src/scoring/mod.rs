//! Fitting, choosing and using scorers.
//!
//! [`Fit`] fits the scorer of one [`Recipe`]. [`Compare`] ranks the candidates (`selection`), may let a tuned model
//! compete (`tuned`), and fits the winner. Both end in `fitting`, which also calibrates. The other workflows use a
//! scorer that a [`ScorerSource`] names.

mod adapter;
mod answer;
mod candidate;
mod classify;
mod cohort;
mod compare;
mod deciding;
mod fit;
mod fit_input;
mod fits;
mod fitting;
mod fold_test;
mod judgement;
mod opened;
mod procedure;
mod project;
mod recipe;
mod score;
mod search;
mod selection;
mod source;
mod survey;
mod tuned;
mod verifier;

pub use answer::Answer;
pub(crate) use answer::PairJudge;
pub use classify::{Classified, Classify};
pub use cohort::Cohort;
pub(crate) use cohort::CohortRows;
pub use compare::{Compare, Compared, DEFAULT_MODEL};
pub use deciding::Deciding;
pub use fit::{Fit, Fitted};
pub use judgement::Judgement;
pub(crate) use opened::OpenedScorer;
pub(crate) use procedure::fit_like;
pub use project::Project;
pub use recipe::{JointBayesianOptions, Preprocess, Recipe};
pub use score::{Score, ScoredPair, Scores};
pub use search::{Match, Matches, Search};
pub(crate) use source::ScorerAndRows;
pub use source::ScorerSource;
pub use verifier::Verifier;
pub(crate) use verifier::embed_pair;
