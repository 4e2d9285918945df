//! Turning, scaling and shearing an image about its centre.

use mv_data::ImageSpec;
use rand::Rng;

/// Takes a pixel's offset from the centre, as (down, right), to the offset that it is read from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Warp([[f32; 2]; 2]);

impl Warp {
    /// Quarter turns, and a random change of up to `distortion` in each entry of the map. `None` if that is no change.
    pub fn draw(turns: usize, distortion: f32, stream: &mut impl Rng) -> Option<Self> {
        let (cos, sin) = [(1.0, 0.0), (0.0, 1.0), (-1.0, 0.0), (0.0, -1.0)][turns];
        let mut change =
            |entry: f32| if distortion > 0.0 { entry + stream.random_range(-distortion..distortion) } else { entry };
        (turns > 0 || distortion > 0.0).then(|| Self([[cos, sin], [-sin, cos]].map(|row| row.map(&mut change))))
    }

    /// The warped image, interpolated between pixels. Its edge fills any gap.
    pub fn apply(self, spec: &ImageSpec, image: &[u8]) -> Vec<u8> {
        let (size, channels, last) = (spec.size, spec.channels, (spec.size - 1) as f32);
        let mut warped = Vec::with_capacity(image.len());
        for (y, x) in (0..size).flat_map(|y| (0..size).map(move |x| (y as f32 - last / 2.0, x as f32 - last / 2.0))) {
            let [(top, bottom, down), (left, right, across)] = self.0.map(|[a, b]| {
                let place = (a * y + b * x + last / 2.0).clamp(0.0, last);
                let before = place as usize;
                (before, (before + 1).min(size - 1), place - before as f32)
            });
            for channel in 0..channels {
                let at = |y: usize, x: usize| f32::from(image[(y * size + x) * channels + channel]);
                let [above, below] = [top, bottom].map(|y| at(y, left) + across * (at(y, right) - at(y, left)));
                warped.push((above + down * (below - above) + 0.5) as u8);
            }
        }
        warped
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turns_move_pixels_exactly_and_zooms_interpolate() {
        let (spec, image) = (ImageSpec::new(3, 1), [10, 20, 30, 40, 50, 60, 70, 80, 90]);
        let turn = |turns| Warp::draw(turns, 0.0, &mut mv_core::stream(0, "test", 0));
        assert_eq!(turn(0), None);
        assert_eq!(turn(1).unwrap().apply(&spec, &image), [30, 60, 90, 20, 50, 80, 10, 40, 70]);
        assert_eq!(turn(2).unwrap().apply(&spec, &image), [90, 80, 70, 60, 50, 40, 30, 20, 10]);
        assert_eq!(Warp([[0.5, 0.0], [0.0, 2.0]]).apply(&spec, &image), [25, 35, 45, 40, 50, 60, 55, 65, 75]);
    }
}
