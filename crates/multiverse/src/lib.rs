//! Embeddings and similarity measures that hold up on classes never seen in training.
