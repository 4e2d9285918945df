use std::fs;

use image::{GrayImage, ImageFormat, Luma, Rgb, RgbImage};
use mv_core::Silent;
use mv_data::{ImageSet, ImageSource, ImageSpec, Result};
use mv_linalg::Labels;
use tempfile::tempdir;

use crate::support::{assert_refused, encode, fixture, pixels_of, put};

fn load_one(bytes: &[u8], spec: ImageSpec) -> Result<Vec<u8>> {
    let folder = tempdir().unwrap();
    put(folder.path(), "image.png", bytes);
    Ok(pixels_of(&ImageSource::open(folder.path())?.load(&spec, &Silent)?, 0))
}

#[test]
fn every_format_and_mode_shows_the_same_picture() {
    let source = ImageSource::open(fixture("")).unwrap();
    assert_eq!(source.len(), 13);
    assert!(source.is_grey());
    for channels in [1, 3] {
        let images = source.load(&ImageSpec::new(8, channels), &Silent).unwrap();
        for (row, id) in images.ids().iter().enumerate() {
            let pixels = pixels_of(&images, row);
            for (x, y, expected) in [(1, 1, 0), (6, 1, 255), (1, 6, 255), (6, 6, 255)] {
                let pixel = &pixels[(y * 8 + x) * channels..][..channels];
                assert!(pixel.iter().all(|value| value.abs_diff(expected) < 6), "{id} has {pixel:?} at {x}, {y}");
            }
        }
    }
}

#[test]
fn shrinking_averages_fine_detail() {
    let stripes = GrayImage::from_fn(105, 70, |x, _| Luma([if x % 2 == 0 { 0 } else { 255 }]));
    let pixels = load_one(&encode(stripes, ImageFormat::Png), ImageSpec::new(7, 1)).unwrap();
    assert!(pixels.iter().all(|value| value.abs_diff(128) < 10), "{pixels:?}");
}

#[test]
fn colour_becomes_grey_as_in_pillow() {
    let orange = encode(RgbImage::from_pixel(3, 3, Rgb([255, 128, 0])), ImageFormat::Png);
    assert_eq!(load_one(&orange, ImageSpec::new(1, 1)).unwrap(), [151]);
    assert_eq!(load_one(&orange, ImageSpec::new(1, 3)).unwrap(), [255, 128, 0]);
}

#[test]
fn a_cut_jpeg_is_refused_but_trailing_data_is_not() {
    let jpeg = fs::read(fixture("progressive.jpg")).unwrap();
    assert_refused(load_one(&jpeg[..jpeg.len() - 10], ImageSpec::new(4, 1)), &["cut short"]);
    let with_video = [&jpeg[..], b"\xff\xda video"].concat();
    assert_eq!(load_one(&with_video, ImageSpec::new(4, 1)).unwrap(), load_one(&jpeg, ImageSpec::new(4, 1)).unwrap());
}

#[test]
fn outsized_headers_are_refused() {
    assert_refused(load_one(b"P5 20000 20000 255 x", ImageSpec::new(4, 1)), &["20000x20000", "limit"]);
    assert_refused(load_one(b"P5 9000 9000 255 x", ImageSpec::new(4, 1)), &["9000x9000", "can hold"]);
    assert_refused(load_one(b"P4 70000 1 x", ImageSpec::new(4, 1)), &["70000x1", "65535 pixels a side"]);
    // Where each format keeps its size, and 16,000 by 16,000 in its spelling.
    let sides = [16_000_u32.to_le_bytes(); 2].concat();
    for (name, at, size) in
        [("one_bit.bmp", 18, &sides[..]), ("lossless.webp", 21, &(15_999_u32 * 0x4001).to_le_bytes())]
    {
        let mut bytes = fs::read(fixture(name)).unwrap();
        bytes[at..][..size.len()].copy_from_slice(size);
        assert_refused(load_one(&bytes, ImageSpec::new(4, 1)), &["16000x16000", "can hold"]);
    }
}

#[test]
fn the_parts_of_a_webp_file_must_fit_it() {
    for (name, chunk, at, phrase) in [
        ("lossy.webp", b"VP8 ", 15, "two different sizes"),
        ("animated.webp", b"VP8 ", 15, "two different sizes"),
        ("animated.webp", b"EXIF", 7, "cut short"),
    ] {
        let mut bytes = fs::read(fixture(name)).unwrap();
        assert!(load_one(&[&bytes[..], b"EXIF\xff\xff\xff\xff"].concat(), ImageSpec::new(4, 1)).is_ok());
        let start = bytes.windows(4).position(|window| window == chunk).unwrap();
        bytes[start + at] = 0x3f;
        assert_refused(load_one(&bytes, ImageSpec::new(4, 1)), &[phrase]);
    }
}

#[test]
fn a_set_checks_its_arguments() {
    let set = |size, channels, length| {
        ImageSet::from_pixels(ImageSpec::new(size, channels), vec![0; length], Labels::from_names(["a"]))
    };
    assert_refused(set(0, 1, 0), &["size", "not 0"]);
    assert_refused(set(usize::MAX, 3, 0), &["size"]);
    assert_refused(set(1, 2, 2), &["1 or 3 channels"]);
    assert_refused(set(2, 3, 11), &["11 bytes", "12 bytes"]);
    assert_refused(set(2, 1, 4).unwrap().read(1, &mut [0; 4]), &["no row 1"]);
    assert_refused(set(2, 1, 4).unwrap().read(0, &mut [0; 3]), &["4 bytes, not 3"]);
}

#[test]
fn the_fingerprint_follows_pixels_and_labels() {
    let fingerprint = |pixels: [u8; 2], names: [&str; 2]| {
        ImageSet::from_pixels(ImageSpec::new(1, 1), pixels.into(), Labels::from_names(names)).unwrap().fingerprint()
    };
    let original = fingerprint([1, 2], ["a", "b"]);
    // Checkpoints hold fingerprints, so they must never change. This one is from Python's hashlib.
    assert_eq!(original, "d72ffb36030f8b8f052742d1dd318161117f798d8446afa07c3d0c8b2c6f57bd");
    for (pixels, names) in [([1, 3], ["a", "b"]), ([1, 2], ["b", "a"]), ([1, 2], ["a", "c"])] {
        assert_ne!(original, fingerprint(pixels, names));
    }
}
