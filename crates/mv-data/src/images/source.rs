//! Images that are listed but not yet decoded.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use image::DynamicImage;
use mv_core::Observer;
use mv_linalg::Labels;
use rayon::prelude::*;

use super::classes::{ClassDepth, Folders};
use super::listing::Listing;
use super::load::{LeftOut, Loaded};
use super::stages::Stages;
use super::store::Opened;
use super::{FindRegions, ImageSet, ImageSpec, WithoutRegions, fit, folder, layout, memory};
use crate::{Error, Result, Warning, warning};

/// A listing of images, in an order that does not depend on the file system. Cheap to clone.
///
/// | Path | Class | Id |
/// |---|---|---|
/// | A folder of JPEG, HEIC, PNG, PGM, BMP, WebP, TIFF or GIF files | The folder that holds the image: `greek/alpha` | `greek/alpha/1.png` |
/// | One such file | None | Its path |
/// | One [region](Self::with_regions) of such a file, as `party.jpg#2` | None | That path |
/// | A table of `path,label` | The label | The path, as it is written |
/// | A `.zip` of such a folder, read in place | As in the folder | As in the folder |
/// | A RecordIO `.rec` with its `.idx`, or a folder with `train.rec` | The record's first label | The record's key |
/// | `cifar-100-binary` or its parent (meaning `train.bin`), or a `.bin` file in it | The fine label | The record's number, from 0 |
///
/// Folders common to all images are no part of a class. The one folder that wraps a zip's content is left out of the
/// ids too, so a zip and its unpacked folder agree. If one folder holds every image, there are no labels; images that
/// lie beside class folders form the class `.`.
///
/// Folders that name a split, such as `train` and `test`, are in the ids but no part of a class. Where the same names
/// repeat under many parents, as in `person/view`, or a class has images in a folder of its own as well, there are no
/// labels [until a depth is given](Self::with_class_depth).
///
/// Hidden files, and folders of thumbnails or deleted files, are ignored. A warning names any other file that is left
/// out.
///
/// ```no_run
/// use mv_data::{ImageSource, ImageSpec};
///
/// let source = ImageSource::open("images_background.zip")?;
/// let channels = if source.is_grey() { 1 } else { 3 };
/// let images = source.load(&ImageSpec::new(32, channels), &mv_core::Silent)?;
/// # Ok::<(), mv_data::Error>(())
/// ```
#[derive(Clone)]
pub struct ImageSource {
    stages: Stages,
    listing: Arc<Listing>,
    warnings: Arc<[Warning]>,
}

impl ImageSource {
    /// Lists the images at `path`, without decoding any.
    ///
    /// # Errors
    ///
    /// If the path is missing, is in none of the layouts above, is damaged, or holds no images.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Ok(Self::of(path, layout::open(path)?))
    }

    /// Lists these image files, in this order, with no labels. The path of each is its id.
    pub fn from_files(files: &[impl AsRef<Path>]) -> Self {
        let files = files.iter().map(|file| file.as_ref().to_owned()).collect();
        Self::of(Path::new("the list of files"), folder::of_files(files))
    }

    /// Lists upright images that are in memory, with no labels. Ids are the row numbers, from 0.
    pub fn from_images(images: Vec<DynamicImage>) -> Self {
        Self::of(Path::new("the list of images"), memory::of_images(images))
    }

    /// Lists image files that are in memory, such as uploads, with no labels.
    ///
    /// Each is read exactly as it would be from a disk. Ids are the row numbers, from 0.
    pub fn from_encoded(files: Vec<Vec<u8>>) -> Self {
        Self::of(Path::new("the list of images"), memory::of_encoded(files, None))
    }

    /// Lists one [region](Self::with_regions) of an image file that is in memory, as `party.jpg#2` does on a disk.
    pub fn from_encoded_region(file: Vec<u8>, number: usize) -> Self {
        Self::of(Path::new("the list of images"), memory::of_encoded(vec![file], Some(number)))
    }

    fn of(path: &Path, Opened { store, listing, mut warnings }: Opened) -> Self {
        warnings.extend(warning::of_letter_case(path, listing.labels.as_ref()));
        let stages =
            Stages { path: path.into(), store: store.into(), finder: None, without_regions: WithoutRegions::default() };
        Self { stages, listing: listing.into(), warnings: warnings.into() }
    }

    /// Gives each image one of these labels, in place of any that it had.
    ///
    /// # Errors
    ///
    /// If there is not one label for each image.
    pub fn with_labels(mut self, labels: Labels) -> Result<Self> {
        self.check_one_for_each(labels.len(), "labels")?;
        Arc::make_mut(&mut self.listing).labels = Some(labels);
        Ok(self)
    }

    /// Gives each image one of these ids, in place of the one that it had.
    ///
    /// # Errors
    ///
    /// If there is not one id for each image.
    pub fn with_ids(mut self, ids: Vec<String>) -> Result<Self> {
        self.check_one_for_each(ids.len(), "ids")?;
        let listing = Arc::make_mut(&mut self.listing);
        listing.ids = ids;
        listing.common = 0;
        Ok(self)
    }

    /// Names each image's class by the folders that `depth` chooses. If no image is in a folder, the labels stay.
    #[must_use]
    pub fn with_class_depth(mut self, depth: ClassDepth) -> Self {
        let common = self.listing.common;
        if self.ids().iter().any(|id| id[common..].contains('/')) {
            let labels = Folders::of(self.ids(), common).labels(depth);
            Arc::make_mut(&mut self.listing).labels = Some(labels);
        }
        self.warnings = self.warnings.iter().filter(|warning| !is_ambiguity(warning)).cloned().collect();
        self
    }

    /// Why there are no labels, if that is because the folders could be read in several ways.
    pub fn ambiguity(&self) -> Option<&Warning> {
        self.warnings.iter().find(|warning| is_ambiguity(warning))
    }

    /// Tells an observer what is odd about the listing. Loading does so too.
    pub fn report_to(&self, observer: &dyn Observer) {
        warning::report(&self.warnings, observer);
    }

    /// Makes loading give a row for each region that `finder` finds, with its image's label.
    ///
    /// An image's only row keeps its id, and several are `ID#1`, `ID#2` and so on. An image with no region gives no
    /// row, and is named in [`Warning::NoRegions`]; so the set may be empty.
    #[must_use]
    pub fn with_regions(mut self, finder: Arc<dyn FindRegions>) -> Self {
        self.stages.finder = Some(finder);
        self
    }

    /// Chooses how loading treats an image in which no region is found.
    #[must_use]
    pub fn if_without_regions(mut self, meaning: WithoutRegions) -> Self {
        self.stages.without_regions = meaning;
        self
    }

    /// Whether the images are in a RecordIO file, in which InsightFace keeps faces that are aligned already.
    pub fn is_record_file(&self) -> bool {
        self.stages.store.is_record_file()
    }

    /// The number of the one region that an image stands for, if it was named as `party.jpg#2` is.
    ///
    /// # Panics
    ///
    /// If there is no such row.
    pub fn region_number(&self, row: usize) -> Option<usize> {
        self.stages.store.region_number(self.listing.entries[row])
    }

    /// The number of images.
    pub fn len(&self) -> usize {
        self.listing.entries.len()
    }

    /// Whether there are no images.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The class of each image, if they have labels.
    pub fn labels(&self) -> Option<&Labels> {
        self.listing.labels.as_ref()
    }

    /// The id of each image.
    pub fn ids(&self) -> &[String] {
        &self.listing.ids
    }

    /// A source of these rows, in this order. Classes left with no image are dropped, as in [`Labels::select`].
    ///
    /// # Panics
    ///
    /// If there is no such row.
    pub fn select(&self, rows: &[usize]) -> Self {
        Self { listing: Arc::new(self.listing.select(rows)), ..self.clone() }
    }

    /// For each image that can be read, a checksum by which it is known again.
    ///
    /// It is the checksum of the image's file, or in an archive of its pixels.
    pub fn digests(&self) -> Vec<Option<[u8; 32]>> {
        self.listing.entries.par_iter().map(|&entry| self.stages.store.digest(entry)).collect()
    }

    /// Whether no image shows colour, judged by the pixels and not the format. The first colour ends the search.
    ///
    /// Images that do not decode are passed over, for loading to report.
    pub fn is_grey(&self) -> bool {
        let is_grey = |&entry: &usize| match self.stages.store.decode(entry, None) {
            Ok(decoded) => fit::looks_grey(decoded.image),
            Err(_) => true,
        };
        self.listing.entries.par_iter().all(is_grey)
    }

    /// Decodes every image, in parallel, and fits it to `spec`.
    ///
    /// Beyond the spec's cache limit the pixels are not kept, and the set decodes each image again when it is read.
    ///
    /// # Errors
    ///
    /// If any image does not decode, the error lists all that do not. Loading also fails if the spec is out of range,
    /// if 16-bit images would turn flat, if regions are [required](WithoutRegions::Refused) and lacking, if memory
    /// runs out, or if the observer cancels.
    pub fn load(&self, spec: &ImageSpec, observer: &dyn Observer) -> Result<ImageSet> {
        self.run_stages(spec, observer)?.into_set(false, observer)
    }

    /// Loads the images that decode, and warns of each that does not.
    ///
    /// # Errors
    ///
    /// If no image decodes, and for the other causes of [`load`](Self::load).
    pub fn load_skipping_unreadable(&self, spec: &ImageSpec, observer: &dyn Observer) -> Result<ImageSet> {
        self.run_stages(spec, observer)?.into_set(true, observer)
    }

    /// Loads the images that give rows, and returns the others with their causes, with no error or warning for them.
    ///
    /// # Errors
    ///
    /// If the spec is out of range, memory runs out, or the observer cancels.
    pub fn load_each(&self, spec: &ImageSpec, observer: &dyn Observer) -> Result<(ImageSet, Vec<LeftOut>)> {
        Ok(self.run_stages(spec, observer)?.into_set_and_rest(observer))
    }

    fn check_one_for_each(&self, found: usize, what: &str) -> Result<()> {
        let images = self.len();
        if found != images {
            let message = format!("{found} {what} do not match {images} images; give one for each");
            return Err(Error::InvalidArgument(message));
        }
        Ok(())
    }

    fn run_stages<'a>(&'a self, spec: &'a ImageSpec, observer: &dyn Observer) -> Result<Loaded<'a>> {
        spec.check()?;
        self.report_to(observer);
        Loaded::all(&self.stages, &self.listing, spec, observer)
    }
}

fn is_ambiguity(warning: &Warning) -> bool {
    matches!(warning, Warning::AmbiguousClasses { .. } | Warning::NestedClasses { .. })
}

impl fmt::Debug for ImageSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("ImageSource")
            .field("path", &self.stages.path)
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}
