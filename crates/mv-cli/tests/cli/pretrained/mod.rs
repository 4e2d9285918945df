//! Pretrained backbones, with weights that follow from a formula, so that nothing is downloaded.

mod album;
mod awkward;
mod commands;
mod export;
mod faces;
mod graphs;
mod hub;
mod onnx;
pub mod people;
mod tuning;
