//! How a model wants its images.

use mv_data::{CentreCut, ImageSpec};

use crate::Result;
use crate::files::File;

const SIDES: std::ops::RangeInclusive<usize> = 8..=1024;

pub(crate) struct Preprocessing {
    pub side: usize,
    pub cut: CentreCut,
    /// Of each channel, on the scale of 0 to 255.
    pub mean: [f32; 3],
    pub deviation: [f32; 3],
}

impl Preprocessing {
    pub fn image_spec(&self) -> ImageSpec {
        let mut spec = ImageSpec::new(self.side, 3);
        spec.centre_cut = Some(self.cut);
        spec
    }

    pub(super) fn checked(self, file: &File) -> Result<Self> {
        file.require(SIDES.contains(&self.side), "the input must have from 8 to 1024 pixels a side")?;
        let is_cut = (self.side..=4 * self.side).contains(&self.cut.shorter_side);
        file.require(is_cut, "the centre crop must keep from a quarter to all of the shorter side")?;
        let is_usable = self.mean.iter().all(|mean| mean.is_finite()) && self.deviation.iter().all(|it| it.is_normal());
        file.require(is_usable, "the means and deviations must be finite, and no deviation zero")?;
        Ok(self)
    }
}
