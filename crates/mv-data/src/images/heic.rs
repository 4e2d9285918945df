//! HEIC, in which phones keep their photos.

use image::{DynamicImage, RgbImage, RgbaImage};

use super::limits::check_size;
use crate::unsupported_images::brand;

/// Whether the content is a HEIF container. One that holds AVIF is not meant.
pub(super) fn is_heic(bytes: &[u8]) -> bool {
    let brands = [b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1"];
    brand(bytes).is_some_and(|brand| brands.iter().any(|known| brand == *known))
}

/// The pixels that the container declares for its primary image.
pub(super) fn claimed_pixels(bytes: &[u8]) -> Option<u64> {
    let declared = heic_decoder::probe(bytes).ok()?;
    Some(u64::from(saturated(declared.width)) * u64::from(saturated(declared.height)))
}

/// The primary image, upright. The container says how it is turned, and EXIF only repeats that.
pub(super) fn decode(bytes: &[u8]) -> Result<DynamicImage, String> {
    let refusal = |cause| format!("{cause}; if other programs show this HEIC, convert it to JPEG");
    let declared = heic_decoder::probe(bytes).map_err(refusal)?;
    let width = saturated(declared.width);
    let height = saturated(declared.height);
    let pixels = u64::from(width) * u64::from(height);
    check_size(width, height, pixels.saturating_mul(4))?;
    let planes = heic_decoder::decode(bytes).map_err(refusal)?;
    let width = saturated(planes.width);
    let height = saturated(planes.height);
    let image = if planes.alpha.is_some() {
        let values = planes.to_rgba8().map_err(refusal)?.data;
        RgbaImage::from_raw(width, height, values).map(DynamicImage::from)
    } else {
        let values = planes.to_rgb8().map_err(refusal)?.data;
        RgbImage::from_raw(width, height, values).map(DynamicImage::from)
    };
    image.ok_or_else(|| "the HEIC has fewer pixels than it declares".into())
}

/// A side that a file claims, as a number that cannot wrap to a small one.
fn saturated(side: usize) -> u32 {
    u32::try_from(side).unwrap_or(u32::MAX)
}
