//! The first stage: from an encoded file to an image, within the limits on its size.

use std::io::{Cursor, Read};

use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};

use super::limits::{MAX_BYTES, check_size};
use super::store::Decoded;
use super::{heic, jpeg, orientation, webp};
use crate::archive::MAX_DEFLATE_RATIO;
use crate::unsupported_images::conversion_of_content;
use crate::wording::IMAGE_FORMATS;

/// How far a claimed length is trusted before the bytes arrive.
const MAX_RESERVED_BYTES: u64 = 1 << 24;

/// Decodes a file that claims to be `length` bytes long. Content decides the format, as extensions often lie.
///
/// A JPEG may come out smaller, if a shorter side of so many pixels is `enough`.
pub(super) fn decode(file: impl Read, length: u64, enough: Option<usize>) -> Result<Decoded, String> {
    let bytes = read_bytes(file, length)?;
    if let Some(advice) = conversion_of_content(&bytes) {
        return Err(format!("its format cannot be read; {advice}"));
    }
    if heic::is_heic(&bytes) {
        return heic::decode(&bytes).map(Decoded::upright);
    }
    let format = image::guess_format(&bytes).map_err(|_| format!("the file is not a {IMAGE_FORMATS} image"))?;
    let bytes = if format == ImageFormat::WebP { webp::checked(&bytes)? } else { &bytes };

    let mut decoder = checked_decoder(bytes, format)?;
    let orientation = orientation::of(bytes, &mut decoder);
    if format == ImageFormat::Jpeg {
        let (width, height) = decoder.dimensions();
        let is_grey = !decoder.color_type().has_color();
        if let Some(image) = jpeg::decode(bytes, width, height, is_grey, enough)? {
            return Ok(Decoded { image, orientation });
        }
    }
    let image = DynamicImage::from_decoder(decoder).map_err(one_line)?;
    Ok(Decoded { image, orientation })
}

/// The number of pixels that an image file claims in its header, without decoding it. `None` if it has no such header.
///
/// A program that takes images from others can refuse a large one by this, before it costs any memory.
pub fn claimed_pixels(file: &[u8]) -> Option<u64> {
    if heic::is_heic(file) {
        return heic::claimed_pixels(file);
    }
    let format = image::guess_format(file).ok()?;
    let file = if format == ImageFormat::WebP { webp::checked(file).ok()? } else { file };
    let mut reader = ImageReader::with_format(Cursor::new(file), format);
    reader.limits(limits_for(file, format));
    let (width, height) = reader.into_dimensions().ok()?;
    Some(u64::from(width) * u64::from(height))
}

fn read_bytes(file: impl Read, length: u64) -> Result<Vec<u8>, String> {
    if length > MAX_BYTES {
        return Err(format!("the file has {length} bytes, past the limit of 1 GiB"));
    }
    let mut bytes = Vec::with_capacity(length.min(MAX_RESERVED_BYTES) as usize);
    // Asking for one byte more reaches the end, which is where a zip checks its checksum.
    file.take(length + 1).read_to_end(&mut bytes).map_err(|cause| cause.to_string())?;
    if bytes.is_empty() {
        return Err("the file is empty".into());
    }
    Ok(bytes)
}

/// A decoder that has read the header, whose size is within the limits and within what the file can hold.
fn checked_decoder(bytes: &[u8], format: ImageFormat) -> Result<impl ImageDecoder, String> {
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits_for(bytes, format));
    let decoder = reader.into_decoder().map_err(one_line)?;
    let (width, height) = decoder.dimensions();
    check_size(width, height, decoder.total_bytes())?;
    if u64::from(width) * u64::from(height) > most_pixels(bytes, format) {
        return Err(format!("the header claims {width}x{height} pixels, more than {} bytes can hold", bytes.len()));
    }
    Ok(decoder)
}

/// The most that a decoder may allocate for this file.
fn limits_for(bytes: &[u8], format: ImageFormat) -> Limits {
    // A GIF's frame may claim to be larger than its picture.
    let justified_bytes = most_pixels(bytes, format).saturating_mul(8).saturating_add(1 << 20);
    let mut limits = Limits::default();
    limits.max_alloc = Some(if format == ImageFormat::Gif { justified_bytes.min(MAX_BYTES) } else { MAX_BYTES });
    limits
}

/// The most pixels that a file of this length can hold.
fn most_pixels(bytes: &[u8], format: ImageFormat) -> u64 {
    most_pixels_per_byte(format, bytes).saturating_mul(bytes.len() as u64)
}

/// A bound on how far a format can compress.
fn most_pixels_per_byte(format: ImageFormat, bytes: &[u8]) -> u64 {
    const BMP_COMPRESSION: usize = 30;
    match format {
        // A run of 255 pixels takes two bytes, and blank lines can be skipped.
        ImageFormat::Bmp if matches!(bytes.get(BMP_COMPRESSION), Some(1 | 2)) => 1024,
        ImageFormat::Bmp | ImageFormat::Pnm => 8,
        ImageFormat::Png | ImageFormat::Gif | ImageFormat::Tiff => 8 * MAX_DEFLATE_RATIO,
        // Every 8x8 block costs at least a bit; doubled for unusual subsampling.
        ImageFormat::Jpeg => 2 * 8 * 64,
        // WebP has no bound, but libwebp reaches only about 25,000 on a blank image.
        _ => 1 << 16,
    }
}

fn one_line(error: ImageError) -> String {
    let advice = if let ImageError::Unsupported(_) = error { "; convert it to PNG" } else { "" };
    error.to_string().split_whitespace().collect::<Vec<_>>().join(" ") + advice
}
