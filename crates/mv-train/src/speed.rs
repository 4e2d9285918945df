use std::time::Instant;

use candle_core::{Device, Tensor};
use mv_models::Pass;
use rand::Rng;
use serde::Serialize;

use crate::sampler::GROUP;
use crate::settings::require;
use crate::step::{Stepper, initialise, on_worker};
use crate::{Result, TrainSettings};

const MAX_CLASSES: usize = 1_000_000;
/// Small enough that random labels cannot make the weights blow up while they are being timed.
const RATE: f64 = 1e-3;

/// How fast a network runs, by the median step.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Speed {
    /// Forward pass, loss, backward pass and update.
    pub train_images_per_second: f64,
    /// The forward pass alone.
    pub embed_images_per_second: f64,
}

impl TrainSettings {
    /// Times `steps` of the real training step and of embedding on random images, each after one to warm up.
    pub fn measure_speed(&self, classes: usize, steps: usize, device: &Device) -> Result<Speed> {
        self.check()?;
        require("the number of steps", steps, steps > 0, "at least 1")?;
        require(
            "the number of classes",
            classes,
            (2..=MAX_CLASSES).contains(&classes),
            format_args!("from 2 to {MAX_CLASSES}"),
        )?;
        let (network, heads) = initialise(self, classes, device)?;
        let stepper = Stepper::new(&network, &heads, self)?;

        let mut stream = mv_core::stream(self.seed, "speed", 0);
        let shape = [self.batch, self.network.size, self.network.size, self.network.channels];
        let pixels = (0..shape.iter().product()).map(|_: usize| stream.random_range(-1f32..1.0)).collect();
        let images = Tensor::from_vec(pixels, &shape, device)?;
        // Classmates come in groups, as the sampler brings them where the loss has to compare them.
        let groups = std::iter::repeat_with(|| [stream.random_range(0..classes as u32); GROUP]);
        let labels: Vec<u32> = groups.flatten().take(self.batch).collect();

        let images_per_second = |work: &(dyn Fn(usize) -> Result<()> + Sync)| -> Result<f64> {
            let mut seconds = Vec::new();
            for step in 0..=steps {
                let start = Instant::now();
                on_worker(|| work(step))?;
                device.synchronize()?;
                seconds.push(start.elapsed().as_secs_f64());
            }
            let timed = &mut seconds[1..];
            timed.sort_by(f64::total_cmp);
            Ok(2.0 * self.batch as f64 / (timed[(steps - 1) / 2] + timed[steps / 2]))
        };
        Ok(Speed {
            train_images_per_second: images_per_second(&|step| stepper.step(step, &images, &labels, RATE).map(drop))?,
            embed_images_per_second: images_per_second(&|_| Ok(network.forward(&images, Pass::Infer).map(drop)?))?,
        })
    }
}
