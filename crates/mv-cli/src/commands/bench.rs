use anyhow::Result;

use crate::args::{Context, NetworkArgs, usage};
use crate::output;

/// Time the real training step, update included, and embedding
#[derive(clap::Args)]
#[command(after_help = "Example:\n  multiverse bench --model nin --batch 200 --heads 5")]
pub struct Bench {
    /// Softmax heads
    #[arg(long, value_name = "M", default_value_t = 5)]
    heads: usize,
    /// Classes of each head
    #[arg(long, value_name = "C", default_value_t = 90)]
    classes: usize,
    /// Timed steps, after one to warm up; the median counts
    #[arg(long, value_name = "N", default_value_t = 5)]
    steps: usize,
    #[command(flatten)]
    network: NetworkArgs,
}

impl Bench {
    pub fn run(self, context: &Context) -> Result<()> {
        let settings = self.network.settings(self.heads, context.seed);
        settings.check().map_err(usage)?;
        let speed = settings.measure_speed(self.classes, self.steps, &self.network.device.open()?).map_err(
            |error| match error {
                mv_train::Error::Setting { .. } => usage(error),
                _ => error.into(),
            },
        )?;
        context.format.print(&speed, || {
            output::facts(&[
                ("Training", format!("{:.1} images per second", speed.train_images_per_second)),
                ("Embedding", format!("{:.1} images per second", speed.embed_images_per_second)),
            ])
        })
    }
}
