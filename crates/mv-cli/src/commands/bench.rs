use std::time::Instant;

use anyhow::Result;
use mv_models::Architecture;
use mv_pretrained::Backbone;
use rand::Rng;
use serde_json::json;

use crate::args::{Context, IMAGE_NETWORK, NetworkArgs, usage};
use crate::output;

const CIFAR_SOURCE_CLASSES: usize = 90;
const CASIA_WEBFACE_CLASSES: usize = 10_575;
/// As many as ResNet-18 yields.
const TYPICAL_FEATURES: usize = 512;
const BACKBONE_BATCH: usize = 32;
const MAX_BACKBONE_BATCH: usize = 256;

/// Time the real training step, update included, and embedding
#[derive(clap::Args)]
#[command(after_help = "Example:\n  multiverse bench --model nin --batch 200 --heads 5")]
pub struct Bench {
    /// Softmax heads
    #[arg(long, value_name = "M", default_value_t = 5)]
    heads: usize,
    /// Classes of each head [default: 90, or 10575 for scratch]
    #[arg(long, value_name = "C")]
    classes: Option<usize>,
    /// Timed steps, after one to warm up; the median counts
    #[arg(long, value_name = "N", default_value_t = 5)]
    steps: usize,
    #[command(flatten)]
    network: NetworkArgs,
}

#[derive(serde::Serialize)]
struct Figures {
    #[serde(flatten)]
    speed: mv_train::Speed,
    peak_mib: Option<f64>,
}

impl Bench {
    pub fn run(self, context: &Context) -> Result<()> {
        if let Some(backbone) = self.network.open_backbone(context)? {
            return self.time_backbone(&backbone, context);
        }
        let mut settings = self.network.settings(IMAGE_NETWORK, self.heads, context.seed);
        if settings.network.architecture.takes_vectors() {
            settings.network.channels = TYPICAL_FEATURES;
        }
        settings.check().map_err(usage)?;
        let is_for_faces = settings.network.architecture == Architecture::Scratch;
        let classes = self.classes.unwrap_or(if is_for_faces { CASIA_WEBFACE_CLASSES } else { CIFAR_SOURCE_CLASSES });
        let speed =
            settings.measure_speed(classes, self.steps, &self.network.device.open()?).map_err(|error| match error {
                mv_train::Error::Setting { .. } => usage(error),
                _ => error.into(),
            })?;
        context.format.print(&Figures { speed, peak_mib: peak_mib() }, || {
            output::facts(&[
                ("Training", format!("{:.1} images per second", speed.train_images_per_second)),
                ("Embedding", format!("{:.1} images per second", speed.embed_images_per_second)),
            ])
        })
    }

    /// It is never trained, so only embedding is timed.
    fn time_backbone(&self, backbone: &Backbone, context: &Context) -> Result<()> {
        let batch = self.network.batch().unwrap_or(BACKBONE_BATCH);
        if self.steps == 0 || !(1..=MAX_BACKBONE_BATCH).contains(&batch) {
            return Err(usage(format!(
                "a pretrained model takes at least one step, and a batch from 1 to {MAX_BACKBONE_BATCH}"
            )));
        }
        let mut stream = mv_core::stream(context.seed, "speed", 0);
        let images = (0..batch * backbone.image_spec().size.pow(2) * 3).map(|_| stream.random_range(-1f32..1.0));
        let (images, mut seconds) = (Vec::from_iter(images), Vec::new());
        backbone.forward(&images)?;
        for _ in 0..self.steps {
            let start = Instant::now();
            backbone.forward(&images)?;
            seconds.push(start.elapsed().as_secs_f64());
        }
        seconds.sort_by(f64::total_cmp);
        let speed = batch as f64 / seconds[(self.steps - 1) / 2].midpoint(seconds[self.steps / 2]);
        let figures =
            json!({ "train_images_per_second": null, "embed_images_per_second": speed, "peak_mib": peak_mib() });
        context.format.print(&figures, || output::facts(&[("Embedding", format!("{speed:.1} images per second"))]))
    }
}

/// The most memory that this process has held, where Linux tells it.
fn peak_mib() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim().strip_suffix(" kB")?;
    Some(kibibytes.parse::<f64>().ok()? / 1024.0)
}
