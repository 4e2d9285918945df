use anyhow::Result;
use mv_models::Architecture;

use crate::args::{Context, NetworkArgs, usage};
use crate::output;

const CIFAR_SOURCE_CLASSES: usize = 90;
const CASIA_WEBFACE_CLASSES: usize = 10_575;
/// As many as ResNet-18 yields.
const TYPICAL_FEATURES: usize = 512;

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
        let mut settings = self.network.settings(Architecture::Compact, self.heads, context.seed);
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
}

/// The most memory that this process has held, where Linux tells it.
fn peak_mib() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim().strip_suffix(" kB")?;
    Some(kibibytes.parse::<f64>().ok()? / 1024.0)
}
