use mv_core::ModelFile;
use mv_metric::{Error, JointBayesian, JointBayesianSettings};

use crate::support::*;

#[test]
fn a_saved_scorer_keeps_its_preprocessing_and_scores() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("scorer.safetensors");
    let embeddings = mapped(&sample(0, &[4; 12], &[2.0; 3]), |x| vec![x[0] + 5.0, x[1], x[2], x[1]]);
    for settings in [JointBayesianSettings::default(), JointBayesianSettings::raw()] {
        let scorer = fit(&settings, &embeddings);
        scorer.save(&path).unwrap();
        let opened = JointBayesian::open(&path).unwrap();
        assert_eq!((opened.dimensions(), opened.fisher_spectrum().len()), (4, 3));
        assert_eq!(all_scores(&opened, &embeddings), all_scores(&scorer, &embeddings));
    }
}

#[test]
fn another_kind_of_model_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("network.safetensors");
    ModelFile::new("network", &()).unwrap().save(&path).unwrap();
    assert!(matches!(JointBayesian::open(&path), Err(Error::File(mv_core::Error::WrongKind { .. }))));
}
