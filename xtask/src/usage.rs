//! The error that ends a task with the exit status 2.

/// A mistake on the command line that only shows once the manifests or recipes are read.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(pub String);
