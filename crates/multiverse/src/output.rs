//! Where a result is written, and what it may replace.

use std::path::{Path, PathBuf};

use mv_core::Claim;

use crate::{Conflict, Error, FileKind, Result};

const DATA_EXTENSIONS: [&str; 8] = ["npz", "npy", "csv", "tsv", "txt", "zip", "rec", "onnx"];

/// A file or folder to write to. Any path converts to one.
///
/// A workflow claims it before the work starts, so that a second run on it fails at once. It never replaces one of its
/// own inputs, nor without [`force`](Self::force) a file of another [kind](FileKind).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    /// Missing folders on the way to it are made.
    pub path: PathBuf,
    /// Replace a file of another kind.
    pub force: bool,
}

impl<P: AsRef<Path>> From<P> for Output {
    fn from(path: P) -> Self {
        Self { path: path.as_ref().into(), force: false }
    }
}

/// A folder that a workflow fills must be new or empty.
pub(crate) fn refuse_filled_folder(folder: &Path) -> Result<()> {
    if folder.exists() && !folder.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(Error::OutputExists { path: folder.into() });
    }
    Ok(())
}

impl Output {
    /// A file within this folder.
    pub(crate) fn join(&self, name: impl AsRef<Path>) -> Self {
        Self { path: self.path.join(name), force: self.force }
    }

    /// The right to write a file of this kind here.
    pub fn claim(&self, kind: FileKind, inputs: &[&Path]) -> Result<Claim> {
        self.check(kind, inputs)?;
        Ok(Claim::new(&self.path)?)
    }

    pub(crate) fn check(&self, kind: FileKind, inputs: &[&Path]) -> Result<()> {
        let path = || self.path.clone();
        self.refuse_inputs(inputs)?;
        // Such a file could not be read back, or would be taken for data.
        match kind {
            FileKind::Network | FileKind::Scorer if self.is_named_like_data() => {
                return Err(Conflict::NamedLikeData { path: path() }.of("out"));
            }
            FileKind::Onnx if !self.has_extension(&["onnx"]) => {
                return Err(Conflict::OutOfRange("a name that ends in .onnx").of("out"));
            }
            FileKind::Report if !self.has_extension(&["html", "htm"]) => {
                return Err(Conflict::NotNamedLikePage { path: path() }.of("report"));
            }
            _ => {}
        }
        match FileKind::of(&self.path) {
            Some(FileKind::Foreign) if self.is_named_like_pretrained_weights() => {
                Err(Error::OutputIsBackbone { path: path() })
            }
            Some(found) if found != kind && !self.force => Err(Error::OutputIsOtherKind { path: path(), found, kind }),
            _ => Ok(()),
        }
    }

    /// Refuses one of `inputs`, and a file within an input folder unless a workflow wrote it.
    pub(crate) fn refuse_inputs(&self, inputs: &[&Path]) -> Result<()> {
        let Ok(existing) = self.path.canonicalize() else { return Ok(()) };
        let is_foreign = || FileKind::of(&existing).is_none_or(|kind| kind == FileKind::Foreign);
        let mut inputs = inputs.iter().filter_map(|input| input.canonicalize().ok());
        if inputs.any(|input| existing == input || existing.starts_with(input) && is_foreign()) {
            return Err(Error::OutputIsInput { path: self.path.clone() });
        }
        Ok(())
    }

    fn is_named_like_data(&self) -> bool {
        self.has_extension(&DATA_EXTENSIONS) || image::ImageFormat::from_path(&self.path).is_ok()
    }

    fn is_named_like_pretrained_weights(&self) -> bool {
        self.path.ends_with("model.safetensors") && self.path.with_file_name("config.json").is_file()
    }

    fn has_extension(&self, extensions: &[&str]) -> bool {
        self.path.extension().is_some_and(|own| extensions.iter().any(|wanted| own.eq_ignore_ascii_case(wanted)))
    }
}
