//! A run that is stopped and resumed ends as an unbroken one does.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use candle_core::Device;
use mv_core::{Observer, Silent};
use mv_models::Architecture;
use mv_train::{Checkpoints, Error, Model, TrainSettings};

use crate::training::{glyphs, settings};

/// Cancels once this many steps have begun.
struct After(AtomicUsize);

impl Observer for After {
    fn is_cancelled(&self) -> bool {
        self.0.fetch_sub(1, Ordering::Relaxed) == 0
    }
}

fn bytes(model: &Model, folder: &Path) -> Vec<u8> {
    model.save(&folder.join("model")).unwrap();
    std::fs::read(folder.join("model")).unwrap()
}

#[test]
fn stopping_at_any_step_changes_no_bit() {
    let (images, folder) = (glyphs(0, 6, 20), tempfile::tempdir().unwrap());
    for architecture in [Architecture::Compact, Architecture::Nin] {
        let settings = settings(architecture, 3);
        let (unbroken, report) = settings.train(&images, &Device::Cpu, &Silent).unwrap();
        // An epoch has three steps, so these stops fall at every place in one, and on its end.
        for stride in [1, 2, 3, 7] {
            let checkpoints = Checkpoints::new(folder.path().join(format!("{architecture}{stride}")), true);
            let attempt =
                || settings.train_with_checkpoints(&images, &Device::Cpu, &checkpoints, &After(stride.into()));
            let (stops, outcome) = (0..10)
                .map(|stops| (stops, attempt()))
                .find(|(_, outcome)| !matches!(outcome, Err(Error::Cancelled)))
                .unwrap();
            let (resumed, resumed_report) = outcome.unwrap();
            assert_eq!((stops, &resumed_report.epochs), (8 / stride, &report.epochs));
            assert!(bytes(&resumed, folder.path()) == bytes(&unbroken, folder.path()), "{architecture}, {stride}");
        }
    }
}

#[test]
fn a_checkpoint_of_another_run_is_refused_and_kept() {
    let (images, folder) = (glyphs(0, 6, 20), tempfile::tempdir().unwrap());
    let (first, checkpoints) =
        (settings(Architecture::Compact, 2), Checkpoints::new(folder.path().join("state"), true));
    first.train_with_checkpoints(&images, &Device::Cpu, &checkpoints, &Silent).unwrap();
    let saved = std::fs::read(&checkpoints.path).unwrap();
    let refusal = |settings: &TrainSettings, images| {
        settings.train_with_checkpoints(images, &Device::Cpu, &checkpoints, &Silent).unwrap_err().to_string()
    };
    let mut other = first.clone();
    (other.learning_rate, other.network.width) = (0.2, 0.5);
    let message = refusal(&other, &images);
    assert!(message.contains("learning rate 0.1, not 0.2") && message.contains("width 1.0, not 0.5"), "{message}");
    assert!(refusal(&first, &glyphs(1, 6, 20)).contains("other data"));
    assert!(std::fs::read(&checkpoints.path).unwrap() == saved);
}

/// The fixture holds the first of these two epochs. Never regenerate it.
#[test]
fn a_checkpoint_of_format_version_1_resumes() {
    let pixels = (0..12 * 64_u32).map(|pixel| (pixel * pixel % 251) as u8).collect();
    let labels = mv_linalg::Labels::from_names((0..12).map(|row| ["a", "b", "c"][row / 4]));
    let images = mv_data::ImageSet::from_pixels(mv_data::ImageSpec::new(8, 1), pixels, labels).unwrap();
    let mut settings = settings(Architecture::Compact, 2);
    (settings.network.size, settings.network.width, settings.heads, settings.learning_rate) = (8, 0.1, 2, 0.01);

    let folder = tempfile::tempdir().unwrap();
    let checkpoints = Checkpoints::new(folder.path().join("state"), true);
    std::fs::copy(crate::fixture("checkpoint-v1.safetensors"), &checkpoints.path).unwrap();
    // Only one step is left, so this observer never gets to cancel.
    let (resumed, _) = settings.train_with_checkpoints(&images, &Device::Cpu, &checkpoints, &After(1.into())).unwrap();
    let (unbroken, _) = settings.train(&images, &Device::Cpu, &Silent).unwrap();
    let [resumed, unbroken] = [resumed, unbroken].map(|model| model.embed(&images, &Silent).unwrap());
    assert!(resumed.values().iter().zip(unbroken.values()).all(|(a, b)| (a - b).abs() < 1e-3));
}
