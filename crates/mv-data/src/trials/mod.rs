//! Verification trials: lists of pairs to score, and lists of scores to evaluate.

mod enrolment;
mod join;
mod lfw;
mod matching;
mod pairs;
mod plain;
mod scores;
mod sheet;
mod truth;

pub use enrolment::{Enrolment, read_enrolment};
pub use join::JoinedPairs;
pub use pairs::{PairList, read_pairs};
pub use scores::{ScoreList, read_scores};
