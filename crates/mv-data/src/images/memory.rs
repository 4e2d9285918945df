//! Images that are decoded already.

use image::DynamicImage;

use super::decode::check_size;
use super::listing::Listing;
use super::store::{Decoded, Opened, Store};

struct InMemory(Vec<DynamicImage>);

pub(super) fn of_images(images: Vec<DynamicImage>) -> Opened {
    Opened { listing: Listing::numbered(images.len(), None), store: Box::new(InMemory(images)), warnings: Vec::new() }
}

impl Store for InMemory {
    fn decode(&self, entry: usize, _: Option<usize>) -> Result<Decoded, String> {
        let image = &self.0[entry];
        check_size(image.width(), image.height(), image.as_bytes().len() as u64)?;
        Ok(Decoded::upright(image.clone()))
    }
}
