//! Saved networks and checkpoints as targets. They need candle, so the fuzzer leaves them out.

use std::path::Path;

use candle_core::Device;
use mv_core::Silent;
use mv_data::{ImageSet, ImageSpec};
use mv_linalg::Labels;
use mv_models::Architecture;
use mv_train::{Checkpoints, Model};

use super::targets::{Outcome, Target, matrix_products, put};

pub const NETWORK: Target =
    Target { name: "network", seeds: || fixture("network-v1.safetensors"), read: network, budget: matrix_products };
pub const CHECKPOINT: Target = Target {
    name: "checkpoint",
    seeds: || fixture("checkpoint-v1.safetensors"),
    read: checkpoint,
    budget: matrix_products,
};

fn fixture(name: &str) -> Vec<Vec<u8>> {
    vec![std::fs::read(crate::fixture(name)).unwrap()]
}

/// The images that the checkpoint's run was on.
fn patterns() -> ImageSet {
    let pixels = (0..12 * 64_u32).map(|pixel| (pixel * pixel % 251) as u8).collect();
    let labels = Labels::from_names((0..12).map(|row| ["a", "b", "c"][row / 4]));
    ImageSet::from_pixels(ImageSpec::new(8, 1), pixels, labels).unwrap()
}

fn network(folder: &Path, bytes: &[u8]) -> Outcome {
    let model = Model::open(&put(folder, "network", bytes), &Device::Cpu)?;
    assert_eq!(model.embed(patterns().select(&[0]), &Silent)?.rows(), 1);
    Ok(())
}

fn checkpoint(folder: &Path, bytes: &[u8]) -> Outcome {
    let mut settings = crate::training::settings(Architecture::Compact, 2);
    (settings.network.size, settings.network.width, settings.heads, settings.learning_rate) = (8, 0.1, 2, 0.01);
    let checkpoints = Checkpoints::new(put(folder, "checkpoint", bytes), true);
    let (_, report) = settings.train_with_checkpoints(patterns(), &Device::Cpu, &checkpoints, &Silent)?;
    assert_eq!(report.epochs.len(), 2);
    Ok(())
}
