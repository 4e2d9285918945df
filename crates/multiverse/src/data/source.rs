//! Labelled samples to train on, before a network has decided how images are decoded.

use mv_core::{Crop, Observer};
use mv_data::{ImageSet, ImageSource, ImageSpec};
use mv_linalg::Labels;
use mv_train::Samples;

use super::input::{Data, Labelled};
use crate::{Conflict, Error, Result};

pub(crate) struct Source {
    pub labels: Labels,
    pub listed: Listed,
}

pub(crate) enum Listed {
    Images(ImageSource),
    Vectors(Samples),
}

impl Source {
    pub fn open(data: &Data, observer: &dyn Observer) -> Result<Self> {
        if data.holds_images() {
            return Self::of_images(data);
        }
        let (rows, names) = data.vectors(Labelled::Always, observer)?.into_parts();
        Ok(Self {
            labels: rows.require_labels()?.clone(),
            listed: Listed::Vectors(Samples::from_vectors(rows, names)?),
        })
    }

    pub fn of_images(data: &Data) -> Result<Self> {
        let images = data.images()?;
        let labels = images.labels().cloned().ok_or_else(|| Error::UnlabelledImages { data: data.to_string() })?;
        Ok(Self { labels, listed: Listed::Images(images) })
    }

    /// The samples of the chosen classes.
    pub fn only(&self, is_chosen: impl Fn(usize) -> bool) -> Self {
        let classes = self.labels.indices();
        let rows = Vec::from_iter((0..classes.len()).filter(|&row| is_chosen(classes[row] as usize)));
        let listed = match &self.listed {
            Listed::Images(images) => Listed::Images(images.select(&rows)),
            Listed::Vectors(samples) => Listed::Vectors(samples.select(&rows)),
        };
        Self { labels: self.labels.select(&rows), listed }
    }

    /// `data` is where it came from.
    pub fn load(self, data: &Data, spec: &ImageSpec, observer: &dyn Observer) -> Result<Samples> {
        match self.listed {
            Listed::Images(images) => Ok(data.load(&images, spec, observer)?.into()),
            Listed::Vectors(samples) => Ok(samples),
        }
    }
}

/// Refuses a crop that was `asked` for and that cut none of the images.
pub(crate) fn refuse_idle_crop<'a>(asked: Option<Crop>, sets: impl IntoIterator<Item = &'a ImageSet>) -> Result<()> {
    let (images, whole) = sets.into_iter().fold((0, 0), |(all, whole), set| (all + set.len(), whole + set.uncropped()));
    if asked == Some(Crop::Face) && images > 0 && whole >= images {
        return Err(Conflict::NoFacePhoto { images }.of("crop"));
    }
    Ok(())
}
