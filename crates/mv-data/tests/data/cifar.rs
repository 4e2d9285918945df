use mv_core::Silent;
use mv_data::{ImageSource, ImageSpec};
use tempfile::tempdir;

use crate::support::{assert_refused, pixels_of, put, warned};

/// Red counts the columns, green the rows, and blue repeats the label.
fn records(labels: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for &label in labels {
        bytes.extend([19, label]);
        bytes.extend((0..1024).map(|at| (at % 32) as u8));
        bytes.extend((0..1024).map(|at| (at / 32) as u8));
        bytes.extend([label; 1024]);
    }
    bytes
}

#[test]
fn the_folder_its_parent_and_its_files_are_recognised() {
    let parent = tempdir().unwrap();
    let folder = parent.path().join("cifar-100-binary");
    put(&folder, "fine_label_names.txt", "zebra\r\napple\r\nbee\r\n\r\n");
    let train = put(&folder, "train.bin", records(&[2, 0, 1]));
    for path in [parent.path(), &folder, &train] {
        let source = ImageSource::open(path).unwrap();
        assert_eq!(source.labels().unwrap().class_names(), ["zebra", "apple", "bee"]);
        assert_eq!(source.labels().unwrap().indices(), [2, 0, 1]);
        assert_eq!(source.ids(), ["0", "1", "2"]);
        assert!(!source.is_grey());
        let images = source.load(&ImageSpec::new(32, 3), &Silent).unwrap();
        assert_eq!(pixels_of(&images, 2)[(5 * 32 + 9) * 3..][..3], [9, 5, 1]);
    }
    assert_eq!(ImageSource::open(put(&folder, "test.bin", records(&[1]))).unwrap().len(), 1);
}

#[test]
fn a_cut_between_records_is_warned_of() {
    let folder = tempdir().unwrap();
    put(folder.path(), "fine_label_names.txt", (0..100).map(|class| format!("c{class}\n")).collect::<String>());
    put(folder.path(), "train.bin", records(&[0, 99]));
    let source = ImageSource::open(folder.path()).unwrap();
    let warnings = warned(|observer| drop(source.load(&ImageSpec::new(8, 1), observer).unwrap()));
    assert!(warnings[0].contains("holds 2 images; the official file has 50000"));
}

#[test]
fn broken_copies_are_explained() {
    let folder = tempdir().unwrap();
    let train = put(folder.path(), "train.bin", records(&[0]));
    assert_refused(ImageSource::open(folder.path()), &["fine_label_names.txt", "unpack"]);
    put(folder.path(), "fine_label_names.txt", "a\nb\n");
    for (bytes, phrase) in [
        (vec![], "empty"),
        (records(&[0, 1])[..5000].to_vec(), "truncated"),
        (records(&[0, 2]), "record 1 has label 2"),
    ] {
        put(folder.path(), "train.bin", bytes);
        assert_refused(ImageSource::open(folder.path()), &["train.bin", phrase]);
    }
    std::fs::remove_file(train).unwrap();
    assert_refused(ImageSource::open(folder.path()), &["train.bin does not exist"]);
}
