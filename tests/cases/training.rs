//! Training from images to a verified embedding.

use candle_core::Device;
use mv_core::{Observer, Silent};
use mv_data::{ImageSet, generate_glyphs};
use mv_eval::{sample_pairs, verify};
use mv_linalg::{Embeddings, Labels};
use mv_loss::Orthogonality;
use mv_metric::Cosine;
use mv_models::Architecture;
use mv_train::{Error, TrainSettings};

const SIZE: usize = 16;

pub fn glyphs(first_class: usize, classes: usize, per_class: usize) -> ImageSet {
    generate_glyphs(first_class, classes, per_class, SIZE, 1).unwrap()
}

pub fn settings(architecture: Architecture, epochs: usize) -> TrainSettings {
    let mut settings = TrainSettings::new(architecture);
    (settings.network.size, settings.network.channels, settings.epochs, settings.batch) = (SIZE, 1, epochs, 32);
    settings.network.width = if architecture == Architecture::Compact { 1.0 } else { 0.2 };
    settings.augmentation.shift = 1;
    settings
}

fn image_networks() -> impl Iterator<Item = Architecture> {
    Architecture::ALL.iter().copied().filter(|architecture| !architecture.takes_vectors())
}

#[test]
fn a_seed_fixes_the_model_bit_for_bit_whatever_the_threads() {
    let (images, folder) = (glyphs(0, 40, 6), tempfile::tempdir().unwrap());
    for (architecture, orthogonality) in
        [(Architecture::Compact, Orthogonality::Plain), (Architecture::Nin, Orthogonality::Within)]
    {
        let bytes = |seed, threads| {
            let mut settings = settings(architecture, 2);
            (settings.seed, settings.loss.orthogonality, settings.augmentation.flip) = (seed, orthogonality, true);
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let (model, _) = pool.install(|| settings.train(&images, &Device::Cpu, &Silent)).unwrap();
            let path = folder.path().join("model.safetensors");
            model.save(&path).unwrap();
            std::fs::read(path).unwrap()
        };
        let first = bytes(1, 1);
        assert!(first == bytes(1, 3), "{architecture}");
        let weights = first.len() - 1000..;
        assert!(!bytes(2, 1).ends_with(&first[weights]), "{architecture}");
    }
}

#[test]
fn an_embedding_does_not_depend_on_its_batch() {
    let images = glyphs(0, 8, 9);
    for architecture in image_networks() {
        let (model, _) = settings(architecture, 1).train(&images, &Device::Cpu, &Silent).unwrap();
        let together = model.embed(&images, &Silent).unwrap();
        for rows in [vec![0], vec![71], vec![40, 3, 17, 18, 5]] {
            let apart = model.embed(images.select(&rows), &Silent).unwrap();
            assert!(apart.values() == together.select(&rows).values(), "{architecture}");
        }
    }
}

#[test]
fn a_mirrored_embedding_is_the_mean_of_both_views() {
    let images = glyphs(0, 4, 6);
    let (model, _) = settings(Architecture::Scratch, 1).train(&images, &Device::Cpu, &Silent).unwrap();
    let mut image = vec![0; SIZE * SIZE];
    images.read(0, &mut image).unwrap();
    let mirrored: Vec<u8> = image.chunks(SIZE).flat_map(|row| row.iter().rev().copied()).collect();
    let views =
        ImageSet::from_pixels(model.image_spec(), [image, mirrored].concat(), Labels::from_names(["a", "a"])).unwrap();
    let plain = model.embed(&views, &Silent).unwrap();
    assert_ne!(plain.row(0), plain.row(1));
    let averaged = model.with_mirror(true).embed(&views, &Silent).unwrap();
    assert!(averaged.row(0).iter().zip(plain.mean()).all(|(ours, mean)| (ours - mean).abs() < 1e-6));
}

#[test]
fn training_makes_heads_orthogonal_and_beats_raw_pixels_on_unseen_classes() {
    let (source, target) = (glyphs(0, 80, 20), glyphs(80, 30, 10));
    let mut settings = settings(Architecture::Compact, 12);
    (settings.heads, settings.learning_rate, settings.loss.lambda) = (3, 0.05, 0.02);
    let (model, report) = settings.train(&source, &Device::Cpu, &Silent).unwrap();
    assert!(report.epochs[11].cross_entropy < report.epochs[0].cross_entropy / 2.0);
    assert!(report.max_head_cosine().unwrap() < 0.05, "{:?}", report.epochs);

    let mut pixels = vec![0; target.len() * SIZE * SIZE];
    pixels.chunks_mut(SIZE * SIZE).enumerate().for_each(|(row, image)| target.read(row, image).unwrap());
    let ink = Embeddings::new(pixels.iter().map(|&pixel| f64::from(255 - pixel)).collect(), SIZE * SIZE).unwrap();
    let pairs = sample_pairs(target.labels(), 1000, 10, 0).unwrap();
    let accuracy = |embeddings: &Embeddings| verify(&Cosine::default(), embeddings, &pairs).unwrap().accuracy;
    let (learned, raw) = (accuracy(&model.embed(&target, &Silent).unwrap()), accuracy(&ink));
    assert!(learned > raw + 0.05, "{learned} against {raw}");
}

#[test]
fn the_portable_form_trains_to_the_tuned_model_on_every_device() {
    let (source, target) = (glyphs(0, 8, 8), glyphs(8, 3, 3));
    let embedded = |portable, device: &Device| {
        let mut settings = settings(Architecture::Compact, 2);
        (settings.loss.portable, settings.loss.orthogonality) = (portable, Orthogonality::Within);
        (settings.network.width, settings.learning_rate) = (0.25, 0.01);
        settings.train(&source, device, &Silent).unwrap().0.embed(&target, &Silent).unwrap()
    };
    let tuned = embedded(false, &Device::Cpu);
    for device in [Ok(Device::Cpu), Device::new_cuda(0), Device::new_metal(0)].into_iter().flatten() {
        let portable = embedded(true, &device);
        let furthest = tuned.values().iter().zip(portable.values()).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        assert!(furthest > 0.0 && furthest < 1e-2, "{furthest} on {device:?}");
    }
}

#[test]
fn a_short_run_embeds_with_statistics_that_fit_its_weights() {
    let copies: Vec<_> = (0..100).map(|row| row % 5).collect();
    let mut settings = settings(Architecture::Compact, 20);
    (settings.batch, settings.augmentation.shift) = (100, 0);
    for seed in 0..3 {
        settings.seed = seed;
        let (_, report) = settings.train(glyphs(0, 5, 1).select(&copies), &Device::Cpu, &Silent).unwrap();
        assert_eq!(report.validation_error(), Some(0.0));
    }
}

#[test]
fn hopeless_runs_say_why() {
    let train = |settings: &TrainSettings, images: ImageSet| settings.train(images, &Device::Cpu, &Silent).unwrap_err();
    let compact = settings(Architecture::Compact, 3);
    assert!(matches!(train(&compact, glyphs(0, 1, 20)), Error::TooFewClasses(1)));
    assert!(matches!(train(&compact, glyphs(0, 9, 1)), Error::NoRepeatedClass(9)));
    assert!(matches!(train(&compact, generate_glyphs(0, 3, 4, 20, 1).unwrap()), Error::InputShape { .. }));
    for architecture in image_networks() {
        let mut reckless = settings(architecture, 3);
        reckless.learning_rate = 1e6;
        assert!(matches!(train(&reckless, glyphs(0, 10, 20)), Error::Diverged { .. }), "{architecture}");
    }

    struct Impatient;
    impl Observer for Impatient {
        fn is_cancelled(&self) -> bool {
            true
        }
    }
    assert!(matches!(compact.train(glyphs(0, 3, 4), &Device::Cpu, &Impatient), Err(Error::Cancelled)));
}
