//! The photos that a report shows, when it is asked to.

use std::collections::HashMap;

use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};
use mv_core::{Observer, Silent};
use mv_data::{ImageSet, ImageSource, ImageSpec};
use mv_linalg::Embeddings;

use crate::{Data, Error, Result, Warning};

/// The side of a picture that is decoded for the report, in pixels.
const SIDE: usize = 96;

#[derive(Clone)]
pub(crate) enum Pictures {
    /// One for each row, as the network saw it.
    Loaded(ImageSet),
    /// Decoded only if they are shown. Each row has its place in the source, if its id is there.
    Listed(ImageSource, Vec<Option<usize>>),
}

impl Pictures {
    /// The `images` that the ids of `rows` name, with or without their folders and extension.
    pub fn named_by(rows: &Embeddings, images: &Data, observer: &dyn Observer) -> Result<Self> {
        let (source, ids) = (images.images()?, rows.ids().unwrap_or_default());
        let mut image_of = HashMap::new();
        for (image, id) in source.ids().iter().enumerate() {
            let name = id.rsplit('/').next().unwrap_or(id);
            for spelling in [id, name].into_iter().flat_map(|id| [id, id.rsplit_once('.').map_or(id, |cut| cut.0)]) {
                // A spelling that fits several images names none.
                let found = image_of.entry(spelling).or_insert(Some(image));
                *found = found.filter(|&found| found == image);
            }
        }
        let places = Vec::from_iter(ids.iter().map(|id| image_of.get(id.as_str()).copied().flatten()));
        let (missing, images) = (places.iter().filter(|place| place.is_none()).count(), images.to_string());
        if missing == ids.len() {
            let [id, image_id] = [ids, source.ids()].map(|ids| ids.first().cloned().unwrap_or_default());
            return Err(Error::NoPictures { images, id, image_id });
        }
        if missing > 0 {
            observer.warn(Warning::MissingPictures { missing, ids: ids.len(), images });
        }
        Ok(Self::Listed(source, places))
    }

    /// Gives a row's picture as a PNG file. An image that cannot be read costs its picture, and not the report.
    pub fn into_pngs(self) -> Box<dyn Fn(usize) -> Option<Vec<u8>>> {
        Box::new(move |row| match &self {
            Self::Loaded(images) => png(images, row),
            Self::Listed(source, places) => {
                let one = source.select(&[places[row]?]);
                let mut spec = ImageSpec::new(SIDE, if one.is_grey() { 1 } else { 3 });
                spec.levels = Some(mv_core::Levels::Each);
                png(&one.load(&spec, &Silent).ok()?, 0)
            }
        })
    }
}

fn png(images: &ImageSet, row: usize) -> Option<Vec<u8>> {
    let (spec, [width, height]) = (images.spec(), images.spec().sides());
    let (mut pixels, mut png) = (vec![0; spec.image_bytes()], Vec::new());
    images.read(row, &mut pixels).ok()?;
    let colours = if spec.channels == 1 { ExtendedColorType::L8 } else { ExtendedColorType::Rgb8 };
    PngEncoder::new(&mut png).write_image(&pixels, width as u32, height as u32, colours).ok()?;
    Some(png)
}
