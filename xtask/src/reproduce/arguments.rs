//! The flags of `cargo xtask reproduce`.

use std::path::PathBuf;

use crate::binary::Device;
use crate::dataset::CopiesArgument;
use crate::usage::UsageError;

#[derive(clap::Args)]
pub struct Arguments {
    /// A recipe in xtask/recipes: cifar100, omniglot, lfw, grocery, lmnn or lmnn-small. Without one, the demo and lmnn-small
    pub experiment: Option<String>,
    /// `cpu` trains a small network; `best` is our best recipe; `paper` uses the published network and settings
    #[arg(long, default_value = "cpu", requires = "experiment")]
    pub profile: String,
    /// For lfw, the faces to train on: a folder for each person, or InsightFace's .rec. For grocery, the photos [default: a `fiw`, `casia-webface` or `grocery` folder among the data]
    #[arg(long, value_name = "PATH", requires = "experiment")]
    pub source: Option<PathBuf>,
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
    /// Make only this one of the profile's calls, by its folder, such as `claims`
    #[arg(long, value_name = "NAME", requires = "experiment")]
    pub only: Option<String>,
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
    pub fn refuse_source(&self, experiment: &str) -> Result<(), UsageError> {
        match (&self.source, &self.detector) {
            (Some(_), _) => Err(UsageError(format!("{experiment} has its own training data; leave out --source"))),
            (_, Some(_)) => Err(UsageError(format!("{experiment} has no faces; leave out --detector"))),
            _ => Ok(()),
        }
    }
}
