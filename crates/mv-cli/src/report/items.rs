//! What a report shows of a row: its id, its label and its picture.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, ensure};
use base64::Engine;
use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};
use maud::{Markup, html};
use mv_core::Silent;
use mv_data::{ImageSet, ImageSource, ImageSpec};
use mv_linalg::{Embeddings, Labels};

use crate::args::Context;

/// The side of a picture that is decoded for the report, in pixels.
const SIDE: usize = 96;

pub enum Pictures<'a> {
    /// One for each row, as the network saw it.
    Loaded(&'a ImageSet),
    /// Decoded only if they are shown. Each row has its place in the source, if its id is there.
    Listed(ImageSource, Vec<Option<usize>>),
}

#[derive(Clone, Copy)]
pub struct Items<'a> {
    pub ids: &'a [String],
    pub labels: Option<&'a Labels>,
    pub pictures: Option<&'a Pictures<'a>>,
}

impl Pictures<'_> {
    /// The images at `path` that the ids of `data` name, with or without their folders and extension.
    pub fn named_by(data: &Embeddings, path: &Path, context: &Context) -> Result<Self> {
        let (source, ids) = (ImageSource::open(path)?, data.ids().unwrap_or_default());
        let mut image_of = HashMap::new();
        for (image, id) in source.ids().iter().enumerate() {
            let name = id.rsplit('/').next().unwrap_or(id);
            for spelling in [id, name].into_iter().flat_map(|id| [id, id.rsplit_once('.').map_or(id, |cut| cut.0)]) {
                // A spelling that fits several images names none.
                let found = image_of.entry(spelling).or_insert(Some(image));
                *found = found.filter(|&found| found == image);
            }
        }
        let images: Vec<_> = ids.iter().map(|id| image_of.get(id.as_str()).copied().flatten()).collect();
        let (missing, file) = (images.iter().filter(|image| image.is_none()).count(), path.display());
        ensure!(
            missing < ids.len(),
            "no id of the data names an image of {file}: theirs look like {:?}, and the images' like {:?}; \
             give --images the images that were embedded",
            ids.first().map_or("", String::as_str),
            source.ids().first().map_or("", String::as_str),
        );
        if missing > 0 {
            context.progress.warn(&format!("{missing} of the {} ids name no image of {file}", ids.len()));
        }
        Ok(Self::Listed(source, images))
    }

    /// An image that cannot be read costs its picture, and not the report.
    fn data_uri(&self, row: usize) -> Option<String> {
        let (images, row) = match self {
            Self::Loaded(images) => (ImageSet::clone(images), row),
            Self::Listed(source, images) => {
                let one = source.select(&[images[row]?]);
                (one.load(&ImageSpec::new(SIDE, if one.is_grey() { 1 } else { 3 }), &Silent).ok()?, 0)
            }
        };
        let &ImageSpec { size, channels, .. } = images.spec();
        let (mut pixels, mut png) = (vec![0; size * size * channels], Vec::new());
        images.read(row, &mut pixels).ok()?;
        let colours = if channels == 1 { ExtendedColorType::L8 } else { ExtendedColorType::Rgb8 };
        PngEncoder::new(&mut png).write_image(&pixels, size as u32, size as u32, colours).ok()?;
        Some(format!("data:image/png;base64,{}", base64::engine::general_purpose::STANDARD.encode(png)))
    }
}

impl<'a> Items<'a> {
    pub fn of(data: &'a Embeddings, pictures: Option<&'a Pictures<'a>>) -> Self {
        Self { ids: data.ids().unwrap_or_default(), labels: data.labels(), pictures }
    }

    pub(super) fn picture(&self, row: usize) -> Markup {
        let uri = self.pictures.and_then(|pictures| pictures.data_uri(row));
        html! { @if let Some(uri) = uri { img src=(uri) alt=(self.id(row)); } @else { small { "no picture" } } }
    }

    pub(super) fn caption(&self, row: usize) -> Markup {
        let id = self.id(row);
        html! { @if let Some(labels) = self.labels { (labels.name_of(row)) " " small { "id " (id) } } @else { (id) } }
    }

    fn id(&self, row: usize) -> String {
        self.ids.get(row).cloned().unwrap_or_else(|| row.to_string())
    }
}
