use std::collections::{HashMap, HashSet};

use mv_eval::{Error, sample_pairs};
use mv_linalg::Labels;
use proptest::prelude::*;

fn labels(classes: impl IntoIterator<Item = usize>) -> Labels {
    Labels::from_names(classes.into_iter().map(|class| class.to_string()))
}

proptest! {
    #![proptest_config(crate::quick())]

    #[test]
    fn pairs_are_distinct_truthful_and_balanced_in_every_fold(
        seed: u64, classes in prop::collection::vec(0..6_usize, 0..40), per_kind in 4..200_usize, folds in 2..5_usize,
    ) {
        let all: Vec<bool> = (0..classes.len()).flat_map(|a| (0..a).map(move |b| (a, b)))
            .map(|(a, b)| classes[a] == classes[b])
            .collect();
        let same = all.iter().filter(|&&same| same).count();
        let expected = per_kind.min(same).min(all.len() - same);
        let result = sample_pairs(&labels(classes.clone()), per_kind, folds, seed);
        prop_assert_eq!(result.is_ok(), expected >= folds);
        let Ok(pairs) = result else { return Ok(()) };

        let distinct: HashSet<_> = pairs.rows().iter().map(|&(a, b)| (a.min(b), a.max(b))).collect();
        prop_assert_eq!((pairs.len(), distinct.len()), (2 * expected, 2 * expected));
        let mut counts = vec![[0; 2]; folds];
        for ((&(a, b), &same), &fold) in pairs.rows().iter().zip(pairs.same()).zip(pairs.folds()) {
            prop_assert!(a != b && same == (classes[a] == classes[b]));
            counts[fold][usize::from(same)] += 1;
        }
        prop_assert!(counts.iter().all(|&[a, b]| a == b && (expected / folds..=expected.div_ceil(folds)).contains(&a)));
    }
}

#[test]
fn the_seed_fixes_the_pairs_of_ten_classes_or_two() {
    for classes in [10, 2] {
        let labels = labels((0..5000).map(|row| row % classes));
        let draw = |seed| sample_pairs(&labels, 50_000, 10, seed).unwrap();
        assert_eq!(draw(0).len(), 100_000);
        assert!(draw(0) == draw(0) && draw(0) != draw(1));
    }
}

#[test]
fn every_pair_of_a_kind_is_equally_likely_in_a_fold() {
    // 7 same pairs and 14 others; the first fold gets one of each per draw.
    let labels = labels([0, 1, 0, 2, 0, 1, 0]);
    let mut counts = HashMap::new();
    for seed in 0..7000 {
        let pairs = sample_pairs(&labels, 2, 2, seed).unwrap();
        for pair in (0..pairs.len()).filter(|&pair| pairs.folds()[pair] == 0) {
            *counts.entry((pairs.rows()[pair], pairs.same()[pair])).or_insert(0.0) += 1.0;
        }
    }
    assert_eq!(counts.len(), 21);
    for ((_, same), count) in counts {
        let expected: f64 = if same { 1000.0 } else { 500.0 };
        assert!((count - expected).abs() < 4.0 * expected.sqrt(), "{count} is far from {expected}");
    }
}

#[test]
fn impossible_requests_say_why() {
    let error =
        |classes: &[usize], per_kind, folds| sample_pairs(&labels(classes.to_vec()), per_kind, folds, 0).unwrap_err();
    assert!(matches!(error(&[0, 0, 0], 10, 2), Error::TooFewClasses { found: 1 }));
    assert!(matches!(error(&[0, 1, 2], 10, 2), Error::NoRepeatedClass));
    assert!(matches!(error(&[0, 0, 1, 1], 10, 1), Error::TooFewFolds { found: 1 }));
    assert!(matches!(error(&[0, 0, 1, 1], 1, 2), Error::TooFewPairsRequested { .. }));
    assert!(matches!(error(&[0, 0, 1, 1], 10, 10), Error::TooFewPairsExist { kind: "same", available: 2, .. }));
    assert!(matches!(error(&[0, 1].repeat(20_000), usize::MAX, 10), Error::TooManyPairs { .. }));

    let one_used = Labels::from_indices(vec![1, 1, 1], vec!["a".into(), "b".into()]).unwrap();
    assert!(matches!(sample_pairs(&one_used, 10, 2, 0), Err(Error::TooFewClasses { found: 1 })));
}
