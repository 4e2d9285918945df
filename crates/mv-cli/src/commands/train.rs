use std::path::PathBuf;

use anyhow::{Context as _, Result};
use mv_train::Checkpoints;
use serde_json::json;

use crate::args::{Context, TrainingArgs};
use crate::input::InputArgs;
use crate::interrupt;
use crate::output::{self, rate};

/// Train a backbone with the multiverse loss
#[derive(clap::Args)]
#[command(after_help = "Examples:
  multiverse train photos --flip --out model.safetensors
  multiverse train photos --model hf:facebook/dinov2-small --out adapter.safetensors
  multiverse train table.csv --label-column species --out model.safetensors")]
pub struct Train {
    /// A folder or zip with a folder of images for each class, CIFAR-100, or a file of labelled vectors
    data: PathBuf,
    /// Softmax heads; 1 is ordinary cross entropy
    #[arg(long, value_name = "M", default_value_t = 5)]
    heads: usize,
    /// The model file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Go on from FILE.checkpoint, which is written after every epoch and on Ctrl-C
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    training: TrainingArgs,
    #[command(flatten)]
    input: InputArgs,
}

impl Train {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut settings = self.training.settings(&self.data, self.heads, context.seed)?;
        let device = self.training.network.device.open()?;
        let source = self.input.open(&self.data, context)?;
        self.input.refuse_to_overwrite(&self.out, &[&self.data])?;
        output::refuse_data_name(&self.out)?;
        output::prepare_file(&self.out)?;
        let backbone = self.training.open_backbone(context)?;
        backbone.iter().try_for_each(|backbone| backbone.refuse_to_overwrite(&self.out))?;
        let spec = self.training.adapt(&mut settings, &source, backbone.as_ref());
        let mut samples = self.input.load(source, &spec, context)?;
        if let Some(backbone) = backbone {
            samples = backbone.embed_samples(&samples, &context.progress)?;
        }
        let checkpoints = Checkpoints::new(self.out.with_added_extension("checkpoint"), self.resume);
        let checkpoint = checkpoints.path.display();
        match (self.resume, checkpoints.path.exists()) {
            (true, false) => context.progress.note(&format!("there is no {checkpoint}, so training starts afresh")),
            (false, true) => {
                context.progress.warn(&format!("{checkpoint} will be replaced; to go on from it, add --resume"))
            }
            _ => {}
        }
        let outcome = interrupt::train(&settings, (&samples, &device), &checkpoints, "add --resume", &context.progress);
        let (model, report) = outcome.context(self.data.display().to_string())?;
        model.save(&self.out)?;
        interrupt::discard(&checkpoints.path, &context.progress);

        let result = json!({
            "validation_error": report.validation_error(),
            "images_per_second": report.images_per_second,
            "max_head_cosine": report.max_head_cosine(),
        });
        context.format.print(&result, || {
            output::facts(&[
                ("Validation error", rate(report.validation_error())),
                ("Largest head cosine", rate(report.max_head_cosine())),
                ("Samples per second", format!("{:.0}", report.images_per_second)),
                ("Model", self.out.display().to_string()),
            ])
        })
    }
}
