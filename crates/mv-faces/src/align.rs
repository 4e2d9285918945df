//! Bringing a face's landmarks onto a template.

use image::{Rgb, RgbImage};

type Points = [[f64; 2]; 5];

/// That of SFace and of InsightFace's models, for an input of this side.
const TEMPLATE: Points =
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]];
pub(crate) const TEMPLATE_SIDE: u32 = 112;
/// Samples that lie further apart than this many pixels would alias.
const WIDEST_STEP: f64 = 1.5;
const MOST_SAMPLES_A_SIDE: u32 = 4096;

/// The usual template, scaled to the height of an input with these sides, and in the middle of its width.
pub fn template([width, height]: [u32; 2]) -> Points {
    let (scale, margin) = (f64::from(height) / f64::from(TEMPLATE_SIDE), (f64::from(width) - f64::from(height)) / 2.0);
    TEMPLATE.map(|[x, y]| [x * scale + margin, y * scale])
}

/// The photo scaled, turned and moved so that `landmarks` come closest to `template`, with black where it ends.
///
/// The picture has these `sides`, or for a face that is much larger a multiple of them, which is left to be reduced.
pub fn align(photo: &RgbImage, landmarks: Points, template: Points, sides: [u32; 2]) -> RgbImage {
    let ([photo_x, photo_y], [template_x, template_y]) = (centre(landmarks), centre(template));
    // With points as complex numbers, the least-squares similarity is one factor: (real + i imaginary) / spread.
    let [mut real, mut imaginary, mut spread] = [0.0; 3];
    for ([x, y], [u, v]) in landmarks.into_iter().zip(template) {
        let (x, y, u, v) = (x - photo_x, y - photo_y, u - template_x, v - template_y);
        (real, imaginary, spread) = (real + x * u + y * v, imaginary + x * v - y * u, spread + x * x + y * y);
    }
    let [cosine, sine] = [real, -imaginary].map(|part| part * spread / (real * real + imaginary * imaginary));
    let most_times = MOST_SAMPLES_A_SIDE / sides[0].max(sides[1]);
    let times = ((cosine.hypot(sine) / WIDEST_STEP).ceil() as u32).min(most_times).max(1);
    let step = f64::from(times).recip();
    let offset = |place: u32, middle: f64| (f64::from(place) + 0.5) * step - 0.5 - middle;
    RgbImage::from_fn(sides[0] * times, sides[1] * times, |column, row| {
        let (u, v) = (offset(column, template_x), offset(row, template_y));
        bilinear(photo, photo_x + cosine * u - sine * v, photo_y + sine * u + cosine * v)
    })
}

fn centre(points: Points) -> [f64; 2] {
    [0, 1].map(|axis| points.iter().map(|point| point[axis]).sum::<f64>() / points.len() as f64)
}

#[inline]
fn bilinear(photo: &RgbImage, x: f64, y: f64) -> Rgb<u8> {
    // From one pixel further out, so that cutting off the fraction rounds down.
    let (x, y) = (x + 1.0, y + 1.0);
    if !(x >= 0.0 && y >= 0.0) {
        return Rgb([0; 3]);
    }
    let (right, bottom) = (x as u32, y as u32);
    let (across, down) = ((x - f64::from(right)) as f32, (y - f64::from(bottom)) as f32);
    let at = |column, row| {
        photo.get_pixel_checked(column, row).map_or([0.0; 4], |&Rgb([r, g, b])| [r, g, b, 0].map(f32::from))
    };
    // A fourth channel lets the compiler use one vector for a pixel.
    let blend =
        |from: [f32; 4], to: [f32; 4], share: f32| std::array::from_fn(|it| from[it] + share * (to[it] - from[it]));
    let along = |row| blend(at(right.wrapping_sub(1), row), at(right, row), across);
    let [red, green, blue, _] = blend(along(bottom.wrapping_sub(1)), along(bottom), down);
    Rgb([red, green, blue].map(|value| (value + 0.5) as u8))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIDES: [u32; 2] = [TEMPLATE_SIDE; 2];

    /// From OpenCV's `FaceRecognizerSF.alignCrop`.
    #[test]
    fn pixels_are_those_of_opencv() {
        let photo = RgbImage::from_fn(120, 100, |x, y| Rgb([2 * x, 2 * y, x * y / 50].map(|value| value as u8)));
        let landmarks = [[30.5, 40.0], [66.0, 28.25], [58.0, 55.0], [47.0, 78.5], [80.0, 70.0]];
        let aligned = align(&photo, landmarks, TEMPLATE, SIDES);
        for ([x, y], colour) in [
            ([10, 40], [0, 0, 0]),
            ([56, 56], [101, 76, 38]),
            ([100, 60], [194, 54, 52]),
            ([30, 100], [79, 184, 72]),
            ([90, 105], [205, 153, 156]),
            ([111, 20], [0, 0, 0]),
        ] {
            let found = aligned.get_pixel(x, y).0;
            assert!((0..3).all(|channel| found[channel].abs_diff(colour[channel]) <= 1), "{x}, {y}: {found:?}");
        }
    }

    #[test]
    fn fine_stripes_on_a_large_face_become_grey() {
        let photo = RgbImage::from_fn(1000, 1000, |x, _| Rgb([if x % 2 == 0 { 255 } else { 0 }; 3]));
        let aligned = align(&photo, TEMPLATE.map(|point| point.map(|it| 8.0 * it + 50.0)), TEMPLATE, SIDES);
        let small = mv_data::resized(&aligned, [0, 0, aligned.width(), aligned.height()], SIDES).unwrap();
        assert!(small.iter().all(|value| value.abs_diff(128) < 25));
    }

    #[test]
    fn a_narrow_input_has_the_template_in_its_middle() {
        assert_eq!(template([192, 224])[0], [2.0 * 38.2946 - 16.0, 2.0 * 51.6963]);
    }
}
