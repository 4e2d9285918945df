use candle_core::{Device, Result, Var};
use rand_distr::{Distribution, StandardNormal};

use crate::NetworkSettings;
use crate::layers::{BatchNorm, Conv, Dropout, GlobalAverage, Layer, MaxPool};

/// Stacks up layers, and gives them their names and seeded first weights.
pub(crate) struct Builder<'a> {
    settings: &'a NetworkSettings,
    seed: u64,
    device: &'a Device,
    convolutions: usize,
    pub channels: usize,
    pub layers: Vec<Box<dyn Layer>>,
}

impl<'a> Builder<'a> {
    pub fn new(settings: &'a NetworkSettings, seed: u64, device: &'a Device) -> Self {
        Self { settings, seed, device, convolutions: 0, channels: settings.channels, layers: Vec::new() }
    }

    /// A convolution with its normalisation and rectifier.
    pub fn conv(&mut self, size: usize, channels: usize) -> Result<&mut Self> {
        self.filter(size, channels)?.normalise()
    }

    /// The same with 2x2 pooling, which goes first to leave a quarter of the values to normalise.
    pub fn pooled_conv(&mut self, size: usize, channels: usize) -> Result<&mut Self> {
        self.filter(size, channels)?.max_pool(2, 2).normalise()
    }

    pub fn max_pool(&mut self, size: usize, stride: usize) -> &mut Self {
        self.push(MaxPool { size, stride })
    }

    pub fn dropout(&mut self, rate: f32) -> &mut Self {
        if self.settings.dropout { self.push(Dropout { rate, index: self.layers.len() as u64 }) } else { self }
    }

    pub fn average(&mut self) -> &mut Self {
        self.push(GlobalAverage)
    }

    /// The layer that yields the embedding: no rectifier, and a size that the width does not change.
    pub fn linear(&mut self, outputs: usize) -> Result<&mut Self> {
        let weights = self.weights(1, outputs, 1.0)?;
        self.channels = outputs;
        Ok(self.push(Conv::new("linear".into(), weights, true, false)?))
    }

    /// With batch normalisation, standardises the embedding too. Among thousands of small classes, an embedding that
    /// starts with a large mean and little spread gives the heads almost nothing to learn from.
    pub fn normalise_embedding(&mut self) -> Result<&mut Self> {
        if self.settings.batch_norm {
            self.push(BatchNorm::new("linear.norm".into(), self.channels, false, self.device)?);
        }
        Ok(self)
    }

    fn filter(&mut self, size: usize, channels: usize) -> Result<&mut Self> {
        let outputs = ((channels as f64 * self.settings.width).round() as usize).max(1);
        // Batch normalisation brings its own offset and rectifier, and cancels the weights' scale: small ones
        // then only mean that the first steps turn them further. Without it, a gain of 2 keeps the variance.
        let plain = !self.settings.batch_norm;
        let weights = self.weights(size, outputs, if plain { 2.0 } else { 1.0 / 3.0 })?;
        self.channels = outputs;
        self.convolutions += 1;
        Ok(self.push(Conv::new(format!("conv{}", self.convolutions), weights, plain, plain)?))
    }

    fn normalise(&mut self) -> Result<&mut Self> {
        if self.settings.batch_norm {
            self.push(BatchNorm::new(format!("norm{}", self.convolutions), self.channels, true, self.device)?);
        }
        Ok(self)
    }

    /// Normal weights with a variance of `gain` over the number of inputs to a unit.
    fn weights(&self, size: usize, outputs: usize, gain: f32) -> Result<Var> {
        let inputs = size * size * self.channels;
        let deviation = (gain / inputs as f32).sqrt();
        let draws = StandardNormal.sample_iter(mv_core::stream(self.seed, "weights", self.convolutions as u64));
        let values = draws.take(inputs * outputs).map(|draw: f32| deviation * draw).collect();
        Var::from_vec(values, (size, size, self.channels, outputs), self.device)
    }

    fn push(&mut self, layer: impl Layer + 'static) -> &mut Self {
        self.layers.push(Box::new(layer));
        self
    }
}
