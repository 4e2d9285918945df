//! Saved networks and checkpoints as targets. They need candle, so the fuzzer leaves them out.

use std::path::Path;

use candle_core::Device;
use mv_core::Silent;
use mv_train::{Checkpoints, Model, Start};

use super::targets::{Outcome, Target, matrix_products, put};
use crate::resume::recorded_run;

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

fn network(folder: &Path, bytes: &[u8]) -> Outcome {
    let model = Model::open(put(folder, "network", bytes), &Device::Cpu)?;
    assert_eq!(model.embed(recorded_run().1.select(&[0]), &Silent)?.rows(), 1);
    Ok(())
}

fn checkpoint(folder: &Path, bytes: &[u8]) -> Outcome {
    let (settings, images) = recorded_run();
    let checkpoints = Checkpoints::new(put(folder, "checkpoint", bytes), Start::Resume);
    let (_, report) = settings.train_with_checkpoints(images, &Device::Cpu, &checkpoints, &Silent)?;
    assert_eq!(report.epochs.len(), 2);
    Ok(())
}
