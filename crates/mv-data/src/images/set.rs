//! Images of one shape, ready for a model.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use mv_linalg::Labels;
use rayon::prelude::*;
use sha2::{Digest as _, Sha256};

use super::listing::Listing;
use super::{ImageSource, ImageSpec};
use crate::{Error, Result};

/// Labelled images that all have the shape of one [`ImageSpec`]. Clones and selections share their pixels.
#[derive(Clone)]
pub struct ImageSet {
    spec: ImageSpec,
    pixels: Arc<Pixels>,
    listing: Arc<Listing>,
}

/// The images of every entry.
pub(super) enum Pixels {
    Held(Vec<u8>),
    /// Too many to hold. Each was decoded once, to check it and to take its digest.
    Streamed {
        source: ImageSource,
        digests: Vec<Digest>,
    },
}

/// Enough of an image's SHA-256 to tell it from every other.
pub(super) type Digest = [u8; 16];

pub(super) fn digest(image: &[u8]) -> Digest {
    let whole = Sha256::digest(image);
    std::array::from_fn(|byte| whole[byte])
}

impl ImageSet {
    /// Takes one image for each label, laid out as [`read`](Self::read) gives them. Ids are the row numbers.
    pub fn from_pixels(spec: ImageSpec, pixels: Vec<u8>, labels: Labels) -> Result<Self> {
        spec.check()?;
        if labels.len().checked_mul(spec.image_bytes()) != Some(pixels.len()) {
            return Err(Error::InvalidArgument(format!(
                "{} bytes of pixels do not match {} labels; give {} bytes for each label",
                pixels.len(),
                labels.len(),
                spec.image_bytes(),
            )));
        }
        Ok(Self { spec, pixels: Arc::new(Pixels::Held(pixels)), listing: Arc::new(Listing::numbered(labels)) })
    }

    pub(crate) fn new(spec: ImageSpec, pixels: Vec<u8>, labels: Labels, ids: Vec<String>) -> Self {
        Self::of(spec, Pixels::Held(pixels), labels, ids)
    }

    pub(super) fn of(spec: ImageSpec, pixels: Pixels, labels: Labels, ids: Vec<String>) -> Self {
        let listing = Listing { entries: (0..ids.len()).collect(), labels, ids };
        Self { spec, pixels: Arc::new(pixels), listing: Arc::new(listing) }
    }

    /// The number of images.
    pub fn len(&self) -> usize {
        self.listing.entries.len()
    }

    /// Whether there are no images.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The shape of every image.
    pub fn spec(&self) -> &ImageSpec {
        &self.spec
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

    /// Fills `out` with one image: height x width x channels, channels last. Many threads may read at once.
    pub fn read(&self, row: usize, out: &mut [u8]) -> Result<()> {
        let Some(&entry) = self.listing.entries.get(row) else {
            return Err(Error::InvalidArgument(format!("there is no row {row} in a set of {} images", self.len())));
        };
        let length = self.spec.image_bytes();
        if out.len() != length {
            return Err(Error::InvalidArgument(format!("an image takes {length} bytes, not {}", out.len())));
        }
        match &*self.pixels {
            Pixels::Held(pixels) => out.copy_from_slice(&pixels[entry * length..][..length]),
            Pixels::Streamed { source, .. } => {
                source.decode(entry, &self.spec, out).map_err(|image| source.refusal(vec![image]))?
            }
        }
        Ok(())
    }

    /// The SHA-256, in hexadecimal, of the shape, the labels, the ids and the pixels, in row order.
    pub fn fingerprint(&self) -> String {
        let number = |value: usize| (value as u64).to_le_bytes();
        let labels = self.labels();
        let mut digest = Sha256::new();
        for count in [self.spec.size, self.spec.channels, self.len(), labels.class_count()] {
            digest.update(number(count));
        }
        for name in labels.class_names().iter().chain(self.ids()) {
            digest.update(number(name.len()));
            digest.update(name);
        }
        for (image, class) in self.digests().iter().zip(labels.indices()) {
            digest.update(class.to_le_bytes());
            digest.update(image);
        }
        digest.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// How many of these images are, pixel for pixel, also in `other`.
    pub fn count_also_in(&self, other: &Self) -> usize {
        let theirs: HashSet<Digest> = other.digests().into_iter().collect();
        self.digests().iter().filter(|&image| theirs.contains(image)).count()
    }

    fn digests(&self) -> Vec<Digest> {
        let length = self.spec.image_bytes();
        let of_entry = |&entry: &usize| match &*self.pixels {
            Pixels::Held(pixels) => digest(&pixels[entry * length..][..length]),
            Pixels::Streamed { digests, .. } => digests[entry],
        };
        self.listing.entries.par_iter().map(of_entry).collect()
    }
}

impl fmt::Debug for ImageSet {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ImageSet").field("spec", &self.spec).field("len", &self.len()).finish_non_exhaustive()
    }
}
