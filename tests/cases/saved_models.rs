//! Saved models open whole, now and in every later release.

use candle_core::Device;
use mv_core::Silent;
use mv_data::ImageSet;
use mv_linalg::{Embeddings, Labels};
use mv_models::Architecture;
use mv_train::{Model, TrainSettings};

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
