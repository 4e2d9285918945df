use mv_metric::{Calibration, Error};

use crate::support::*;

/// The first `same` scores are of same pairs.
fn answers(scores: &[f64], same: usize) -> Vec<bool> {
    (0..scores.len()).map(|pair| pair < same).collect()
}

/// scikit-learn's `LogisticRegression(C=inf)` gave these, with each pair entered under both labels at its weights.
#[test]
fn the_fit_matches_scikit_learn_even_on_separable_scores() {
    for (scores, slope, offset) in [
        (&[0.9, 0.7, 0.4, 0.5, 0.2, 0.1, -0.3, 0.45, 0.0, 0.3][..], 3.9581623170, -1.9522525235),
        (&[30.0, 20.0, 25.0, -10.0, -400.0], 0.0042986979, 0.4598060789),
    ] {
        for (scale, shift) in [(1.0, 0.0), (1e-150, 0.0), (1e150, 0.0), (1.0, 1e6)] {
            let moved: Vec<f64> = scores.iter().map(|score| scale * score + shift).collect();
            let calibration = Calibration::fit(&moved, &answers(scores, 3)).unwrap();
            let found = [0.0, 1.0].map(|score| calibration.log_likelihood_ratio(scale * score + shift));
            assert_close(&found, &[offset, slope + offset], 1e-7);
            let threshold = calibration.threshold();
            assert_close(&[calibration.probability(threshold)], &[0.5], 1e-7);
            assert!(calibration.is_same(threshold) && !calibration.is_same(threshold.next_down()));
        }
    }
}

#[test]
fn gaussian_scores_get_their_true_ratio_however_rare_same_pairs_are() {
    let mut scores = normals(0, "scores", 55_000);
    scores[..5000].iter_mut().for_each(|score| *score += 2.0);
    let calibration = Calibration::fit(&scores, &answers(&scores, 5000)).unwrap();
    assert_close(&[0.0, 2.0].map(|score| calibration.log_likelihood_ratio(score)), &[-2.0, 2.0], 0.04);
    assert_eq!([-f64::MAX, f64::MAX].map(|score| calibration.probability(score)), [0.0, 1.0]);
}

#[test]
fn a_false_accept_rate_is_never_exceeded_even_by_ties() {
    let scores: Vec<f64> = [200.0].into_iter().chain((0..100).map(|rank| f64::from(rank.min(97)))).collect();
    let same = answers(&scores, 1);
    let calibration = Calibration::fit(&scores, &same).unwrap();
    for (rate, accepted) in [(0.0, 0), (0.02, 0), (0.03, 3), (0.29, 29), (0.999, 99)] {
        let moved = calibration.at_false_accept_rate(rate, &scores, &same).unwrap();
        assert_eq!(scores[1..].iter().filter(|&&score| moved.is_same(score)).count(), accepted, "{rate}");
    }
}

#[test]
fn useless_scores_give_a_half_and_unusable_ones_an_error() {
    for scores in [[1.0; 4], [0.0, 1.0, 2.0, 3.0]] {
        assert_eq!(Calibration::fit(&scores, &answers(&scores, 2)).unwrap().probability(7.0), 0.5);
    }
    assert!(matches!(Calibration::fit(&[1.0], &[true]), Err(Error::OneKindOfPair { missing: "not-same" })));
    assert!(matches!(Calibration::fit(&[1.0], &[true, false]), Err(Error::AnswerCount { .. })));
    assert!(matches!(Calibration::fit(&[1.0, f64::NAN], &[true, false]), Err(Error::NonFiniteScore { pair: 1, .. })));
}
