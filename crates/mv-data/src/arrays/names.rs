//! What the parts of a file of embeddings are called.

pub(super) const EMBEDDINGS: &str = "embeddings";
pub(super) const LABELS: &str = "labels";
pub(super) const IDS: &str = "ids";
pub(super) const CLASS_NAMES: &str = "class_names";
/// Not `multiverse`, which in a safetensors file marks a model, and not `pipeline`, which others use.
pub(super) const PIPELINE: &str = "multiverse_pipeline";

pub(super) const ALL: [&str; 5] = [EMBEDDINGS, LABELS, IDS, CLASS_NAMES, PIPELINE];
