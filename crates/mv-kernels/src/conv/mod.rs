//! Convolution: the choice of algorithm, and what all the algorithms share.

mod direct;
mod pointwise;
#[cfg(test)]
mod tests;
mod winograd;

use rayon::prelude::*;

use crate::partials::Partials;
use crate::{Buffer, Cpu, Shape, lanes};

/// A convolution with stride 1 and the zero padding that keeps an image's size.
#[derive(Clone, Copy, Debug)]
pub struct Conv {
    /// The batch that it is applied to.
    pub input: Shape,
    /// The side of the filter, which is odd.
    pub size: usize,
    /// Output channels.
    pub outputs: usize,
    /// Whether negative outputs become zero.
    pub relu: bool,
}

impl Conv {
    /// The shape of the result.
    pub fn output(&self) -> Shape {
        Shape { channels: self.outputs, ..self.input }
    }

    /// The number of weights, laid out as `[row, column, input, output]`.
    pub fn weight_count(&self) -> usize {
        self.size * self.size * self.input.channels * self.outputs
    }

    /// Convolves `input`, adds `bias` and applies the rectifier.
    pub fn forward(&self, cpu: &Cpu, input: &[f32], weights: &[f32], bias: Option<&[f32]>) -> Buffer {
        assert!(self.size % 2 == 1);
        assert_eq!((input.len(), weights.len()), (self.input.values(), self.weight_count()));
        assert!(bias.is_none_or(|bias| bias.len() == self.outputs));
        let mut output = cpu.buffer(self.output().values());
        match winograd::Scheme::choose(self) {
            Some(scheme) => scheme.forward(cpu, self, input, weights, bias, &mut output),
            None if self.size == 1 => pointwise::forward(cpu, self, input, weights, bias, &mut output),
            None => direct::forward(cpu, self, input, weights, bias, &mut output),
        }
        output
    }

    /// The first step of the backward pass: takes `gradient` back through the rectifier, in place, and writes
    /// the gradient of the bias.
    pub fn bias_gradient(&self, cpu: &Cpu, output: &[f32], gradient: &mut [f32], bias_gradient: &mut [f32]) {
        assert_eq!((output.len(), gradient.len()), (self.output().values(), self.output().values()));
        let mut partials = Partials::new(cpu, self.input.pixels(), self.outputs);
        let group = partials.group_items * self.outputs;
        let groups = partials.groups().zip(gradient.par_chunks_mut(group)).zip(output.par_chunks(group));
        groups.for_each(|((sum, gradient), output)| {
            vectorised!(cpu, |simd| {
                for (gradient, output) in gradient.chunks_exact_mut(self.outputs).zip(output.chunks_exact(self.outputs))
                {
                    for at in lanes::starts(simd, self.outputs) {
                        let mut passed = lanes::load(simd, gradient, at);
                        if self.relu {
                            passed = lanes::where_positive(simd, lanes::load(simd, output, at), passed);
                            lanes::store(simd, gradient, at, passed);
                        }
                        lanes::add_to(simd, sum, at, passed);
                    }
                }
            })
        });
        partials.total(bias_gradient);
    }

    /// Writes the gradient of the weights, given the gradient before the rectifier.
    pub fn weight_gradient(&self, cpu: &Cpu, input: &[f32], gradient: &[f32], weight_gradient: &mut [f32]) {
        assert_eq!((input.len(), gradient.len()), (self.input.values(), self.output().values()));
        assert_eq!(weight_gradient.len(), self.weight_count());
        match winograd::Scheme::choose(self) {
            Some(scheme) => scheme.weight_gradient(cpu, self, input, gradient, weight_gradient),
            None if self.size == 1 => pointwise::weight_gradient(cpu, self, input, gradient, weight_gradient),
            None => direct::weight_gradient(cpu, self, input, gradient, weight_gradient),
        }
    }

    /// The gradient of the input, given the gradient before the rectifier.
    pub fn input_gradient(&self, cpu: &Cpu, weights: &[f32], gradient: &[f32]) -> Buffer {
        assert_eq!(weights.len(), self.weight_count());
        // It is a convolution too, with the filter turned half a circle and its channels swapped.
        let (inputs, tap) = (self.input.channels, self.input.channels * self.outputs);
        let mut turned = cpu.buffer(weights.len());
        turned.par_chunks_mut(tap).zip(weights.par_chunks(tap).rev()).for_each(|(turned, weights)| {
            for (output, row) in turned.chunks_exact_mut(inputs).enumerate() {
                row.iter_mut().zip(weights[output..].iter().step_by(self.outputs)).for_each(|(to, from)| *to = *from);
            }
        });
        Conv { input: self.output(), size: self.size, outputs: inputs, relu: false }
            .forward(cpu, gradient, &turned, None)
    }
}
