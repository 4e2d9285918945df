use mv_core::stream;
use mv_eval::{Bootstrap, Roc, sample_pairs, verify, verify_scores};
use mv_metric::{Cosine, Embeddings, Labels};
use rand::Rng;

/// Classes of ten rows, some tight and some loose, so that the choice of classes matters.
fn population(seed: u64, classes: usize) -> Embeddings {
    let (mut random, mut values) = (stream(seed, "population", 0), Vec::new());
    for _ in 0..classes {
        let centre = [(); 6].map(|()| random.random_range(-1.0..1.0));
        let spread: f64 = random.random_range(0.2..2.0);
        values.extend((0..60).map(|at| centre[at % 6] + spread * random.random_range(-1.0..1.0)));
    }
    let labels = Labels::from_names((0..10 * classes).map(|row| (row / 10).to_string()));
    Embeddings::new(values, 6).unwrap().with_labels(labels).unwrap()
}

#[test]
fn intervals_cover_the_figure_of_the_whole_population() {
    let run = |data: &Embeddings, per_kind| {
        let pairs = sample_pairs(data.labels().unwrap(), per_kind, 10, 0).unwrap();
        (verify(&Cosine::default(), data, &pairs).unwrap(), pairs)
    };
    let (everyone, pairs) = run(&population(1000, 5000), 50_000);
    let truth = Roc::new(&everyone.scores, pairs.same()).unwrap().auc();
    let intervals = (0..60).map(|seed| {
        let data = population(seed, 40);
        let (system, pairs) = run(&data, 1000);
        Bootstrap::new(&data, &pairs, 200, seed).unwrap().resample(&system).unwrap().intervals().unwrap().auc
    });
    let covered = intervals.filter(|auc| (auc.low..auc.high).contains(&truth) && auc.high - auc.low < 0.2).count();
    assert!(covered >= 52, "{covered} of 60");
}

#[test]
fn pairing_shows_a_difference_that_separate_intervals_hide() {
    let data = population(0, 40);
    let pairs = sample_pairs(data.labels().unwrap(), 1000, 10, 0).unwrap();
    let baseline = verify(&Cosine::default(), &data, &pairs).unwrap();
    let helped: Vec<f64> =
        baseline.scores.iter().zip(pairs.same()).map(|(s, &same)| s + f64::from(same) / 50.0).collect();
    let helped = verify_scores(&helped, pairs.same(), pairs.folds()).unwrap();
    let bootstrap = Bootstrap::new(&data, &pairs, 200, 0).unwrap();
    let [baseline, helped] = [baseline, helped].map(|system| bootstrap.resample(&system).unwrap());
    assert!(helped.intervals().unwrap().auc.low < baseline.intervals().unwrap().auc.high);
    assert!(helped.minus(&baseline).intervals().unwrap().auc.low > 0.0);
    let nothing = helped.minus(&helped).intervals().unwrap().accuracy;
    assert_eq!((nothing.low, nothing.high), (0.0, 0.0));
}

#[test]
fn a_handful_of_classes_gives_no_interval() {
    let data = population(0, 4);
    let pairs = sample_pairs(data.labels().unwrap(), 100, 10, 0).unwrap();
    let system = verify(&Cosine::default(), &data, &pairs).unwrap();
    assert_eq!(Bootstrap::new(&data, &pairs, 200, 0).unwrap().resample(&system).unwrap().intervals(), None);
}
