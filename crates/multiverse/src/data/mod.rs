//! What workflows read: images or vectors, their classes, and lists of pairs.

mod classes;
mod features;
mod input;
mod pairs;
mod source;

pub(crate) use classes::select_classes;
pub(crate) use features::Features;
pub use input::{Data, Reading};
pub(crate) use input::{Labelled, Rows};
pub use pairs::DEFAULT_PAIRS;
pub(crate) use pairs::{FOLDS, PairFile};
pub(crate) use source::{Listed, Source, refuse_idle_crop};
