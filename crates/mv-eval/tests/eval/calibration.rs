use mv_core::stream;
use mv_eval::{Calibration, CalibrationSettings, Error, Warning, Warnings, accuracy_at};
use mv_metric::{Cosine, Embeddings, JointBayesianSettings, Labels, RowSource, Scorer, Silent};
use rand::Rng;

/// Overlapping classes of four rows, which take turns.
fn population(seed: u64, classes: usize) -> Embeddings {
    let mut random = stream(seed, "population", 0);
    let centres: Vec<f64> = (0..classes * 6).map(|_| random.random_range(-1.0..1.0)).collect();
    let values = centres.repeat(4).into_iter().map(|centre| centre + random.random_range(-0.7..0.7)).collect();
    let labels = Labels::from_names((0..4 * classes).map(|row| (row % classes).to_string()));
    Embeddings::new(values, 6).unwrap().with_labels(labels).unwrap()
}

/// The rows that the scorer was fitted on, and the calibration.
fn calibrate_cosine(data: &Embeddings) -> (Embeddings, mv_eval::Calibrated) {
    let fit = |rows: &dyn RowSource| Ok::<_, Error>((Cosine::default(), rows.to_embeddings()?.into_owned()));
    let (_, seen, calibrated) = CalibrationSettings::default().fit(data, fit, &Silent).unwrap();
    (seen, calibrated.unwrap())
}

#[test]
fn the_fit_and_the_calibration_share_no_class() {
    let data = population(0, 50);
    let (seen, calibrated) = calibrate_cosine(&data);
    assert_eq!((calibrated.classes, calibrated.held_out_rows), (10, 40));
    assert_eq!((calibrated.same_pairs, calibrated.not_same_pairs), (60, 40 * 36 / 2));
    let (labels, seen_classes) = (data.labels().unwrap(), seen.labels().unwrap().class_names());
    let is_seen = |row: usize| seen_classes.iter().any(|class| class == labels.name_of(row));
    assert_eq!(seen, data.select(&(0..200).filter(|&row| is_seen(row)).collect::<Vec<_>>()));

    let spoilt = (0..200 * 6).map(|at| if is_seen(at / 6) { at as f64 } else { data.values()[at] }).collect();
    let spoilt = Embeddings::new(spoilt, 6).unwrap().with_labels(labels.clone()).unwrap();
    assert_eq!(calibrate_cosine(&spoilt).1, calibrated);
}

#[test]
fn the_false_accept_rate_holds_on_new_classes() {
    let mut settings = CalibrationSettings::default();
    settings.false_accept_rate = Some(0.02);
    let fit = |rows: &dyn RowSource| JointBayesianSettings::default().fit(rows, &Silent).map_err(Error::from);
    let (scorer, _, calibrated) = settings.fit(&population(1, 1000), fit, &Silent).unwrap();
    let (calibration, fresh) = (calibrated.unwrap().calibration, scorer.prepare(&population(2, 300)).unwrap());
    let strangers: Vec<_> = (0..300).flat_map(|a| (0..a).map(move |b| (a, b))).collect();
    let scores = scorer.score_pairs(&fresh, &fresh, &strangers).unwrap();
    let rate = scores.iter().filter(|&&score| calibration.is_same(score)).count() as f64 / scores.len() as f64;
    assert!((0.015..0.025).contains(&rate), "{rate}");
}

#[test]
fn too_few_classes_or_pairs_are_warned_of() {
    let (mut settings, warnings) = (CalibrationSettings::default(), Warnings::default());
    settings.false_accept_rate = Some(1e-4);
    let fit = |rows: &dyn RowSource| Ok::<_, Error>((Cosine::default(), rows.rows()));
    assert!(matches!(settings.fit(&population(3, 19), fit, &warnings), Ok((_, 76, None))));
    assert!(matches!(settings.fit(&population(3, 20), fit, &warnings), Ok((_, 64, Some(_)))));
    let few_classes = Warning::TooFewClassesToCalibrate { found: 19, least: 20 };
    assert_eq!(warnings.of::<Warning>(), [few_classes, Warning::TooFewPairsForThreshold { pairs: 96, rate: 1e-4 }]);
}

#[test]
fn a_split_holds_out_the_classes_that_a_fit_would_and_at_least_four() {
    let (data, settings) = (population(0, 50), CalibrationSettings::default());
    let (kept, held) = settings.split(data.labels().unwrap());
    assert_eq!((data.select(&kept), held.len()), (calibrate_cosine(&data).0, 40));
    let few = population(0, 7);
    let (kept, held) = settings.split(few.labels().unwrap());
    assert_eq!([kept, held].map(|rows| few.select(&rows).labels().unwrap().class_count()), [3, 4]);
}

#[test]
fn a_saved_threshold_is_judged_as_it_stands() {
    // By symmetry the threshold is 0.
    let calibration = Calibration::fit(&[-1.0, 1.0], &[false, true]).unwrap();
    assert_eq!(accuracy_at(&calibration, &[-2.0, 0.5, 1.0, 3.0], &[false, false, true, true]), 0.75);
}
