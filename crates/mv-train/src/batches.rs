use candle_core::{Device, Tensor};
use mv_data::ImageSet;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::augment::View;

/// Images that the pixel statistics are measured on.
const SAMPLE: usize = 4096;

/// Each channel's mean and standard deviation in the training images, on the scale of 0 to 255.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PixelScale {
    pub mean: Vec<f32>,
    pub deviation: Vec<f32>,
}

impl PixelScale {
    pub fn measure(images: &ImageSet, rows: &[usize]) -> Result<Self> {
        let spec = images.spec();
        let mut image = vec![0; spec.size * spec.size * spec.channels];
        let (mut sums, mut count) = (vec![(0_u64, 0_u64); spec.channels], 0.0);
        for &row in rows.iter().step_by(rows.len().div_ceil(SAMPLE)) {
            images.read(row, &mut image)?;
            for pixel in image.chunks_exact(spec.channels) {
                for ((sum, squares), &value) in sums.iter_mut().zip(pixel) {
                    *sum += u64::from(value);
                    *squares += u64::from(value).pow(2);
                }
            }
            count += (spec.size * spec.size) as f64;
        }
        let moments = sums.iter().map(|&(sum, squares)| {
            let mean = sum as f64 / count;
            // A channel that never varies keeps a deviation of one grey level.
            (mean as f32, (squares as f64 / count - mean * mean).max(1.0).sqrt() as f32)
        });
        let (mean, deviation) = moments.unzip();
        Ok(Self { mean, deviation })
    }

    /// The standardised `(batch, size, size, channels)` tensor of the given views of the given rows.
    pub fn batch(&self, images: &ImageSet, samples: &[(usize, View)], device: &Device) -> Result<Tensor> {
        let spec = images.spec();
        let len = spec.size * spec.size * spec.channels;
        let gain: Vec<f32> = self.deviation.iter().map(|deviation| deviation.recip()).collect();
        let mut values = vec![0.0; samples.len() * len];
        values.par_chunks_mut(len).zip(samples).try_for_each_init(
            || vec![0; len],
            |image, (out, &(row, view))| {
                images.read(row, image)?;
                view.render(spec, image, out, |channel, value| (f32::from(value) - self.mean[channel]) * gain[channel]);
                Ok::<_, mv_data::Error>(())
            },
        )?;
        Ok(Tensor::from_vec(values, (samples.len(), spec.size, spec.size, spec.channels), device)?)
    }
}
