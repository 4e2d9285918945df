//! Images that are listed but not yet decoded.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use mv_core::{Event, Observer};
use mv_linalg::Labels;
use rayon::prelude::*;

use super::listing::Listing;
use super::set::{Pixels, digest};
use super::store::{Opened, Store};
use super::{ImageSet, ImageSpec, folder, layout, pixels};
use crate::{Error, Result, UnreadableImage};

/// Images decoded by each thread between two progress reports.
const IMAGES_PER_THREAD: usize = 32;

/// A listing of labelled images, in an order that does not depend on the file system. Cheap to clone.
///
/// | Path | Class | Id |
/// |---|---|---|
/// | A folder of JPEG, PNG, PGM, BMP or WebP files | The folder that holds the image: `greek/alpha` | `greek/alpha/1.png` |
/// | A `.zip` of such a folder, read in place | The same | The same |
/// | A RecordIO `.rec` with its `.idx`, or a folder with `train.rec` | The record's first label | The record's key |
/// | `cifar-100-binary` or its parent (meaning `train.bin`), or a `.bin` file in it | The fine label | The record's number, from 0 |
///
/// Folders common to all images are left out of names and ids, so a zip and its unpacked folder agree. If one folder
/// holds every image, it names the only class; images that lie beside class folders form the class `.`.
/// Hidden files, `__MACOSX` and whatever has no image extension (in any letter case) are ignored.
///
/// ```no_run
/// use mv_data::{ImageSource, ImageSpec};
///
/// let source = ImageSource::open("images_background.zip".as_ref())?;
/// let channels = if source.is_grey() { 1 } else { 3 };
/// let images = source.load(&ImageSpec::new(32, channels), &mv_core::Silent)?;
/// # Ok::<(), mv_data::Error>(())
/// ```
#[derive(Clone)]
pub struct ImageSource {
    path: Arc<Path>,
    store: Arc<dyn Store>,
    listing: Arc<Listing>,
    warnings: Arc<[String]>,
}

impl ImageSource {
    /// Lists the images at `path`, without decoding any.
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self::of(path, layout::open(path)?))
    }

    /// Lists these image files, in this order. The path of each is its id and its class.
    pub fn from_files(files: &[&Path]) -> Self {
        Self::of("the list of files".as_ref(), folder::of_files(files))
    }

    fn of(path: &Path, Opened { store, listing, warnings }: Opened) -> Self {
        Self { path: path.into(), store: store.into(), listing: listing.into(), warnings: warnings.into() }
    }

    /// The number of images.
    pub fn len(&self) -> usize {
        self.listing.entries.len()
    }

    /// Whether there are no images, which only a selection can cause.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The class of each image.
    pub fn labels(&self) -> &Labels {
        &self.listing.labels
    }

    /// The id of each image.
    pub fn ids(&self) -> &[String] {
        &self.listing.ids
    }

    /// These rows, in this order. Classes left with no image are dropped, as in [`Labels::select`].
    ///
    /// # Panics
    /// Like slice indexing, if there is no such row.
    pub fn select(&self, rows: &[usize]) -> Self {
        Self { listing: Arc::new(self.listing.select(rows)), ..self.clone() }
    }

    /// Whether no image shows colour, judged by the pixels and not the format. The first colour ends the search.
    ///
    /// Images that do not decode are passed over, for loading to report.
    pub fn is_grey(&self) -> bool {
        let is_grey =
            |&entry: &usize| self.store.decode(entry).map_or(true, |decoded| pixels::looks_grey(decoded.image));
        self.listing.entries.par_iter().all(is_grey)
    }

    /// Decodes every image, in parallel. If any does not decode, the error lists all that do not.
    ///
    /// Beyond the spec's cache limit the pixels are not kept, and the set decodes each image again when it is read.
    pub fn load(&self, spec: &ImageSpec, observer: &dyn Observer) -> Result<ImageSet> {
        let (images, failures) = self.decode_all(spec, observer)?;
        if failures.is_empty() {
            return Ok(images);
        }
        Err(self.refusal(failures.into_iter().map(|(_, image)| image).collect()))
    }

    /// Like [`load`](Self::load), but leaves out the images that do not decode and returns them, unless that is all.
    pub fn load_skipping_unreadable(
        &self,
        spec: &ImageSpec,
        observer: &dyn Observer,
    ) -> Result<(ImageSet, Vec<UnreadableImage>)> {
        let (images, failures) = self.decode_all(spec, observer)?;
        let (failed_rows, skipped): (Vec<usize>, Vec<_>) = failures.into_iter().unzip();
        let kept: Vec<usize> = (0..self.len()).filter(|row| failed_rows.binary_search(row).is_err()).collect();
        match (kept.len(), skipped.len()) {
            (_, 0) => Ok((images, skipped)),
            (0, _) => Err(self.refusal(skipped)),
            _ => Ok((images.select(&kept), skipped)),
        }
    }

    /// All rows, and the ascending list of those whose pixels are missing.
    fn decode_all(
        &self,
        spec: &ImageSpec,
        observer: &dyn Observer,
    ) -> Result<(ImageSet, Vec<(usize, UnreadableImage)>)> {
        spec.check()?;
        let (length, block_rows) = (spec.image_bytes(), IMAGES_PER_THREAD * rayon::current_num_threads());
        let is_held = self.len().saturating_mul(length) <= spec.cache_limit;
        let mut pixels = spec.allocate(if is_held { self.len() } else { block_rows })?;
        for warning in self.warnings.iter() {
            observer.on_event(Event::Warning(warning));
        }
        observer.on_event(Event::Started { task: "Loading images", total: self.len() as u64 });
        let (mut failures, mut digests, mut done) = (Vec::new(), Vec::new(), 0);
        while done < self.len() && !observer.is_cancelled() {
            let rows = done..self.len().min(done + block_rows);
            let block = &mut pixels[if is_held { done * length } else { 0 }..][..rows.len() * length];
            done = rows.end;
            let images = block.par_chunks_mut(length).zip(rows);
            failures.par_extend(images.filter_map(|(out, row)| Some((row, self.decode(row, spec, out).err()?))));
            if !is_held {
                digests.par_extend(block.par_chunks(length).map(digest));
            }
            observer.on_event(Event::Advanced { done: done as u64 });
        }
        observer.on_event(Event::Finished);
        if done < self.len() {
            return Err(Error::Cancelled);
        }
        let pixels = if is_held { Pixels::Held(pixels) } else { Pixels::Streamed { source: self.clone(), digests } };
        Ok((ImageSet::of(spec.clone(), pixels, self.labels().clone(), self.ids().to_vec()), failures))
    }

    pub(super) fn decode(&self, row: usize, spec: &ImageSpec, out: &mut [u8]) -> Result<(), UnreadableImage> {
        let outcome =
            self.store.decode(self.listing.entries[row]).and_then(|decoded| pixels::conform(decoded, spec, out));
        outcome.map_err(|cause| UnreadableImage { id: self.listing.ids[row].clone(), cause })
    }

    pub(super) fn refusal(&self, images: Vec<UnreadableImage>) -> Error {
        Error::UnreadableImages { path: self.path.to_path_buf(), images }
    }
}

impl fmt::Debug for ImageSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("ImageSource")
            .field("path", &self.path)
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}
