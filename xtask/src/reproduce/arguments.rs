//! The flags of `cargo xtask reproduce`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::source::Source;
use crate::binary::{Device, Precision};
use crate::dataset::CopiesArgument;
use crate::project::Project;
use crate::usage::{UsageError, name_of};

#[derive(Clone, clap::Args)]
pub struct Arguments {
    /// A recipe in xtask/recipes: cifar100, omniglot, lfw, grocery, lmnn or lmnn-small. Without one, the demo and
    /// lmnn-small
    pub experiment: Option<String>,
    /// One of the recipe's profiles: `cpu` trains a small network, `best` is our best recipe, and `paper` trains the
    /// published network. cifar100 also has `single` and `paper-sgd`
    #[arg(long, default_value = "cpu", requires = "experiment")]
    pub profile: String,
    /// For lfw, the faces to train on: a folder for each person, or InsightFace's .rec; repeat it to join several
    /// folders. For grocery, the photos [default: a `fiw`, `casia-webface` or `grocery` folder among the data]
    #[arg(long, value_name = "PATH", requires = "experiment")]
    pub source: Vec<PathBuf>,
    /// For lfw, YuNet as an .onnx file [default: OpenCV's, which is downloaded]
    #[arg(long, value_name = "FILE", requires = "experiment")]
    pub detector: Option<PathBuf>,
    #[command(flatten)]
    pub copies: CopiesArgument,
    /// Folder for the results [default: results/EXPERIMENT-PROFILE, results/lmnn or results/demo]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Where to train. A GPU needs its toolkit, since the binary is built with that feature [default: cpu]
    #[arg(long, value_enum, requires = "experiment")]
    pub device: Option<Device>,
    /// How much training may round. `bf16` is faster for NIN, and needs AVX-512 BF16 or CUDA [default: tf32, which is
    /// f32 on a CPU]
    #[arg(long, value_enum, requires = "experiment")]
    pub precision: Option<Precision>,
    /// Make only this one of the profile's calls, by its folder, such as `claims`
    #[arg(long, value_name = "NAME", requires = "experiment")]
    pub only: Option<String>,
    /// Add each call's figures to docs/records as soon as it ends, and skip the calls that are recorded there
    #[arg(long, requires = "experiment", conflicts_with = "shard")]
    pub record: bool,
    /// Only train the share of the runs that falls to machine I of N
    #[arg(long, value_name = "I/N", requires = "experiment")]
    pub shard: Option<String>,
    /// Take finished runs from another machine's results folder; may be repeated
    #[arg(long, value_name = "DIR", requires = "experiment")]
    pub merge: Vec<PathBuf>,
    /// Use this `multiverse` binary instead of building one
    #[arg(long, value_name = "PATH")]
    pub binary: Option<PathBuf>,
}

impl Arguments {
    /// The folder that `--out` names, or else the one of this name in `results`.
    pub fn results_folder(&self, project: &Project, name: &str) -> PathBuf {
        self.out.clone().unwrap_or_else(|| project.path("results").join(name))
    }

    /// The one of an experiment's `profiles` that `--profile` names.
    pub fn chosen_profile<'a, P>(
        &self,
        experiment: &str,
        profiles: &'a BTreeMap<String, P>,
    ) -> Result<&'a P, UsageError> {
        profiles.get(&self.profile).ok_or_else(|| {
            let problem = format!("{experiment} has no profile called `{}`", self.profile);
            UsageError::unknown_choice(problem, profiles.keys())
        })
    }

    /// What the chosen profile of this experiment is called in the names of folders and files.
    pub fn name_with_profile(&self, experiment: &str) -> String {
        format!("{experiment}-{}", self.profile)
    }

    /// A recipe's title, followed by the chosen profile.
    pub fn title_with_profile(&self, title: &str) -> String {
        format!("{title}, {} profile", self.profile)
    }

    /// Whether the call that writes to this folder is to be made, which all are unless `--only` names one.
    pub fn includes_call(&self, folder: &str) -> bool {
        self.only.as_ref().is_none_or(|only| only == folder)
    }

    /// The training data that `--source` names, or else those in the data folder.
    pub fn locate_sources(&self, project: &Project, source: &Source) -> anyhow::Result<Vec<PathBuf>> {
        source.locate(&self.source, &self.copies.root(project))
    }

    /// The flags that tell the binary where to train, and in which precision.
    pub fn device_flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        if let Some(device) = self.device {
            flags.extend(["--device".into(), name_of(device)]);
        }
        if let Some(precision) = self.precision {
            flags.extend(["--precision".into(), name_of(precision)]);
        }
        flags
    }

    /// Whether the runs are to be shared with other machines.
    pub fn shares_runs(&self) -> bool {
        self.shard.is_some() || !self.merge.is_empty()
    }

    /// Refuses the flags that only an experiment that trains networks can use.
    pub fn refuse_training_flags(&self, experiment: &str) -> Result<(), UsageError> {
        if self.profile != "cpu" || self.device.is_some_and(|device| device != Device::Cpu) {
            return Err(UsageError(format!("{experiment} runs on the CPU; leave out --profile and --device")));
        }
        if self.precision.is_some() || self.only.is_some() || self.shares_runs() {
            let flags = "--precision, --only, --shard and --merge";
            return Err(UsageError(format!("{experiment} trains no networks; leave out {flags}")));
        }
        self.refuse_source(experiment)
    }

    /// Refuses the flags that are about the user's own training data.
    pub fn refuse_source(&self, experiment: &str) -> Result<(), UsageError> {
        match (self.source.first(), &self.detector) {
            (Some(_), _) => Err(UsageError(format!("{experiment} has its own training data; leave out --source"))),
            (_, Some(_)) => Err(UsageError(format!("{experiment} has no faces; leave out --detector"))),
            _ => Ok(()),
        }
    }
}
