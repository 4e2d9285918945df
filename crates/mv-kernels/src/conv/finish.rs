//! What is done to a convolution's outputs while they are in registers or in cache.

use crate::gemm::Output;
use crate::prefetch::Ahead;
use crate::pretrained::{add_here, gelu_here};
use crate::{Cpu, rectifier};

#[derive(Clone, Copy)]
pub(super) struct Finish<'a> {
    pub bias: Option<&'a [f32]>,
    pub relu: bool,
    pub then: Then<'a>,
}

/// A slice in it has the shape of the whole output.
#[derive(Clone, Copy)]
pub(super) enum Then<'a> {
    Nothing,
    /// An output becomes zero unless this is positive at its place.
    Gate(&'a [f32]),
    Add {
        other: &'a [f32],
        relu: bool,
    },
    Gelu,
}

impl<'a> Finish<'a> {
    /// The part that the product does itself.
    pub fn output(self) -> Output<'a> {
        Output::Overwrite { bias: self.bias, relu: self.relu }
    }

    /// What [`apply`](Self::apply) will read.
    pub fn ahead(self, start: usize, len: usize) -> Ahead {
        match self.then {
            Then::Gate(other) | Then::Add { other, .. } => Ahead::at(other, start, len),
            Then::Nothing | Then::Gelu => Ahead::NOTHING,
        }
    }

    /// Does the rest, for the outputs that start at the place `start`.
    pub fn apply(self, cpu: &Cpu, start: usize, out: &mut [f32]) {
        match self.then {
            Then::Nothing => {}
            Then::Gate(gate) => rectifier::mask(cpu, &gate[start..], out),
            Then::Add { other, relu } => add_here(cpu, out, &other[start..], relu),
            Then::Gelu => gelu_here(cpu, out),
        }
    }
}
