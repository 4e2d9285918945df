//! Vectorised CPU kernels for convolutional networks, forward and backward, on `f32` slices.
//!
//! Activations are channels-last ([`Shape`]) and convolution weights are `[row, column, input, output]`.
//! Work is cut up by shape alone and summed in a fixed order, so a result depends neither on the number of
//! threads nor, for a forward pass, on the other images in the batch.
//!
//! ```
//! use mv_kernels::{Conv, Cpu, Shape};
//!
//! let shape = Shape { batch: 1, height: 2, width: 2, channels: 1 };
//! let box_blur = Conv { input: shape, size: 3, outputs: 1, relu: false };
//! let sums = box_blur.forward(&Cpu::detect(), &[1.0, 2.0, 3.0, 4.0], &[1.0; 9], None);
//! assert_eq!(*sums, [10.0; 4]);
//! ```
//!
//! `mv-models` and `mv-loss` are built on these kernels, and check shapes before they call them. A slice whose
//! length contradicts its shape is a bug in the caller, and panics.
#![allow(unsafe_code)]

#[macro_use]
mod cpu;

mod allocator;
mod average;
mod batch_norm;
mod buffer;
mod conv;
mod dropout;
mod exponential;
mod form;
mod gemm;
mod head_loss;
mod lanes;
mod max_pool;
mod partials;
mod prefetch;
pub mod pretrained;
mod rectifier;
mod shape;
mod system;
#[cfg(test)]
mod testing;

pub use allocator::share_one_heap;
pub use average::GlobalAverage;
pub use batch_norm::{BatchNorm, Moments};
pub use buffer::Buffer;
pub use conv::Conv;
pub use cpu::Cpu;
pub use dropout::Dropout;
pub use form::Form;
pub use gemm::{Factors, Panels};
pub use head_loss::{
    HeadInputs, HeadLoss, HeadPenalty, HeadScores, LEAST_SQUARED_SINE, LossFactors, Margin, TINY_SQUARE,
};
pub use max_pool::{MaxPool, Pooled};
pub use rectifier::rectifier_backward;
pub use shape::Shape;
pub use system::SystemMemory;
