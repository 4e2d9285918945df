use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use mv_core::Pipeline;
use mv_data::holds_images;
use mv_eval::CalibrationSettings;
use mv_linalg::Embeddings;
use serde_json::json;

use crate::args::{Context, ModelArgs, false_accept_rate, usage};
use crate::compare::Ranking;
use crate::input::InputArgs;
use crate::output;

const DEFAULT_MODEL: &str = "hf:facebook/dinov2-small";

/// Rank the scorers on classes held out from fitting, and save the winner
///
/// It tries cosine, Joint Bayesian, LMNN in four geometries and an adapter. Cosine wins unless another is clearly better.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  multiverse compare photos --out verifier.safetensors
  multiverse compare speakers.npz --far 0.01 --out scorer.safetensors")]
pub struct Compare {
    /// A folder or zip with a folder of images for each class, CIFAR-100, or a file of labelled vectors
    data: PathBuf,
    /// The scorer file to write. It remembers the model, so `same` needs nothing else
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// What embeds the images: hf:OWNER/NAME, a pretrained model's folder, or a file from `train` [default:
    /// hf:facebook/dinov2-small]
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
    /// Put the saved threshold at this false-accept rate [default: where the probability is a half]
    #[arg(long, value_name = "F", value_parser = false_accept_rate)]
    far: Option<f64>,
    #[command(flatten)]
    running: ModelArgs,
    #[command(flatten)]
    input: InputArgs,
}

struct Data {
    rows: Embeddings,
    feature_names: Option<Vec<String>>,
    origin: Option<Pipeline>,
}

impl Compare {
    pub fn run(self, context: &Context) -> Result<()> {
        let inputs = Vec::from_iter([self.data.as_path()].into_iter().chain(self.model.as_deref()));
        self.input.refuse_to_overwrite(&self.out, &inputs)?;
        output::refuse_data_name(&self.out)?;
        let Data { rows, feature_names, origin } = self.read(context)?;
        let data = self.data.display().to_string();
        let mut ranking = Ranking::of(&rows, context).context(data.clone())?;
        let mut settings = CalibrationSettings::default();
        (settings.false_accept_rate, settings.seed) = (self.far, context.seed);
        let mut saved = ranking.fit_winner(&rows, &settings, &context.progress).context(data)?;
        (saved.feature_names, saved.origin) = (feature_names, origin);
        saved.save(&self.out)?;
        let result = json!({
            "ranking": ranking.entries,
            "winner": ranking.winner.name(),
            "threshold": saved.calibration.map(|calibration| calibration.threshold()),
            "model": saved.origin.as_ref().map(Pipeline::pinned),
            "classes": ranking.classes,
            "pairs": ranking.pairs,
        });
        context.format.print(&result, || format!("{}\nIt is saved as {}", ranking.describe(), self.out.display()))
    }

    /// Whatever can be refused is refused before the images are embedded.
    fn read(&self, context: &Context) -> Result<Data> {
        if !holds_images(&self.data) {
            if self.model.is_some() {
                return Err(usage(format!("--model embeds images, but {} holds vectors", self.data.display())));
            }
            self.running.refuse_for_vectors(&self.data)?;
            let vectors = self.input.for_vectors(&self.data)?.read(&self.data, context)?;
            output::prepare_file(&self.out)?;
            return Ok(Data { rows: vectors.embeddings, feature_names: vectors.feature_names, origin: None });
        }
        if self.model.is_none() && self.running.has_backbone() {
            return Err(usage("--backbone is for a model that has moved; to choose the model, use --model"));
        }
        let images = self.input.open_images(&self.data)?;
        Ranking::pairs(images.labels(), context.seed).with_context(|| self.data.display().to_string())?;
        output::prepare_file(&self.out)?;
        let (opener, model) =
            (self.running.opener(context)?, self.model.as_deref().unwrap_or(Path::new(DEFAULT_MODEL)));
        let embedder = self.running.apply(opener.embedder(opener.open(model)?, model)?);
        embedder.refuse_to_overwrite(&self.out)?;
        let classes = images.labels().class_names();
        let seen = embedder
            .model()
            .map_or(0, |model| model.class_names().iter().filter(|name| classes.contains(name)).count());
        if seen > 0 {
            context.progress.warn(&format!(
                "{seen} of the {} class names are also ones that {} was trained on; what was seen in training overstates \
                 the accuracy, and misplaces the threshold, for unseen classes",
                classes.len(),
                model.display()
            ));
        }
        let images = self.input.load_images(&images, &embedder.image_spec(), context)?;
        let rows = embedder.embed(&images, &context.progress)?;
        Ok(Data { rows, feature_names: None, origin: Some(embedder.origin().clone()) })
    }
}
