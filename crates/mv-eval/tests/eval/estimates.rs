//! The expected values are those of SciPy 1.17.

use mv_eval::{Error, Estimate, PairedDifference, Verdict, mean, median, probit, range, verify_scores};

#[track_caller]
fn assert_interval(estimate: Estimate, expected: (f64, f64)) {
    let (low, high) = estimate.interval().unwrap();
    assert!((low - expected.0).abs() < 1e-9 && (high - expected.1).abs() < 1e-9, "{estimate:?}");
}

/// `binomtest(right, rows).proportion_ci(method="wilson")`
#[test]
fn the_interval_of_a_share_is_wilsons() {
    assert_interval(Estimate::wilson(0.9, 50), (0.786_397_685_625, 0.956_524_235_068));
    assert_interval(Estimate::wilson(0.617, 2000), (0.595_490_272_230, 0.638_061_138_706));
    assert_interval(Estimate::wilson(0.0, 10), (0.0, 0.277_532_799_863));
    assert_interval(Estimate::wilson(1.0, 10), (0.722_467_200_137, 1.0));
    assert_eq!(Estimate::wilson(0.0, 0).interval(), None);
}

/// `ttest_1samp(differences, 0).confidence_interval()`
#[test]
fn the_interval_over_seeds_is_students() {
    let counting = Vec::from_iter((0..200).map(f64::from));
    for (differences, expected) in [
        (&[1.0, 3.0][..], (-10.706_204_736_175, 14.706_204_736_175)),
        (&[1.0, 2.0, 6.0], (-3.572_410_607_728, 9.572_410_607_728)),
        (&counting[..12], (3.209_142_013_454, 7.790_857_986_546)),
        (&counting, (91.429_420_017_248, 107.570_579_982_752)),
    ] {
        assert_interval(Estimate::over_seeds(differences, None).0, expected);
    }
    assert_eq!(Estimate::over_seeds(&[1.0], None), (Estimate::new(1.0, None), None));
    assert_eq!(Estimate::over_seeds(&[], None).0.interval(), None);
}

/// `norm.ppf(rate)`
#[test]
fn the_probit_is_the_normal_quantile() {
    for (rate, deviate) in
        [(1e-6, -4.753_424_308_823), (0.25, -0.674_489_750_196), (0.5, 0.0), (0.975, 1.959_963_984_540)]
    {
        assert!((probit(rate) - deviate).abs() < 1e-9, "{rate}");
    }
    assert_eq!([0.0, 1.0].map(probit), [f64::NEG_INFINITY, f64::INFINITY]);
    assert!([-0.1, 1.1, f64::NAN].into_iter().map(probit).all(f64::is_nan));
}

/// `sem(ours - theirs)`
#[test]
fn a_paired_difference_has_the_standard_error_of_the_differences() {
    let found = PairedDifference::between(&[0.9, 0.8, 0.95, 0.7], &[0.85, 0.8, 0.8, 0.75]).unwrap();
    assert!((found.mean - 0.0375).abs() < 1e-12 && (found.standard_error - 0.042_695_628_191).abs() < 1e-12);
    assert!(matches!(PairedDifference::between(&[1.0; 3], &[1.0; 2]), Err(Error::Unpaired { ours: 3, theirs: 2 })));
    assert!(PairedDifference::between(&[1.0], &[1.0]).is_err());
}

#[test]
fn a_verdict_needs_an_interval_clear_of_zero() {
    let verdict = |(low, high)| Estimate { value: 0.0, low: Some(low), high: Some(high) }.verdict();
    assert_eq!([(0.1, 0.3), (-0.3, -0.1)].map(verdict), [Verdict::Above, Verdict::Below]);
    assert_eq!([(-0.1, 0.3), (0.0, 0.3), (-0.3, 0.0)].map(verdict), [Verdict::Unclear; 3]);
    assert_eq!(Estimate::new(1.0, None).verdict(), Verdict::NoInterval);
}

#[test]
fn summaries_of_small_lists_worked_out_on_paper() {
    let values = [4.0, -1.0, 9.0, 2.0];
    assert_eq!((mean(&values), median(&values), median(&values[..3])), (Some(3.5), Some(3.0), Some(4.0)));
    assert_eq!(range(&values), Some((-1.0, 9.0)));
    assert_eq!((mean(&[]), median(&[]), range(&[])), (None, None, None));

    // Each fold's threshold is the score of the other's same pair.
    let two_folds = verify_scores(&[0.0, 5.0, 0.0, 3.0], &[false, true, false, true], &[0, 0, 1, 1]).unwrap();
    assert_eq!(two_folds.median_threshold(), Some(5.0));
}
