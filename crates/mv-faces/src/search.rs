//! Faces of any size in photos of any size, with a detector that knows only small ones.

use image::RgbImage;
use mv_data::{RegionError, resized};

use crate::face::{SAME_FACE, distinct};
use crate::{Detector, Face};

/// The side of the largest face that the detector is made for.
const LARGEST_FACE: u32 = 320;
/// A larger photo is searched in a copy of this many pixels.
const SEARCHED_PIXELS: f32 = 400_000.0;
/// The shorter side of a second copy, in which even a close-up is small enough.
const CLOSE_UP_SIDE: f32 = 192.0;
/// A face is looked at again at this size, with this many times its box around it.
const SECOND_LOOK: [f32; 2] = [128.0, 2.0];

impl Detector {
    /// The faces in an upright photo, the surest first. In a large photo, those under a sixtieth of its side are missed.
    pub fn detect(&self, photo: &RgbImage) -> Result<Vec<Face>, RegionError> {
        if is_small(photo) {
            return Ok(self.detect_as_is(photo)?);
        }
        let (width, height) = photo.dimensions();
        let sides = scaled([width, height], (SEARCHED_PIXELS / (width as f32 * height as f32)).sqrt());
        let copy = resized(photo, [0, 0, width, height], sides)?;
        let mut faces = self.detect_as_is(&copy)?;
        if let shorter @ LARGEST_FACE.. = sides[0].min(sides[1]) {
            faces.extend(self.detect_within(&copy, [0, 0, sides[0], sides[1]], CLOSE_UP_SIDE / shorter as f32)?);
        }
        Ok(distinct(faces).into_iter().map(|face| face.enlarged([0, 0, width, height], sides)).collect())
    }

    /// One of the faces that [`detect`](Self::detect) gave, with its landmarks placed at a size that suits the detector.
    pub fn refine(&self, photo: &RgbImage, face: Face) -> Result<Face, RegionError> {
        if is_small(photo) {
            return Ok(face);
        }
        let [side, times] = SECOND_LOOK;
        let part = face.bounds(times, photo.dimensions().into());
        let nearby = self.detect_within(photo, part, side / face.sides[0].max(face.sides[1]))?;
        let alike = nearby.into_iter().filter(|other| other.overlap(&face) > SAME_FACE);
        Ok(alike.max_by(|a, b| a.overlap(&face).total_cmp(&b.overlap(&face))).unwrap_or(face))
    }

    fn detect_within(&self, photo: &RgbImage, part: [u32; 4], scale: f32) -> Result<Vec<Face>, RegionError> {
        let sides = scaled([part[2], part[3]], scale);
        let faces = self.detect_as_is(&resized(photo, part, sides)?)?;
        Ok(faces.into_iter().map(|face| face.enlarged(part, sides)).collect())
    }
}

fn is_small(photo: &RgbImage) -> bool {
    let (width, height) = photo.dimensions();
    width.min(height) < LARGEST_FACE && width as f32 * height as f32 <= SEARCHED_PIXELS
}

/// Nothing is enlarged.
fn scaled(sides: [u32; 2], scale: f32) -> [u32; 2] {
    sides.map(|side| ((side as f32 * scale).round() as u32).clamp(1, side))
}
