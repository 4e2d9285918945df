use mv_eval::{Error, retrieval};
use mv_metric::{Cosine, Embeddings, Labels, LearnedMetric, Silent};

use crate::support::{classes, every_scorer, ranked};

#[test]
fn figures_match_their_definitions_for_every_scorer() {
    let (data, ranks) = (classes(1, &[30, 1, 12, 2, 1, 24]), [1, 4, 50, 1000]);
    let class = data.labels().unwrap().indices();
    for scorer in every_scorer(&classes(0, &[20; 4])) {
        let mut by_query = Vec::new();
        for (query, rows) in ranked(&scorer, &data, &data).into_iter().enumerate() {
            let relevant: Vec<bool> =
                rows.into_iter().filter(|&row| row != query).map(|row| class[row] == class[query]).collect();
            let hits = |top: usize| relevant.iter().take(top).filter(|&&hit| hit).count() as f64;
            let r = hits(usize::MAX);
            let precisions = (1..=r as usize).filter(|&rank| relevant[rank - 1]).map(|rank| hits(rank) / rank as f64);
            if r > 0.0 {
                let recalls = ranks.map(|rank| hits(rank).min(1.0));
                by_query.push([&recalls[..], &[hits(r as usize) / r, precisions.sum::<f64>() / r]].concat());
            }
        }
        let result = retrieval(&scorer, &data, &ranks, &Silent).unwrap();
        assert_eq!((result.queries, result.left_out), (68, 2));
        for (figure, found) in result.recall_at.values().chain([&result.r_precision, &result.map_at_r]).enumerate() {
            let expected = by_query.iter().map(|figures| figures[figure]).sum::<f64>() / 68.0;
            assert!((found - expected).abs() < 1e-12, "{}, figure {figure}: {found} != {expected}", scorer.name());
        }
    }
}

#[test]
fn a_small_case_worked_out_on_paper() {
    // The two nearest to each `a` are (b, a), (b, a) and (a, b).
    let labels = Labels::from_names(["a", "b", "a", "a"]);
    let data = Embeddings::new(vec![0.0, 2.0, 3.0, 4.5], 1).unwrap().with_labels(labels).unwrap();
    let result = retrieval(&LearnedMetric::euclidean(&data).unwrap(), &data, &[1, 2], &Silent).unwrap();
    assert_eq!((result.recall_at[&1], result.recall_at[&2]), (1.0 / 3.0, 1.0));
    assert_eq!((result.r_precision, result.map_at_r, result.left_out), (0.5, 1.0 / 3.0, 1));
}

#[test]
fn single_rows_alone_give_nothing_to_retrieve() {
    let result = retrieval(&Cosine::default(), &classes(0, &[1; 4]), &[1], &Silent);
    assert!(matches!(result, Err(Error::NothingToRetrieve)));
}
