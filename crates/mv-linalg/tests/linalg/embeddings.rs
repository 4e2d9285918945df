use mv_linalg::{Embeddings, Error, Labels};

fn strings(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.to_owned()).collect()
}

#[test]
fn classes_sort_numerically_only_when_all_are_numbers() {
    let numbers = Labels::from_names(["10", "9", "-1.5", "10", "09"]);
    assert_eq!(numbers.class_names(), ["-1.5", "09", "9", "10"]);
    assert_eq!(numbers.indices(), [3, 2, 0, 3, 1]);
    assert_eq!(numbers.rows_by_class(), [vec![2], vec![4], vec![1], vec![0, 3]]);
    assert_eq!((numbers.class_count(), numbers.repeated_classes()), (4, 1));
    assert_eq!(Labels::from_names(["9", "nan", "10"]).class_names(), ["10", "9", "nan"]);
}

#[test]
fn indices_must_name_distinct_classes() {
    assert!(matches!(Labels::from_indices(vec![0, 1], strings(&["a"])), Err(Error::UnknownClass { row: 1, .. })));
    assert!(matches!(Labels::from_indices(vec![0], strings(&["a", "a"])), Err(Error::DuplicateClass { .. })));
}

#[test]
fn selecting_keeps_class_order_and_drops_empty_classes() {
    let embeddings = Embeddings::from_f32(&[0.0, 1.0, 2.0], 1).unwrap();
    let embeddings = embeddings.with_labels(Labels::from_indices(vec![0, 1, 2], strings(&["z", "m", "a"])).unwrap());
    let chosen = embeddings.unwrap().with_ids(strings(&["p", "q", "r"])).unwrap().select(&[2, 0]);
    assert_eq!(chosen.values(), [2.0, 0.0]);
    assert_eq!(chosen.ids().unwrap(), ["r", "p"]);
    let labels = chosen.require_labels().unwrap();
    assert_eq!(labels.class_names(), ["z", "a"]);
    assert_eq!((labels.name_of(0), labels.name_of(1)), ("a", "z"));
}

#[test]
fn bad_tables_are_refused() {
    assert_eq!(Embeddings::new(vec![], 0), Err(Error::NoDimensions));
    assert_eq!(Embeddings::new(vec![0.0; 5], 2), Err(Error::Ragged { values: 5, dimensions: 2 }));
    assert_eq!(Embeddings::from_rows(Vec::<Vec<f32>>::new()), Err(Error::NoRows));
    // Six values would fill three rows of two.
    let uneven = Embeddings::from_rows([vec![0.0; 2], vec![0.0; 3], vec![0.0]]);
    assert_eq!(uneven, Err(Error::UnevenRow { row: 1, expected: 2, found: 3 }));
    let with_nan = Embeddings::new(vec![0.0, 0.0, 0.0, 0.0, 0.0, f64::NAN], 3);
    assert!(matches!(with_nan, Err(Error::NonFinite { row: 1, column: 2, .. })));

    let two_rows = Embeddings::new(vec![0.0; 2], 1).unwrap();
    assert_eq!(two_rows.require_labels(), Err(Error::Unlabelled));
    assert!(matches!(two_rows.clone().with_ids(vec![]), Err(Error::LengthMismatch { what: "ids", .. })));
    assert!(matches!(two_rows.with_labels(Labels::from_names(["a"])), Err(Error::LengthMismatch { found: 1, .. })));
}

#[cfg(feature = "ndarray")]
#[test]
fn arrays_of_any_layout_give_their_rows() {
    use mv_linalg::ndarray::{Array2, Axis, ShapeBuilder, Slice};

    let entry = |(row, column): (usize, usize)| (10 * row + column) as f64;
    for array in [Array2::from_shape_fn((3, 2), entry), Array2::from_shape_fn((3, 2).f(), entry)] {
        let embeddings = Embeddings::from_array(array.view()).unwrap();
        assert_eq!(embeddings.values(), [0.0, 1.0, 10.0, 11.0, 20.0, 21.0]);
        assert_eq!(embeddings.to_array(), array);
        let backwards = array.slice_axis(Axis(0), Slice::new(0, None, -2));
        assert_eq!(Embeddings::from_array(backwards).unwrap().values(), [20.0, 21.0, 0.0, 1.0]);
    }
    assert_eq!(Embeddings::from_array(Array2::<f32>::zeros((2, 0)).view()), Err(Error::NoDimensions));
}
