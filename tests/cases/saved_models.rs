//! Saved models open whole, now and in every later release.

use candle_core::Device;
use mv_core::Silent;
use mv_data::ImageSet;
use mv_linalg::{Embeddings, Labels};
use mv_metric::{Adapter, Cosine, Scorer};
use mv_models::Architecture;
use mv_train::{Model, Samples, TrainSettings};

use crate::training::glyphs;

#[test]
fn a_saved_model_embeds_as_it_did_before_saving() {
    let (images, folder) = (glyphs(0, 4, 6), tempfile::tempdir().unwrap());
    let mut settings = TrainSettings::new(Architecture::Compact);
    (settings.network.size, settings.network.channels, settings.epochs) = (16, 1, 2);
    let (model, _) = settings.train(&images, &Device::Cpu, &Silent).unwrap();
    let path = folder.path().join("model.safetensors");
    model.save(&path).unwrap();

    let opened = Model::open(&path, &Device::Cpu).unwrap();
    assert_eq!((opened.settings(), opened.class_names()), (&settings, images.labels().class_names()));
    assert!(opened.embed(&images, &Silent).unwrap().values() == model.embed(&images, &Silent).unwrap().values());
}

#[test]
fn an_mlp_as_a_scorer_gives_the_cosine_of_its_embeddings() {
    // The last feature is constant, and the second is far from zero.
    let values = (0..40).flat_map(|row| [f64::from(row % 4), 1e4 + f64::from(row * row % 7), 2.0]);
    let labels = Labels::from_names((0..40).map(|row| (row % 4).to_string()));
    let rows = Embeddings::new(values.collect(), 3).unwrap().with_labels(labels).unwrap();
    let scores = |scorer: &dyn Scorer, rows: &Embeddings| {
        let prepared = scorer.prepare(rows).unwrap();
        scorer.score_pairs(&prepared, &prepared, &[(0, 1), (2, 7), (3, 39)]).unwrap()
    };
    for batch_norm in [true, false] {
        let mut settings = TrainSettings::new(Architecture::Mlp);
        (settings.network.channels, settings.network.batch_norm, settings.batch) = (3, batch_norm, 12);
        let samples = Samples::from_vectors(rows.clone(), None).unwrap();
        let (model, _) = settings.train(samples, &Device::Cpu, &Silent).unwrap();
        let found = scores(&Adapter::new(model.dense_layers().unwrap()).unwrap(), &rows);
        let expected = scores(&Cosine::default(), &model.embed_vectors(&rows, &Silent).unwrap());
        assert!(found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-6), "{found:?} against {expected:?}");
    }
}

/// The fixture is a `compact` of width 0.1, trained for a moment on patterns like this one. Never regenerate it.
#[test]
fn a_network_of_format_version_1_opens_and_embeds_as_it_did() {
    let model = Model::open(&crate::fixture("network-v1.safetensors"), &Device::Cpu).unwrap();
    assert_eq!((model.class_names().join(""), model.heads().count()), ("abc".into(), 2));
    let pattern = (0..64_u32).map(|pixel| (pixel * pixel % 251) as u8).collect();
    let images = ImageSet::from_pixels(model.image_spec(), pattern, Labels::from_names(["a"])).unwrap();
    let embedding = model.embed(&images, &Silent).unwrap();
    for (value, expected) in embedding.values().iter().step_by(25).zip([0.263365, -0.025183, 0.003968, 0.997523]) {
        assert!((value - expected).abs() < 1e-4, "{value} against {expected}");
    }
}

/// The expected values were worked out in NumPy, from the file's tensors. Never regenerate the file.
#[test]
fn an_mlp_of_format_version_1_opens_and_embeds_as_it_did() {
    let model = Model::open(&crate::fixture("mlp-v1.safetensors"), &Device::Cpu).unwrap();
    assert_eq!(model.feature_names().unwrap(), ["a", "b", "c"]);
    let embedding = model.embed_vectors(&Embeddings::new(vec![2.0, 300.0, 9.0], 3).unwrap(), &Silent).unwrap();
    for (value, expected) in embedding.values().iter().step_by(32).zip([0.156968, -0.175842, 0.027128, -0.326868]) {
        assert!((value - expected).abs() < 1e-4, "{value} against {expected}");
    }
}

/// Never regenerate the file.
#[test]
fn an_adapter_of_format_version_1_remembers_its_backbone() {
    let model = Model::open(&crate::fixture("adapter-v1.safetensors"), &Device::Cpu).unwrap();
    let origin = model.origin().unwrap();
    assert_eq!(origin.pinned(), format!("hf:owner/name@{}", "1".repeat(40)));
    assert_eq!((&origin.digest, origin.crop.as_deref(), origin.mirror), (&"2".repeat(64), Some("face"), true));
}
