use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use clap::builder::RangedU64ValueParser;
use mv_data::{holds_images, read_pairs};
use mv_train::Samples;
use rand::seq::SliceRandom;

use crate::args::{Context, TrainingArgs, select_classes, usage};
use crate::columns::Columns;
use crate::input::{InputArgs, Source};
use crate::pairs::pair_set;
use crate::transfer::{DEFAULT_PAIRS, Data, Shard, Transfer, draw_pairs};

const MAX_PAIRS: u64 = 50_000_000;

/// Train on source classes, then verify pairs from classes never seen
///
/// A run that the output folder already holds, with the same data and settings, is not repeated.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("unseen").required(true))]
#[command(after_help = "Examples:
  multiverse transfer images_background.zip --target images_evaluation.zip --out omniglot
  multiverse transfer cifar-100-binary --target-classes 90-99 --flip --out cifar")]
pub struct TransferCommand {
    /// The source: a folder or zip with a folder of images for each class, CIFAR-100, or a file of labelled vectors
    data: PathBuf,
    /// Samples of the unseen classes
    #[arg(long, value_name = "DATA", group = "unseen")]
    target: Option<PathBuf>,
    /// The target's labels, if they are in a file of their own
    #[arg(long, value_name = "FILE", requires = "target")]
    target_labels: Option<PathBuf>,
    /// Classes of DATA to keep unseen: names, or positions from 0 in the sorted list, such as 90-99
    #[arg(long, value_name = "LIST", group = "unseen")]
    target_classes: Option<String>,
    /// Train on these classes only, say to choose settings without touching the real target [default: all others]
    #[arg(long, value_name = "LIST")]
    source_classes: Option<String>,
    /// A run for each of these numbers of heads
    #[arg(long, value_name = "M,M", value_delimiter = ',', default_value = "1,5")]
    heads: Vec<usize>,
    /// Repeat every run with this many consecutive seeds
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=100))]
    seeds: u64,
    /// Add two runs for the most heads: one head with their gradient, and those heads with no penalty
    #[arg(long)]
    control: bool,
    /// Only train the share of the runs that falls to machine I of N, for --merge to gather
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Copy finished runs from this other output folder instead of training them; may be repeated
    #[arg(long, value_name = "DIR")]
    merge: Vec<PathBuf>,
    /// Pairs of each kind, same and different; fewer if the target has fewer
    #[arg(long, value_name = "N", default_value_t = DEFAULT_PAIRS, value_parser = RangedU64ValueParser::<usize>::new().range(10..=MAX_PAIRS))]
    pair_count: usize,
    /// Verify these pairs of target samples, such as LFW's pairs.txt, and draw none
    #[arg(long, value_name = "FILE", conflicts_with = "pair_count")]
    pairs: Option<PathBuf>,
    /// Leave out the pairs that name a sample which the target lacks
    #[arg(long, requires = "pairs")]
    skip_missing: bool,
    /// Keep this share of the source's classes out of training and fit Joint Bayesian on them; for small classes
    /// [default: fit it on the validation samples]
    #[arg(long, value_name = "SHARE")]
    hold_out_classes: Option<f64>,
    /// Also judge this many one-head networks together, with consecutive seeds
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(2..=20))]
    ensemble: Option<usize>,
    /// Also judge the input itself: vectors, or pixels at up to 25 a side. A pretrained model is always judged alone too
    #[arg(long, visible_alias = "raw-baseline")]
    pixel_baseline: bool,
    /// Accepted as in `train`; `transfer` always goes on from an unfinished run's checkpoint
    #[arg(long = "resume")]
    _resume: bool,
    /// The folder for results, models and plots
    #[arg(long, value_name = "DIR", default_value = "multiverse-transfer")]
    out: PathBuf,
    #[command(flatten)]
    training: TrainingArgs,
    #[command(flatten)]
    input: InputArgs,
}

impl TransferCommand {
    pub fn run(self, context: &Context) -> Result<()> {
        let checked = self
            .heads
            .iter()
            .map(|&heads| self.training.settings(&self.data, heads, context.seed))
            .collect::<Result<Vec<_>>>()?;
        let mut settings = checked.into_iter().next().ok_or_else(|| usage("--heads needs at least one number"))?;
        if let Some(at) = (1..self.heads.len()).find(|&at| self.heads[..at].contains(&self.heads[at])) {
            return Err(usage(format!("--heads has {} twice; to repeat a run, use --seeds", self.heads[at])));
        }
        if self.control && self.heads.iter().all(|&heads| heads == 1) {
            return Err(usage("--control needs a run with several heads; add one to --heads"));
        }
        if let Some(folder) = self.merge.iter().find(|folder| !folder.is_dir()) {
            anyhow::bail!("{} is no folder; give --merge the --out of another transfer", folder.display());
        }
        let device = self.training.network.device;
        device.open()?;

        let (source, target) = self.open(context)?;
        let backbone = self.training.open_backbone(context)?;
        let spec = self.training.adapt(&mut settings, &source, backbone.as_ref());
        let load = |source: Source, path: &Path| -> Result<Data> {
            let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
            Ok(Data { name, samples: self.input.load(source, &spec, context)? })
        };
        let (source, held_out) = self.hold_out(source)?;
        let target_path = self.target.as_ref().unwrap_or(&self.data);
        let listed = self.pairs.as_deref().map(read_pairs).transpose()?;
        let loaded = (
            load(source, &self.data),
            held_out.map(|part| load(part, &self.data)).transpose(),
            load(target, target_path),
        );
        let (mut source, mut held_out, mut target) = match loaded {
            (Ok(source), Ok(held_out), Ok(target)) => (source, held_out.map(|data| data.samples), target),
            // One run should list every image that needs mending.
            (source, held_out, target) => {
                let errors = [source.err(), held_out.err(), target.err()].into_iter().flatten();
                anyhow::bail!(errors.map(|error| error.to_string()).collect::<Vec<_>>().join("\n"))
            }
        };
        let pairs = match &listed {
            Some(listed) => pair_set(listed, target.samples.ids(), self.skip_missing, context)?,
            None => draw_pairs(target.samples.labels(), self.pair_count)
                .with_context(|| format!("cannot verify on the target, {}", target_path.display()))?,
        };
        let pictures = target.samples.images().cloned();
        if let Some(backbone) = &backbone {
            Transfer::prepare(&self.out)?;
            for samples in [&mut source.samples, &mut target.samples].into_iter().chain(&mut held_out) {
                *samples = backbone.embed_samples(samples, &context.progress)?;
            }
        }
        Transfer {
            pictures,
            source,
            held_out,
            target,
            pairs,
            settings,
            heads: &self.heads,
            seeds: self.seeds,
            has_controls: self.control,
            shard: self.shard,
            merge: &self.merge,
            ensemble: self.ensemble,
            pixel_baseline: self.pixel_baseline || backbone.is_some(),
            device,
            out: &self.out,
        }
        .run(context)
    }

    /// The source and the target.
    fn open(&self, context: &Context) -> Result<(Source, Source)> {
        let data = self.input.open(&self.data, context)?;
        let names = data.labels().class_names();
        let in_target = select_classes("--target-classes", self.target_classes.as_deref().unwrap_or_default(), names)?;
        let in_source = match &self.source_classes {
            Some(list) => select_classes("--source-classes", list, names)?,
            None => in_target.iter().map(|&is_target| !is_target).collect(),
        };
        if let Some(class) = (0..names.len()).find(|&class| in_source[class] && in_target[class]) {
            return Err(usage(format!("the class {} is in both --source-classes and --target-classes", names[class])));
        }
        if self.target.is_none() && !in_target.contains(&true) {
            return Err(usage("--target-classes names no class"));
        }
        if !in_source.contains(&true) {
            return Err(usage("no class is left to train on; leave at least two out of --target-classes"));
        }
        let target = match &self.target {
            Some(path) => self.open_target(path, &data, context)?,
            None => data.only(|class| in_target[class]),
        };
        Ok((data.only(|class| in_source[class]), target))
    }

    /// A target of the source's kind, and if that is vectors, with its features.
    fn open_target(&self, path: &Path, source: &Source, context: &Context) -> Result<Source> {
        let Source::Vectors(samples) = source else {
            if self.target_labels.is_some() {
                return Err(usage("--target-labels applies to vectors; the classes of images are their folders"));
            }
            return self.input.open_images(path).map(Source::Images);
        };
        let (data, target) = (self.data.display(), path.display());
        anyhow::ensure!(!holds_images(path), "{data} holds vectors, but {target} is no table or file of arrays");
        let dimensions = samples.vectors().map_or(0, |rows| rows.dimensions());
        let table = self.input.for_vectors(path)?.with_labels_file(self.target_labels.clone());
        let vectors = table.read_with_any_labels(path, context)?;
        anyhow::ensure!(
            vectors.embeddings.labels().is_some(),
            "{target} has no labels; give them with --target-labels FILE, or name their column with --label-column"
        );
        let rows = Columns::new(&self.data, dimensions, samples.feature_names()).align(vectors, path)?;
        Ok(Source::Vectors(Samples::from_vectors(rows, None)?))
    }

    /// The classes to train on, and any that are held out. The choice is the same for every seed.
    fn hold_out(&self, source: Source) -> Result<(Source, Option<Source>)> {
        let Some(share) = self.hold_out_classes else { return Ok((source, None)) };
        let classes = source.labels().class_count();
        let count = (share * classes as f64).round() as usize;
        if count < 2 || count.saturating_add(2) > classes {
            return Err(usage(format!(
                "--hold-out-classes {share} must leave at least two of the {classes} classes on each side"
            )));
        }
        let mut is_held: Vec<bool> = (0..classes).map(|class| class < count).collect();
        is_held.shuffle(&mut mv_core::stream(0, "held-out classes", 0));
        Ok((source.only(|class| !is_held[class]), Some(source.only(|class| is_held[class]))))
    }
}
