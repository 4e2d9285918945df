//! Labelled embeddings, class statistics and Fisher analysis.
