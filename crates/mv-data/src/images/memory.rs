//! Images in memory: decoded already, or as the bytes of their files.

use image::DynamicImage;
use sha2::{Digest, Sha256};

use super::decode::decode;
use super::limits::check_image;
use super::listing::Listing;
use super::store::{Decoded, Opened, Store};

struct InMemory(Vec<DynamicImage>);

pub(super) fn of_images(images: Vec<DynamicImage>) -> Opened {
    Opened { listing: Listing::numbered(images.len(), None), store: Box::new(InMemory(images)), warnings: Vec::new() }
}

impl Store for InMemory {
    fn decode(&self, entry: usize, _: Option<usize>) -> Result<Decoded, String> {
        let image = &self.0[entry];
        check_image(image)?;
        Ok(Decoded::upright(image.clone()))
    }
}

struct Encoded {
    files: Vec<Vec<u8>>,
    /// The one region that each file stands for.
    region_number: Option<usize>,
}

pub(super) fn of_encoded(files: Vec<Vec<u8>>, region_number: Option<usize>) -> Opened {
    let listing = Listing::numbered(files.len(), None);
    Opened { listing, store: Box::new(Encoded { files, region_number }), warnings: Vec::new() }
}

impl Store for Encoded {
    fn digest(&self, entry: usize) -> Option<[u8; 32]> {
        Some(Sha256::digest(&self.files[entry]).into())
    }

    fn decode(&self, entry: usize, enough: Option<usize>) -> Result<Decoded, String> {
        let bytes = &self.files[entry];
        decode(&bytes[..], bytes.len() as u64, enough)
    }

    fn region_number(&self, _entry: usize) -> Option<usize> {
        self.region_number
    }
}
