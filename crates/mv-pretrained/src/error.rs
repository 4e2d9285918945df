use std::path::PathBuf;

use mv_core::Setting;

/// The result of this crate's fallible functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure to open or to run a backbone. Each message is complete without its sources.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    #[error("{folder} is no folder; give a model's folder, an .onnx file, or hf:OWNER/NAME")]
    NoFolder { folder: PathBuf },

    #[error(
        "{folder} has no {name}; a pretrained model's folder holds config.json, model.safetensors and for DINOv2 \
         preprocessor_config.json"
    )]
    MissingFile { folder: PathBuf, name: PathBuf },

    #[error(
        "{folder} has its weights only in pytorch_model.bin, a pickle, which is not read; save the model again with \
         safe_serialization=True"
    )]
    Pickled { folder: PathBuf },

    #[error("cannot read {path}: {cause}")]
    Read { path: PathBuf, cause: std::io::Error },

    #[error(
        "{model} has the architecture {found}, which is not supported; give a ResNet or a plain ViT in timm's layout, \
         or dinov2 in that of transformers, such as hf:timm/resnet50.a1_in1k or hf:facebook/dinov2-small, \
         or export it to ONNX"
    )]
    UnknownArchitecture { model: String, found: String },

    #[error("{path} is not supported: {reason}")]
    Config { path: PathBuf, reason: String },

    #[error("{path} is damaged or incomplete: {reason}; delete it, and download it again")]
    Damaged { path: PathBuf, reason: String },

    #[error("{path} has no tensor `{name}`; check that these weights belong to the config.json beside them")]
    MissingTensor { path: PathBuf, name: String },

    #[error("tensor `{name}` of {path} {problem}; check that these weights belong to the config.json beside them")]
    Tensor { path: PathBuf, name: String, problem: String },

    #[error("{path} is no ONNX file; give one that ends in .onnx, or hf:OWNER/NAME/PATH.onnx")]
    NotOnnx { path: PathBuf },

    #[error("{model} {cause}")]
    Onnx { model: String, cause: mv_onnx::Error },

    #[error(
        "{model} does not say how its input is scaled, and has no preprocessor_config.json beside it; give the mean and \
         the deviation that it was trained with, in units of 0 to 255, and say if it takes blue first"
    )]
    NoPreprocessing { model: String },

    #[error("{model} {problem}")]
    OnnxSetting { model: String, problem: String, settings: &'static [&'static str] },

    #[error("{model} changed while it was in use; give the command again")]
    Changed { model: String },

    #[error("{model} is an ONNX model, which cannot be tuned; train an adapter on it")]
    NotTunable { model: String },

    #[error("{model} has {parts} stages or blocks, so from 1 to {parts} can be tuned, and not {asked}")]
    Parts { model: String, parts: usize, asked: usize },

    #[error("the input is {found}, but the backbone takes {expected}")]
    InputShape { expected: String, found: String },

    #[error("cancelled")]
    Cancelled(#[from] mv_core::Cancelled),

    #[error(transparent)]
    Download(mv_download::Error),

    #[error(transparent)]
    Data(mv_data::Error),

    #[error(transparent)]
    Embeddings(mv_linalg::Error),

    #[error(transparent)]
    Candle(#[from] candle_core::Error),
}

impl Error {
    /// The settings that would remove its cause, for a front end to spell in its own way.
    pub fn settings(&self) -> Vec<Setting> {
        let names = match self {
            Self::NoPreprocessing { .. } => &["input_mean", "input_std", "bgr"][..],
            Self::OnnxSetting { settings, .. } => settings,
            Self::NotTunable { .. } | Self::Parts { .. } => &["tune"],
            _ => &[],
        };
        names.iter().copied().map(Setting::named).collect()
    }
}

mv_core::wrap_errors!(Error { Download(mv_download::Error), Data(mv_data::Error), Embeddings(mv_linalg::Error) });
