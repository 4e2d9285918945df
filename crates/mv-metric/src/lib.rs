//! Similarity scorers for embeddings.
