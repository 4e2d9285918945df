use serde::{Deserialize, Serialize};

/// The model that made some embeddings from images, so that what is fitted to them can embed new images alike.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Origin {
    /// `hf:OWNER/NAME`, or an absolute path.
    pub source: String,
    /// The commit, for a model of the hub.
    pub revision: Option<String>,
    /// The SHA-256 of the model's files, which tells it from any other wherever it lies.
    pub digest: String,
    /// The part of each image that was used, as `--crop` takes it; all of it if there is none.
    pub crop: Option<String>,
    /// Whether an embedding is the mean of those of the image and of its mirror image.
    pub mirror: bool,
}

impl Origin {
    /// A model with no revision, which sees whole images and does not mirror them.
    pub fn new(source: String, digest: String) -> Self {
        Self { source, revision: None, digest, crop: None, mirror: false }
    }

    /// The source, with `@REVISION` if there is one.
    pub fn pinned(&self) -> String {
        self.revision.iter().fold(self.source.clone(), |source, revision| format!("{source}@{revision}"))
    }
}
