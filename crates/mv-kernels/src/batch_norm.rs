use pulp::Simd;
use rayon::prelude::*;

use crate::partials::Partials;
use crate::{Buffer, Cpu, Shape, lanes};

/// Pixels in one parallel task of an elementwise pass.
const CHUNK: usize = 256;

/// Batch normalisation of each channel.
#[derive(Clone, Copy, Debug)]
pub struct BatchNorm<'a> {
    /// The batch that it is applied to.
    pub input: Shape,
    /// Each channel's learned factor.
    pub scale: &'a [f32],
    /// Each channel's learned offset.
    pub shift: &'a [f32],
    /// Added to the variance.
    pub epsilon: f32,
    /// Whether negative outputs become zero.
    pub relu: bool,
}

/// Each channel's mean and biased variance.
#[derive(Clone, Debug)]
pub struct Moments {
    /// The means.
    pub mean: Vec<f32>,
    /// The mean squared deviations.
    pub variance: Vec<f32>,
}

impl Moments {
    /// Measures a batch. The second pass keeps the variance accurate when the mean is large.
    pub fn of(cpu: &Cpu, shape: Shape, input: &[f32]) -> Self {
        assert_eq!(input.len(), shape.values());
        let average = |centre: Option<&[f32]>| {
            let mut partials = Partials::new(cpu, shape.pixels(), shape.channels);
            let group = partials.group_items * shape.channels;
            partials.groups().zip(input.par_chunks(group)).for_each(|(sum, input)| {
                vectorised!(cpu, |simd| {
                    for pixel in input.chunks_exact(shape.channels) {
                        for at in lanes::starts(simd, shape.channels) {
                            let mut term = lanes::load(simd, pixel, at);
                            if let Some(centre) = centre {
                                let deviation = simd.sub_f32s(term, lanes::load(simd, centre, at));
                                term = simd.mul_f32s(deviation, deviation);
                            }
                            lanes::add_to(simd, sum, at, term);
                        }
                    }
                })
            });
            let mut total = vec![0.0; shape.channels];
            partials.total(&mut total);
            total.iter().map(|sum| sum / shape.pixels() as f32).collect::<Vec<_>>()
        };
        let mean = average(None);
        Self { variance: average(Some(&mean)), mean }
    }
}

impl BatchNorm<'_> {
    /// Normalises by `moments`: the batch's own in training, the running ones afterwards.
    pub fn forward(&self, cpu: &Cpu, input: &[f32], moments: &Moments) -> Buffer {
        assert_eq!(input.len(), self.input.values());
        let channels = self.input.channels;
        let gain = self.gain(moments);
        let mut output = cpu.buffer(input.len());
        output.par_chunks_mut(CHUNK * channels).zip(input.par_chunks(CHUNK * channels)).for_each(|(output, input)| {
            vectorised!(cpu, |simd| {
                for (output, input) in output.chunks_exact_mut(channels).zip(input.chunks_exact(channels)) {
                    for at in lanes::starts(simd, channels) {
                        let deviation =
                            simd.sub_f32s(lanes::load(simd, input, at), lanes::load(simd, &moments.mean, at));
                        let value = simd.mul_add_e_f32s(
                            deviation,
                            lanes::load(simd, &gain, at),
                            lanes::load(simd, self.shift, at),
                        );
                        lanes::store(simd, output, at, if self.relu { lanes::relu(simd, value) } else { value });
                    }
                }
            })
        });
        output
    }

    /// Turns the output's `gradient` into the input's, in place, for `moments` measured on `input`.
    /// `parameter_gradient` receives the gradient of the scale and then of the shift.
    pub fn backward(
        &self,
        cpu: &Cpu,
        values: (&[f32], &[f32]),
        moments: &Moments,
        gradient: &mut [f32],
        parameter_gradient: &mut [f32],
    ) {
        self.go_back(cpu, values, (moments, self.input.pixels() as f32), gradient, parameter_gradient);
    }

    /// The same, for `moments` that do not depend on `input`.
    pub fn backward_frozen(
        &self,
        cpu: &Cpu,
        values: (&[f32], &[f32]),
        moments: &Moments,
        gradient: &mut [f32],
        parameter_gradient: &mut [f32],
    ) {
        self.go_back(cpu, values, (moments, f32::INFINITY), gradient, parameter_gradient);
    }

    /// The moments are means over `count` pixels.
    fn go_back(
        &self,
        cpu: &Cpu,
        (input, output): (&[f32], &[f32]),
        (moments, count): (&Moments, f32),
        gradient: &mut [f32],
        parameter_gradient: &mut [f32],
    ) {
        assert_eq!([input.len(), output.len(), gradient.len()], [self.input.values(); 3]);
        let channels = self.input.channels;
        let mut partials = Partials::new(cpu, self.input.pixels(), 2 * channels);
        let group = partials.group_items * channels;
        let groups = (gradient.par_chunks_mut(group), input.par_chunks(group), output.par_chunks(group));
        partials.groups().zip(groups).for_each(|(sums, (gradient, input, output))| {
            let (weighted, plain) = sums.split_at_mut(channels);
            vectorised!(cpu, |simd| {
                let pixels = input.chunks_exact(channels).zip(output.chunks_exact(channels));
                for (gradient, (input, output)) in gradient.chunks_exact_mut(channels).zip(pixels) {
                    for at in lanes::starts(simd, channels) {
                        let mut passed = lanes::load(simd, gradient, at);
                        if self.relu {
                            passed = lanes::where_positive(simd, lanes::load(simd, output, at), passed);
                        }
                        let deviation =
                            simd.sub_f32s(lanes::load(simd, input, at), lanes::load(simd, &moments.mean, at));
                        lanes::store(simd, gradient, at, passed);
                        lanes::add_to(simd, weighted, at, simd.mul_f32s(passed, deviation));
                        lanes::add_to(simd, plain, at, passed);
                    }
                }
            })
        });
        partials.total(parameter_gradient);

        // The input's gradient is gain * (gradient - level - slope * deviation).
        let (scale_gradient, shift_gradient) = parameter_gradient.split_at_mut(channels);
        let level: Vec<f32> = shift_gradient.iter().map(|sum| sum / count).collect();
        let mut slope = vec![0.0; channels];
        for ((slope, sum), variance) in slope.iter_mut().zip(scale_gradient).zip(&moments.variance) {
            *slope = *sum / count / (variance + self.epsilon);
            *sum /= (variance + self.epsilon).sqrt();
        }
        let gain = self.gain(moments);
        gradient.par_chunks_mut(CHUNK * channels).zip(input.par_chunks(CHUNK * channels)).for_each(
            |(gradient, input)| {
                vectorised!(cpu, |simd| {
                    for (gradient, input) in gradient.chunks_exact_mut(channels).zip(input.chunks_exact(channels)) {
                        for at in lanes::starts(simd, channels) {
                            let deviation =
                                simd.sub_f32s(lanes::load(simd, input, at), lanes::load(simd, &moments.mean, at));
                            let trend = simd.mul_add_e_f32s(
                                deviation,
                                lanes::load(simd, &slope, at),
                                lanes::load(simd, &level, at),
                            );
                            let residual = simd.sub_f32s(lanes::load(simd, gradient, at), trend);
                            lanes::store(simd, gradient, at, simd.mul_f32s(residual, lanes::load(simd, &gain, at)));
                        }
                    }
                })
            },
        );
    }

    fn gain(&self, moments: &Moments) -> Vec<f32> {
        let lengths = [self.scale.len(), self.shift.len(), moments.mean.len(), moments.variance.len()];
        assert_eq!(lengths, [self.input.channels; 4]);
        self.scale
            .iter()
            .zip(&moments.variance)
            .map(|(scale, variance)| scale / (variance + self.epsilon).sqrt())
            .collect()
    }
}
