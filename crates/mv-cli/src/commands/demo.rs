use std::path::PathBuf;

use anyhow::Result;
use mv_data::generate_glyphs;
use mv_models::Architecture;
use mv_train::TrainSettings;

use crate::args::{Context, DeviceArg};
use crate::transfer::{DEFAULT_PAIRS, Data, Transfer, draw_pairs};

const SOURCE_CLASSES: usize = 300;
const TARGET_CLASSES: usize = 100;
const PER_CLASS: usize = 20;

/// Compare one head with five on generated handwriting, with no files or network
#[derive(clap::Args)]
#[command(after_help = "Example:\n  multiverse demo --out demo")]
pub struct Demo {
    /// The folder for results, models and plots
    #[arg(long, value_name = "DIR", default_value = "multiverse-demo")]
    out: PathBuf,
}

impl Demo {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut settings = TrainSettings::new(Architecture::Compact);
        (settings.network.channels, settings.seed) = (1, context.seed);
        let glyphs = |first_class, classes| -> Result<Data> {
            let images = generate_glyphs(first_class, classes, PER_CLASS, settings.network.size, context.seed)?;
            Ok(Data { name: "generated glyphs".into(), samples: images.into() })
        };
        let target = glyphs(SOURCE_CLASSES, TARGET_CLASSES)?;
        Transfer {
            source: glyphs(0, SOURCE_CLASSES)?,
            held_out: None,
            pictures: target.samples.images().cloned(),
            pairs: draw_pairs(target.samples.labels(), DEFAULT_PAIRS)?,
            target,
            settings,
            heads: &[1, 5],
            seeds: 1,
            has_controls: false,
            shard: None,
            merge: &[],
            ensemble: None,
            pixel_baseline: false,
            device: DeviceArg::Cpu,
            out: &self.out,
        }
        .run(context)
    }
}
