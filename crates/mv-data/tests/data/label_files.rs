use mv_data::{VectorOptions, Vectors, read_vectors};

use crate::support::{assert_refused, fixture, put};
use crate::tables::labels;

fn read(data: &str, labels: Option<std::path::PathBuf>) -> mv_data::Result<Vectors> {
    let mut options = VectorOptions::default();
    options.labels = labels;
    read_vectors(fixture(data), &options)
}

fn with_lines(text: &str) -> mv_data::Result<Vectors> {
    let folder = tempfile::tempdir().unwrap();
    read("matrix.npy", Some(put(folder.path(), "labels.txt", text)))
}

#[test]
fn a_matrix_takes_labels_from_an_array_or_from_lines() {
    let vectors = read("matrix.npy", Some(fixture("labels.npy"))).unwrap();
    assert_eq!(vectors.embeddings.values(), [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]);
    assert_eq!(labels(&vectors), ["b", "a", "b"]);
    let vectors = read("fortran_half.npy", Some(fixture("pandas_series.csv"))).unwrap();
    assert_eq!(vectors.embeddings.values(), [0.5, -1.0, 1.5, 2.0, -2.5, 3.0]);
    assert_eq!(labels(&vectors), ["é", "猫", "é"]);
    for (text, expected, ids) in [
        ("y\nn\ny\n", ["y", "n", "y"], ["0", "1", "2"]),
        ("label\r\n1.0\r\n2.0\r\n\r\n1.0\r\n", ["1", "2", "1"], ["0", "1", "2"]),
        ("red fox\nred deer\nred fox\n", ["red fox", "red deer", "red fox"], ["0", "1", "2"]),
        ("2 c\n0 a\n1 b\n", ["a", "b", "c"], ["0", "1", "2"]),
        ("p b\nq a\nr b\n", ["b", "a", "b"], ["p", "q", "r"]),
        ("id,label\np,b\nq,a c\nr,b\n", ["b", "a c", "b"], ["p", "q", "r"]),
        ("Report\nsep=;\nnote;Label;id\nx;b;p\n;a;q\nx;b;r\n", ["b", "a", "b"], ["p", "q", "r"]),
        (",file,class\n5,p,b\n3,q,a\n4,r,b\n", ["b", "a", "b"], ["p", "q", "r"]),
        ("p,y\nq,n\nr,n\n", ["y", "n", "n"], ["p", "q", "r"]),
        ("p nontarget\nq target\nr nontarget\n", ["nontarget", "target", "nontarget"], ["p", "q", "r"]),
    ] {
        let vectors = with_lines(text).unwrap();
        assert_eq!(labels(&vectors), expected);
        assert_eq!(vectors.embeddings.ids().unwrap(), ids);
    }
}

#[test]
fn vectors_with_ids_are_joined_to_their_labels() {
    let folder = tempfile::tempdir().unwrap();
    let mut options = VectorOptions::default();
    options.labels = Some(put(folder.path(), "labels.txt", "q b\np a\n"));
    let read = |text| read_vectors(put(folder.path(), "table.csv", text), &options);
    assert_eq!(labels(&read("id,u\np,1\nq,2\n").unwrap()), ["a", "b"]);
    assert_refused(read("id,u\np,1\nr,2\n"), &["labels.txt", "`r`"]);
}

#[test]
fn absent_or_miscounted_labels_are_refused() {
    assert_refused(read("matrix.npy", None), &["matrix.npy", "[labels]"]);
    assert_refused(with_lines("a\nb\n"), &["2 labels", "3 rows"]);
    assert_refused(with_lines("label\na\nb\n"), &["2 labels", "3 rows"]);
    assert_refused(with_lines("kind\na\nb\na\n"), &["4 labels", "header"]);
    assert_refused(with_lines(",label\n2,a\n0,b\n1,a\n"), &["out of order", "index=False"]);
    assert_refused(read("matrix.npy", Some(fixture("matrix.npy"))), &["shape"]);
}
