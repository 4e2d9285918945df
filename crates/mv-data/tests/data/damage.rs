//! Every cut and every flipped byte of small files: the result is an error or good data, never a panic.

use std::fs;

use mv_core::Silent;
use mv_data::{ImageSource, ImageSpec, read_embeddings};
use tempfile::tempdir;

use crate::support::{assert_refused, fixture, flat_png, pixels_of, put, zip_of};

fn flips(bytes: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    (0..bytes.len()).map(|at| {
        let mut flipped = bytes.to_vec();
        flipped[at] ^= 0x55;
        flipped
    })
}

#[test]
fn a_cut_embeddings_file_is_refused() {
    let folder = tempdir().unwrap();
    for name in ["fortran_big_endian.npz", "half.safetensors"] {
        let bytes = fs::read(fixture(name)).unwrap();
        for length in 0..bytes.len() {
            assert_refused(read_embeddings(put(folder.path(), name, &bytes[..length])), &[name]);
        }
    }
}

#[test]
fn a_flipped_byte_never_changes_the_values_in_an_npz() {
    let folder = tempdir().unwrap();
    for name in ["plain.npz", "fortran_big_endian.npz"] {
        let original = read_embeddings(fixture(name)).unwrap();
        for bytes in flips(&fs::read(fixture(name)).unwrap()) {
            match read_embeddings(put(folder.path(), name, bytes)) {
                Ok(read) => assert_eq!(read.values(), original.values()),
                refused => assert_refused(refused, &[name]),
            }
        }
    }
}

#[test]
fn a_flipped_byte_never_changes_the_pixels_in_a_zip() {
    let folder = tempdir().unwrap();
    for bytes in flips(&zip_of(&[("a/1.png", flat_png(77))])) {
        let source = ImageSource::open(put(folder.path(), "set.zip", bytes));
        match source.and_then(|source| source.load(&ImageSpec::new(1, 1), &Silent)) {
            Ok(images) => assert_eq!(pixels_of(&images, 0), [77]),
            refused => assert_refused(refused, &["set.zip"]),
        }
    }
}

#[test]
fn an_image_cut_in_half_is_refused_in_every_format() {
    let folder = tempdir().unwrap();
    let names = ImageSource::open(fixture("")).unwrap().ids().to_vec();
    for name in &names {
        let bytes = fs::read(fixture(name)).unwrap();
        put(folder.path(), name, &bytes[..bytes.len() / 2]);
    }
    let loaded = ImageSource::open(folder.path()).unwrap().load(&ImageSpec::new(4, 1), &Silent);
    assert_refused(loaded, &names.iter().map(String::as_str).collect::<Vec<_>>());
}
