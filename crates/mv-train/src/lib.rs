//! Training and embedding with the multiverse loss.
