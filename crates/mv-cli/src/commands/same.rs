use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use mv_core::Silent;
use mv_data::ImageSource;
use mv_metric::{Cosine, SavedScorer, Scorer};
use serde::Serialize;

use crate::args::{Context, ModelArgs};
use crate::embedder::{Embedder, Named};
use crate::figures::figure;
use crate::output::{self, rate};

/// Say whether two images show the same thing
///
/// The answer is in the output: the exit code is 0 for either.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  multiverse same verifier.safetensors a.jpg b.jpg
  multiverse same hf:facebook/dinov2-small a.jpg b.jpg --scorer scorer.safetensors")]
pub struct Same {
    /// A file from `compare`, `train` or `transfer`, a pretrained model's folder, or hf:OWNER/NAME
    model: PathBuf,
    /// An image file
    a: PathBuf,
    /// Another
    b: PathBuf,
    /// A scorer from `fit` or `compare` [default: MODEL if it is one, otherwise cosine]
    #[arg(long, value_name = "FILE")]
    scorer: Option<PathBuf>,
    #[command(flatten)]
    running: ModelArgs,
}

#[derive(Serialize)]
struct Answer {
    scorer: &'static str,
    score: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    probability: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    same: Option<bool>,
}

impl Same {
    pub fn run(self, context: &Context) -> Result<()> {
        for image in [&self.a, &self.b] {
            ensure!(!image.is_dir(), "{} is a folder; give two image files", image.display());
        }
        let (embedder, saved) = self.open(context)?;
        let images = ImageSource::from_files(&[&self.a, &self.b]).load(&embedder.image_spec(), &Silent);
        let images = images.map_err(|error| match &error {
            mv_data::Error::UnreadableImages { images, .. } => {
                anyhow!(
                    Vec::from_iter(images.iter().map(|it| format!("cannot read {}: {}", it.id, it.cause))).join("\n")
                )
            }
            _ => error.into(),
        })?;
        let (prepared, moved) = saved.prepare_for_search(&embedder.embed(&images, &context.progress)?)?;
        context.progress.warn_outside_domain(moved, "images");
        let score = saved.score_pairs(&prepared, &prepared, &[(0, 1)])?[0];
        let (probability, same) = saved.calibration.map(|map| (map.probability(score), map.is_same(score))).unzip();
        if same.is_none() {
            context
                .progress
                .note("A probability and a decision take a calibrated scorer; `multiverse compare` makes one.");
        }
        context.format.print(&Answer { scorer: saved.scorer.name(), score, probability, same }, || {
            let mut facts = Vec::from_iter(same.map(|same| ("Same", if same { "yes" } else { "no" }.into())));
            facts.extend(probability.map(|it| ("Probability", format!("{}, at even odds beforehand", rate(it)))));
            facts.push(("Score", format!("{} by {}", figure(score), saved.scorer.name())));
            facts.extend(saved.calibration.map(|map| ("Threshold", figure(map.threshold()))));
            output::facts(&facts)
        })
    }

    fn open(&self, context: &Context) -> Result<(Embedder, SavedScorer)> {
        let (opener, given) =
            (self.running.opener(context)?, self.scorer.as_deref().map(SavedScorer::open).transpose()?);
        let named = opener.open(&self.model)?;
        let own = if let Named::Scorer(scorer) = &named { Some(scorer.clone()) } else { None };
        let mut embedder = opener.embedder(named, &self.model)?;
        let dimensions = embedder.dimensions();
        let saved = given.or(own).unwrap_or_else(|| SavedScorer::new(Cosine::default(), dimensions));

        let (model, scorer) = (self.model.display(), self.scorer.as_ref().unwrap_or(&self.model).display());
        if let Some(origin) = &saved.origin {
            ensure!(
                origin.digest == embedder.origin().digest,
                "{scorer} was fitted to the embeddings of {}, and {model} is another model; give {scorer} as MODEL",
                origin.pinned()
            );
            embedder = embedder.viewing_like(origin)?;
        }
        ensure!(
            saved.dimensions == dimensions,
            "{scorer} takes {} dimensions, but {model} gives {dimensions}; give the model that it was fitted for",
            saved.dimensions
        );
        let embedder = self.running.apply(embedder);
        let now = embedder.origin();
        if saved.origin.as_ref().is_some_and(|then| (&then.crop, then.mirror) != (&now.crop, now.mirror)) {
            context
                .progress
                .warn(&format!("{scorer} was fitted with another crop or mirroring, so its answer may be off"));
        }
        Ok((embedder, saved))
    }
}
