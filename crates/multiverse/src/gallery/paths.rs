//! Paths as a gallery records them. An absolute one tells whose machine it is, and is wrong once the folder has moved.

use std::path::{Path, PathBuf};

use mv_core::Pipeline;

use crate::recorded::find_recorded;

/// A file this many folders above the gallery's still belongs with it, as `../models/face.onnx` does.
const MOST_STEPS_UP: usize = 1;

/// An absolute `path` as seen from the folder of the `gallery`, if it is near that. Any other text stays as it is.
pub(super) fn from_gallery(path: &str, gallery: &Path) -> String {
    let relative = if Path::new(path).is_absolute() { relative_to(gallery, Path::new(path)) } else { None };
    match relative.as_deref().and_then(Path::to_str) {
        Some(relative) => relative.replace(std::path::MAIN_SEPARATOR, "/"),
        None => path.into(),
    }
}

fn relative_to(gallery: &Path, path: &Path) -> Option<PathBuf> {
    let gallery = gallery.canonicalize().ok().or_else(|| in_real_folder(gallery))?;
    let path = in_real_folder(path)?;
    // All paths share the root, which says nothing.
    let folders = gallery.ancestors().skip(1).filter(|folder| folder.parent().is_some());
    folders.take(MOST_STEPS_UP + 1).enumerate().find_map(|(steps, folder)| {
        let rest = path.strip_prefix(folder).ok()?;
        Some(PathBuf::from_iter(std::iter::repeat_n("..", steps)).join(rest))
    })
}

/// The absolute path, without links or `..` in as many of its folders as exist.
fn in_real_folder(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    path.ancestors().skip(1).find_map(|folder| Some(folder.canonicalize().ok()?.join(path.strip_prefix(folder).ok()?)))
}

/// The pipeline with its model and its detector as seen from the `gallery`.
pub(super) fn pipeline_from_gallery(pipeline: &Pipeline, gallery: &Path) -> Pipeline {
    let mut pipeline = pipeline.clone();
    pipeline.source = from_gallery(&pipeline.source, gallery);
    if let Some(faces) = &mut pipeline.faces {
        faces.detector = from_gallery(&faces.detector, gallery);
    }
    pipeline
}

/// The pipeline of the gallery `original`, with its model and its detector as seen from a `copy` of that.
pub(super) fn pipeline_from_copy(pipeline: &Pipeline, original: &Path, copy: &Path) -> Pipeline {
    let absolute = |source: &str, digest: &str| {
        let found = find_recorded(source, digest, original).and_then(|path| in_real_folder(&path));
        found.map_or_else(|| source.into(), |path| path.to_string_lossy().into_owned())
    };
    let mut pipeline = pipeline.clone();
    pipeline.source = absolute(&pipeline.source, &pipeline.digest);
    if let Some(faces) = &mut pipeline.faces {
        faces.detector = absolute(&faces.detector, &faces.digest);
    }
    pipeline_from_gallery(&pipeline, copy)
}

/// A sample's id without the user's own folders: as seen from the `gallery`, or else only the name of its file and of
/// the folder that holds that.
pub(super) fn id_from_gallery(id: &str, gallery: &Path) -> String {
    let id = from_gallery(id, gallery);
    let parts = Vec::from_iter(Path::new(&id).iter().map(|part| part.to_string_lossy()));
    if Path::new(&id).is_absolute() && parts.len() > 2 { parts[parts.len() - 2..].join("/") } else { id }
}
