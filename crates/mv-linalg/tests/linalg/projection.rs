use mv_linalg::{ClassStatistics, Embeddings, Error, Projection, SymmetricEigen};

use crate::support::*;

#[test]
fn pca_keeps_the_largest_variances_and_decorrelates() {
    let embeddings = mapped(&clusters(3, 500, 9, 6), |row| row.iter().map(|value| value + 1e6).collect());
    let variances = SymmetricEigen::new(ClassStatistics::of(&embeddings).unwrap().total().as_ref()).unwrap();
    let projected = Projection::pca(&embeddings, 4).unwrap().apply(&embeddings).unwrap();
    assert_matrices_close(&ClassStatistics::of(&projected).unwrap().total(), &diagonal(&variances.values()[..4]), 1e-8);
    assert_close(&projected.mean(), &[0.0; 4], 1e-8);
}

#[test]
fn pca_drops_directions_without_variance() {
    let embeddings = mapped(&clusters(4, 50, 3, 2), |row| vec![row[0], 0.1, row[1], row[0] - row[1]]);
    assert_eq!(Projection::pca(&embeddings, 4).unwrap().basis().ncols(), 2);
}

#[test]
fn lda_whitens_the_classes_in_fewer_directions_than_there_are_classes() {
    let embeddings = clusters(5, 300, 4, 7);
    let statistics = ClassStatistics::of(&embeddings).unwrap();
    let projected = Projection::lda(&statistics, 7).unwrap().apply(&embeddings).unwrap();
    let after = ClassStatistics::of(&projected).unwrap();
    assert_matrices_close(&after.within(), &diagonal(&[1.0; 3]), 1e-10);
    assert_matrices_close(&after.between(), &diagonal(&statistics.fisher().unwrap().values()[..3]), 1e-10);
}

#[test]
fn impossible_projections_are_errors() {
    assert!(matches!(Projection::pca(&reference(), 0), Err(Error::InvalidSetting { .. })));
    assert!(matches!(Projection::pca(&Embeddings::new(vec![0.1; 30], 3).unwrap(), 1), Err(Error::NoVariance)));
    let applied = Projection::pca(&reference(), 1).unwrap().apply(&clusters(0, 4, 2, 3));
    assert_eq!(applied, Err(Error::DimensionMismatch { expected: 2, found: 3 }));
}

#[test]
fn the_rank_cut_keeps_the_variance_beside_a_large_mean() {
    let rows = crate::support::labelled(vec![100.0, -1.0, 0.0, 100.0, 1.0, 0.0], 3, [0, 1]);
    let cut = Projection::to_effective_rank(&ClassStatistics::of(&rows).unwrap()).unwrap();
    crate::support::assert_close(cut.apply(&rows).unwrap().values(), &[100.0, -1.0, 100.0, 1.0], 1e-9);
}
