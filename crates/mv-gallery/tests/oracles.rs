//! Galleries and clusters, against the plain way to work each out.

use mv_gallery::{Linkage, Selection, Store};
use mv_metric::{Cosine, Embeddings, JointBayesianSettings, Labels, SavedScorer, Scorer, Silent};
use rand::Rng;

const DIMENSIONS: usize = 5;

/// Class `c` has `size(c)` rows.
fn classes(seed: u64, count: usize, size: impl Fn(usize) -> usize) -> Embeddings {
    let (mut random, mut values, mut names) = (mv_core::stream(seed, "classes", 0), Vec::new(), Vec::new());
    for class in 0..count {
        let centre = [(); DIMENSIONS].map(|()| random.random_range(-2.0..2.0));
        for _ in 0..size(class) {
            values.extend(centre.map(|value: f64| value + random.random_range(-1.0..1.0)));
            names.push(format!("c{class}"));
        }
    }
    Embeddings::new(values, DIMENSIONS).unwrap().with_labels(Labels::from_names(names)).unwrap()
}

/// Each class's name and its score for one query, the best first.
fn ranked(scorer: &SavedScorer, known: &Embeddings, query: &Embeddings) -> Vec<(String, f64)> {
    let labels = known.labels().unwrap();
    let scores = labels.rows_by_class().into_iter().map(|rows| scorer.score_sets(&known.select(&rows), query).unwrap());
    let mut ranked = Vec::from_iter(labels.class_names().iter().cloned().zip(scores));
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked
}

#[test]
fn a_search_scores_whole_classes_however_they_were_enrolled() {
    // More classes than one block holds.
    let (known, queries) = (classes(0, 600, |class| 1 + class % 3), classes(1, 4, |_| 1));
    let (joint_bayesian, _) = JointBayesianSettings::default().fit(&classes(2, 40, |_| 4), &Silent).unwrap();
    for scorer in [SavedScorer::new(Cosine::default(), DIMENSIONS), SavedScorer::new(joint_bayesian, DIMENSIONS)] {
        let folder = tempfile::tempdir().unwrap();
        let mut store = Store::create(folder.path().join("gallery"), scorer.clone()).unwrap();
        for half in 0..2 {
            store.add(&[(&known.select(&Vec::from_iter((half..known.rows()).step_by(2))), &[])], &Silent).unwrap();
        }
        for (row, found) in store.search(&queries, 7, &Silent).unwrap().1.iter().enumerate() {
            assert_eq!(found.len(), 7);
            for (found, (label, score)) in found.iter().zip(ranked(&scorer, &known, &queries.select(&[row]))) {
                assert!(found.label == label && (found.score - score).abs() < 1e-4, "{found:?}: {label} {score}");
            }
        }
    }
}

#[test]
fn the_threshold_is_a_rank_among_the_best_wrong_classes_after_every_change() {
    let (known, scorer) = (classes(3, 24, |_| 2), SavedScorer::new(Cosine::default(), DIMENSIONS));
    let folder = tempfile::tempdir().unwrap();
    let mut store = Store::create(folder.path().join("gallery"), scorer.clone()).unwrap();
    store.add(&[(&known, &[])], &Silent).unwrap();
    // With n classes of two rows, 2 (n + 1) / 5 - 3 rows may be above the threshold.
    for (left, above) in [(24, 7), (19, 5)] {
        let gone = Selection { classes: (left..24).map(|class| format!("c{class}")).collect(), ids: Vec::new() };
        if !gone.is_empty() {
            store.remove(&gone, &Silent).unwrap();
        }
        let known = store.samples(&Selection::default()).unwrap();
        let best_wrong = |row: usize| {
            let mut all = ranked(&scorer, &known, &known.select(&[row])).into_iter();
            all.find(|(label, _)| label != known.labels().unwrap().name_of(row)).unwrap().1
        };
        let mut scores = Vec::from_iter((0..2 * left).map(best_wrong));
        scores.sort_by(|a, b| b.total_cmp(a));
        let threshold = store.search(&known, 1, &Silent).unwrap().0.threshold(0.2).unwrap().score.unwrap();
        assert!((threshold - scores[above]).abs() < 1e-6, "{threshold} {scores:?}");
    }
}

fn average_linkage(rows: &Embeddings, threshold: f64) -> Vec<Vec<usize>> {
    let unit = Vec::from_iter((0..rows.rows()).map(|row| {
        let length = rows.row(row).iter().map(|value| value * value).sum::<f64>().sqrt();
        Vec::from_iter(rows.row(row).iter().map(|value| value / length))
    }));
    let mean = |a: &[usize], b: &[usize]| {
        let pairs = a.iter().flat_map(|&a| b.iter().map(move |&b| (a, b)));
        pairs.flat_map(|(a, b)| unit[a].iter().zip(&unit[b]).map(|(a, b)| a * b)).sum::<f64>()
            / (a.len() * b.len()) as f64
    };
    let mut clusters = Vec::from_iter((0..rows.rows()).map(|row| vec![row]));
    loop {
        let pairs = (0..clusters.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
        let best = pairs.map(|(a, b)| (mean(&clusters[a], &clusters[b]), a, b)).max_by(|a, b| a.0.total_cmp(&b.0));
        let Some((_, stays, joins)) = best.filter(|best| best.0 > threshold) else { return clusters };
        let joined = clusters.remove(joins);
        clusters[stays].extend(joined);
    }
}

#[test]
fn clusters_are_those_of_average_linkage_over_all_pairs() {
    for (seed, threshold) in (0..6).zip([0.3, 0.6, 0.8].into_iter().cycle()) {
        // The first class has more rows than a row has links.
        let rows = classes(seed, 12, |class| if class == 0 { 40 } else { class });
        let found = Linkage::new(&Cosine::default(), &rows, 0.2, &Silent).unwrap().clusters(threshold);
        let expected = average_linkage(&rows, threshold);
        assert_eq!(found.iter().max(), Some(&(expected.len() - 1)), "{seed}");
        assert!(expected.iter().all(|rows| rows.iter().all(|&row| found[row] == found[rows[0]])), "{seed}");
    }
}
