//! Showing an enrolled sample, from the photo that it was made of. A gallery keeps no images.

use std::path::{Path, PathBuf};

use mv_core::{FoundFace, Muted, Observer, split_face_id};
use mv_data::ImageSource;
use mv_gallery::Selection;

use super::open::Gallery;
use crate::embedding::digests;
use crate::faces::Taken;
use crate::reporting::Pictures;
use crate::{Data, Result};

impl Gallery {
    /// A small JPEG of the sample with this id, or of its face, from its photo within `folder`.
    ///
    /// It gives `None` unless a file there has both the sample's name and the very content that was enrolled. So
    /// whoever chooses an id cannot see any other file by that.
    ///
    /// # Errors
    ///
    /// It fails if the gallery has no such sample, or if it or its face detector cannot be read.
    pub fn picture(&self, id: &str, folder: impl AsRef<Path>, observer: &dyn Observer) -> Result<Option<Vec<u8>>> {
        let sample = self.store()?.samples(&Selection { ids: vec![id.into()], ..Selection::default() })?;
        let Some(digest) = sample.image_digest(0) else { return Ok(None) };
        let has_faces = sample.pipeline().is_some_and(|pipeline| pipeline.faces.is_some());
        for file in files_named(id, sample.require_labels()?.name_of(0), folder.as_ref()) {
            let photo = ImageSource::from_files(&[file]);
            let [Some(of_file)] = digests::of_images(&photo)[..] else { continue };
            let of_box = digest ^ of_file;
            let face = if has_faces { self.find_face(&photo, of_box, observer)? } else { None };
            // A subject that was chosen in another way than the usual one is known by its photo's digest plus one bit.
            if face.is_some() || of_box <= 1 {
                let pictures =
                    Pictures::Listed { source: photo, places: vec![Some(0)], faces: face.map(|face| vec![face]) };
                return Ok(pictures.jpegs(&[0], observer)?.remove(&0));
            }
        }
        Ok(None)
    }

    /// The face of a photo whose box has this digest, or for a digest of zero the photo's subject.
    fn find_face(&self, photo: &ImageSource, of_box: u64, observer: &dyn Observer) -> Result<Option<FoundFace>> {
        let Some(embedder) = self.embedder(observer)? else { return Ok(None) };
        let is_subject = of_box == 0;
        let mut loading = embedder.loading();
        loading.faces =
            loading.faces.map(|faces| faces.taking(if is_subject { Taken::SubjectQuietly } else { Taken::All }));
        let (loaded, _) = Data::from(photo.clone()).load_each(photo, &loading, &Muted(observer))?;
        let is_wanted = |&row: &usize| is_subject || loaded.region(row).map(digests::of_box) == Some(of_box);
        Ok((0..loaded.len()).find(is_wanted).and_then(|row| loaded.faces()?.get(row).copied()))
    }
}

/// The files within `folder` that a sample's id may name, however many of its first folders the id has or lacks.
fn files_named(id: &str, class: &str, folder: &Path) -> Vec<PathBuf> {
    let Ok(folder) = folder.canonicalize() else { return Vec::new() };
    let mut files = Vec::new();
    for name in [id, without_numbers(id)] {
        let mut endings = vec![name];
        endings.extend(name.match_indices(['/', '\\']).map(|(at, _)| &name[at + 1..]));
        let places = endings.into_iter().flat_map(|ending| [folder.join(ending), folder.join(class).join(ending)]);
        for file in places.filter_map(|place| place.canonicalize().ok()) {
            if file.starts_with(&folder) && file.is_file() && !files.contains(&file) {
                files.push(file);
            }
        }
    }
    files
}

/// An id without the `~2` that it gets if it is taken, and without the `#1` of a face.
fn without_numbers(id: &str) -> &str {
    let id = match id.rsplit_once('~') {
        Some((own, number)) if number.parse::<usize>().is_ok() => own,
        _ => id,
    };
    split_face_id(id).map_or(id, |(photo, _)| photo)
}
