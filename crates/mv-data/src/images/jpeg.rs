//! JPEG, judged by how much of the picture its decoder finds.

use image::{DynamicImage, GrayImage, RgbImage};
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, JpegScale};

const END_MARKER: [u8; 2] = [0xff, 0xd9];

/// Refuses a file that lacks part of its picture, which a lenient decoder fills with grey. `None` is for a file with
/// other flaws, which such a decoder may still read.
pub(super) fn decode(
    bytes: &[u8],
    (width, height): (u32, u32),
    is_grey: bool,
    enough: Option<usize>,
) -> Result<Option<DynamicImage>, &'static str> {
    const CUT: &str = "the JPEG data is cut short";
    let options = DecoderOptions::default().set_max_width(usize::MAX).set_max_height(usize::MAX);
    let options = options.jpeg_set_out_colorspace(if is_grey { ColorSpace::Luma } else { ColorSpace::RGB });
    let scale = enough.and_then(|enough| reduction([width, height], enough));
    let options = options.jpeg_set_scale(scale);
    let unmarked = bytes.strip_suffix(&END_MARKER).unwrap_or(bytes);
    // Some cameras leave the marker out of a whole file.
    let marked = [unmarked, &END_MARKER].concat();
    let mut strict = JpegDecoder::new_with_options(ZCursor::new(&marked[..]), options.set_strict_mode(true));
    let pixels = match strict.decode() {
        Ok(pixels) => pixels,
        Err(DecodeErrors::ExhaustedData) => return Err(CUT),
        Err(_) => return if bytes.windows(2).any(|pair| pair == END_MARKER) { Ok(None) } else { Err(CUT) },
    };
    // A progressive file that is cut decodes to a blur. One with an end marker may leave out fine detail on purpose.
    let wanted = (if is_grey { 64 } else { 3 * 64 }) / if unmarked.len() < bytes.len() { 2 } else { 1 };
    if strict.decoded_scans().is_some() && finished_coefficients(bytes) < wanted {
        return Err(CUT);
    }
    let [width, height] = [width, height].map(|side| side / scale.map_or(1, |scale| scale.denominator() as u32));
    Ok(match is_grey {
        true => GrayImage::from_raw(width, height, pixels).map(DynamicImage::from),
        false => RgbImage::from_raw(width, height, pixels).map(DynamicImage::from),
    })
}

/// The smallest scale that leaves `enough` of each side. It must divide both, or the picture would shift.
fn reduction(sides: [u32; 2], enough: usize) -> Option<JpegScale> {
    [JpegScale::Eighth, JpegScale::Quarter, JpegScale::Half].into_iter().find(|scale| {
        let suits = |side: u32| {
            (side as usize).is_multiple_of(scale.denominator()) && side as usize / scale.denominator() >= enough
        };
        sides.into_iter().all(suits)
    })
}

/// How many of a block's coefficients, over all colours, the progressive scans bring to their last bit.
fn finished_coefficients(bytes: &[u8]) -> usize {
    let of_scan = |start: usize| {
        let &[0xff, 0xda, 0, _, colours @ 1..=4, ref rest @ ..] = &bytes[start..] else { return None };
        let &[first, last, bits, ..] = rest.get(2 * usize::from(colours)..)? else { return None };
        // The one scan of a thumbnail has them all.
        (bits & 0xf == 0 && (first, last) != (0, 63))
            .then_some(usize::from(colours) * (usize::from(last.checked_sub(first)?) + 1))
    };
    (0..bytes.len()).filter_map(of_scan).sum()
}
