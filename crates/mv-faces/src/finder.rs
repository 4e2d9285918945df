//! Faces as a stage of loading images.

use std::sync::Arc;

use image::DynamicImage;
use mv_core::{Faces, Landmarks, WhichFace};
use mv_data::{FindRegions, ImageSpec, Region, RegionError, in_colour};

use crate::align::TEMPLATE_SIDE;
use crate::{Detector, Face, align, template};

/// Gives one face of each photo, aligned to the model's input.
#[derive(Clone, Debug)]
pub struct FaceFinder {
    detector: Arc<Detector>,
    /// Without a choice, all.
    which: Option<WhichFace>,
    landmarks: Option<Landmarks>,
    trusts_crops: bool,
}

impl FaceFinder {
    /// Without `landmarks`, faces go onto [the usual template](template).
    pub fn new(detector: Arc<Detector>, which: WhichFace, landmarks: Option<Landmarks>) -> Self {
        Self { detector, which: Some(which), landmarks, trusts_crops: false }
    }

    /// The same, taking an image of 112x112 for a face that lies on the usual template already, as InsightFace's do.
    #[must_use]
    pub fn trusting_crops(self) -> Self {
        Self { trusts_crops: true, ..self }
    }

    /// The same, giving every face, from left to right.
    #[must_use]
    pub fn for_all(self) -> Self {
        Self { which: None, ..self }
    }

    /// The lowest is chosen.
    fn rank(&self, face: &Face, photo: [u32; 2]) -> f32 {
        let [across, down] = [0, 1].map(|axis| face.centre[axis] - photo[axis] as f32 / 2.0);
        if self.which == Some(WhichFace::Largest) { -face.area() } else { across.hypot(down) }
    }
}

impl FindRegions for FaceFinder {
    fn name(&self) -> String {
        Faces::FINDER.into()
    }

    fn find(&self, upright: &DynamicImage) -> Result<Vec<Region>, RegionError> {
        let sides = [upright.width(), upright.height()];
        if self.trusts_crops && sides == [TEMPLATE_SIDE; 2] {
            let landmarks = template(sides).map(|point| point.map(|place| place as f32));
            return Ok(vec![Region::new([0, 0, sides[0], sides[1]]).with_landmarks(landmarks.into())]);
        }
        let photo = in_colour(upright)?;
        let mut faces = self.detector.detect(&photo)?;
        let rivals = self.which.map_or(0, |_| faces.len().saturating_sub(1));
        let place = |face: &Face| self.which.map_or(face.centre[0], |_| self.rank(face, sides));
        faces.sort_by(|a, b| place(a).total_cmp(&place(b)));
        let region =
            |face: Face| Region::new(face.bounds(1.0, sides)).with_landmarks(face.landmarks.into()).with_rivals(rivals);
        faces[..faces.len() - rivals].iter().map(|&face| self.detector.refine(&photo, face).map(region)).collect()
    }

    fn cut(&self, upright: &DynamicImage, region: &Region, spec: &ImageSpec) -> Result<DynamicImage, RegionError> {
        let (sides, found) = (spec.sides().map(|side| side as u32), <[_; 5]>::try_from(&region.landmarks[..])?);
        let wanted = self.landmarks.map_or_else(|| template(sides), Landmarks::points);
        Ok(align(&*in_colour(upright)?, found.map(|point| point.map(f64::from)), wanted, sides).into())
    }
}
