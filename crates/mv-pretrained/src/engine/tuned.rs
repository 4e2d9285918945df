//! The operations on `mv-kernels`, for the CPU.

use mv_kernels::pretrained::{self, StridedConv, Windows};
use mv_kernels::{Buffer, Cpu, GlobalAverage, Shape};

use super::{Engine, Filter, Norm};
use crate::Result;

pub(crate) struct Tuned(pub Cpu);

impl Engine for Tuned {
    type Batch = (Buffer, Shape);
    type Stored = Vec<f32>;

    fn store(&self, values: Vec<f32>) -> Result<Vec<f32>> {
        Ok(values)
    }

    fn input(&self, values: &[f32], shape: Shape) -> Result<Self::Batch> {
        Ok((self.0.copy_of(values), shape))
    }

    fn output(&self, (values, _): Self::Batch) -> Result<Vec<f32>> {
        Ok(values.to_vec())
    }

    fn convolve(&self, (values, shape): &Self::Batch, filter: &Filter<Vec<f32>>, relu: bool) -> Result<Self::Batch> {
        let &Filter { size, stride, padding, outputs, .. } = filter;
        let conv = StridedConv { input: *shape, size, stride, padding, outputs, relu };
        Ok((conv.forward(&self.0, values, &filter.weights, &filter.bias), conv.output()))
    }

    fn add(&self, mut batch: Self::Batch, (other, _): &Self::Batch, relu: bool) -> Result<Self::Batch> {
        pretrained::add(&self.0, &mut batch.0, other, relu);
        Ok(batch)
    }

    fn halve(&self, (values, shape): &Self::Batch) -> Result<Self::Batch> {
        let windows = Windows::halving(*shape);
        Ok((windows.maximum(&self.0, values), windows.output()))
    }

    fn average(&self, (values, shape): &Self::Batch) -> Result<Self::Batch> {
        let average = GlobalAverage { input: *shape };
        Ok((average.forward(&self.0, values), average.output()))
    }

    fn tokens(&self, (values, patches): &Self::Batch, positions: &Vec<f32>) -> Result<Self::Batch> {
        let shape = Shape { height: 1, width: patches.height * patches.width + 1, ..*patches };
        let mut tokens = self.0.buffer(shape.values());
        for (tokens, image) in tokens.chunks_exact_mut(positions.len()).zip(values.chunks_exact(patches.image_values()))
        {
            tokens.copy_from_slice(positions);
            tokens[shape.channels..].iter_mut().zip(image).for_each(|(token, value)| *token += value);
        }
        Ok((tokens, shape))
    }

    fn first_token(&self, (values, shape): &Self::Batch) -> Result<Self::Batch> {
        let firsts = values.chunks_exact(shape.image_values()).map(|tokens| &tokens[..shape.channels]);
        self.input(&Vec::from_iter(firsts).concat(), Shape { width: 1, ..*shape })
    }

    fn normalise(&self, (values, shape): &Self::Batch, norm: &Norm<Vec<f32>>) -> Result<Self::Batch> {
        Ok((pretrained::layer_norm(&self.0, values, (&norm.scale, &norm.shift), norm.epsilon), *shape))
    }

    fn gelu(&self, mut tokens: Self::Batch) -> Result<Self::Batch> {
        pretrained::gelu(&self.0, &mut tokens.0);
        Ok(tokens)
    }

    fn attend(&self, (values, shape): &Self::Batch, heads: usize) -> Result<Self::Batch> {
        Ok((pretrained::attend(&self.0, values, *shape, heads), Shape { channels: shape.channels / 3, ..*shape }))
    }
}
