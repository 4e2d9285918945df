//! What tells a sample again, whatever rounding its vector has had.

use mv_core::WhichFace;
use mv_data::{ImageSet, ImageSource, Region};
use mv_linalg::row_digest;

/// For each image, a digest of its file, unless that cannot be read.
pub(crate) fn of_images(images: &ImageSource) -> Vec<Option<u64>> {
    images.digests().into_iter().map(|digest| digest?.first_chunk().copied().map(u64::from_le_bytes)).collect()
}

/// For each row that was `loaded` from the `images`, a digest of its file, or zero. Where the row is one face among
/// others, its box counts too. Its number would not do, since that depends on the flags. A photo's subject is known by
/// the photo alone, as a gallery knows it, unless `which` takes another face than the usual one.
pub(crate) fn of_rows(images: &ImageSource, loaded: &ImageSet, which: WhichFace) -> Vec<u64> {
    let of_files = of_images(images);
    let of_row = |row: usize| {
        let image = loaded.file_row(row);
        let is_numbered = loaded.ids()[row] != loaded.file_id(row) || images.region_number(image).is_some();
        let among_others =
            loaded.region(row).filter(|region| is_numbered || region.rivals > 0 && which != WhichFace::default());
        let of_box = among_others.map_or(0, of_box);
        of_files[image].map_or(0, |of_file| of_file ^ of_box)
    };
    (0..loaded.len()).map(of_row).collect()
}

/// What a face's box adds, by exclusive or, to the digest of its file.
pub(crate) fn of_box(face: &Region) -> u64 {
    row_digest(&face.bounds.map(f64::from))
}
