//! The same work done by us and by other software, in turns.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::ValueEnum;
use mv_eval::median;
use mv_report::{Speed, text};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::record::Record;
use crate::binary::Binary;
use crate::console;
use crate::project::{Project, output_of};

const BACKBONES: [&str; 3] = ["hf:timm/resnet18.a1_in1k", "hf:timm/resnet50.a1_in1k", "hf:facebook/dinov2-small"];

#[derive(Clone, Copy, ValueEnum)]
pub enum Peer {
    Pytorch,
    /// Pretrained models, in timm and in transformers
    Timm,
    Speechbrain,
    Pylmnn,
}

/// One figure of one round: ours and the peer's.
struct Figure {
    work: String,
    unit: Unit,
    values: [f64; 2],
}

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    ImagesPerSecond,
    Seconds,
    Mebibytes,
}

#[derive(Deserialize)]
struct Fit {
    seconds: f64,
}

/// A peer that is ready to run.
struct Race<'a> {
    project: &'a Project,
    binary: &'a Binary,
    python: PathBuf,
    scratch: &'a Path,
}

pub fn run(project: &Project, chosen: &[Peer], binary: Option<&Path>, rounds: u32) -> Result<()> {
    let chosen = if chosen.is_empty() { Peer::value_variants() } else { chosen };
    let pythons = chosen.iter().map(|peer| peer.install(project)).collect::<Result<Vec<_>>>()?;
    let binary = binary.map_or_else(|| Binary::build(project, None), Binary::existing)?;
    let scratch = tempfile::tempdir().context("cannot create a temporary folder")?;
    let mut rows = Vec::new();
    for (peer, python) in chosen.iter().zip(pythons) {
        let race = Race { project, binary: &binary, python, scratch: scratch.path() };
        let round = |_| match peer {
            Peer::Pytorch => {
                Ok([race.network("nin", 200)?, race.network("scratch", 50)?].into_iter().flatten().collect())
            }
            Peer::Timm => BACKBONES
                .iter()
                .map(|model| race.backbone(model))
                .collect::<Result<Vec<_>>>()
                .map(|all| all.into_iter().flatten().collect()),
            Peer::Speechbrain => race.fit("joint-bayesian", "Joint Bayesian, 200,000 x 256"),
            Peer::Pylmnn => race.fit("lmnn", "LMNN, 10,000 x 50"),
        };
        let rounds: Vec<Vec<Figure>> = (0..rounds).map(round).collect::<Result<_>>()?;
        for (index, Figure { work, unit, .. }) in rounds[0].iter().enumerate() {
            let side = |side: usize| median(&Vec::from_iter(rounds.iter().map(|round| round[index].values[side])));
            let (ours, theirs) = side(0).zip(side(1)).context("no round was run")?;
            let (name, advantage) = match unit {
                Unit::ImagesPerSecond => ("images/s", ours / theirs),
                Unit::Seconds => ("seconds", theirs / ours),
                Unit::Mebibytes => ("MiB", theirs / ours),
            };
            let figures = [format!("{ours:.1}"), format!("{theirs:.1}"), format!("{advantage:.2}")];
            rows.push([format!("{work}, {name}"), peer.name()].into_iter().chain(figures).collect());
        }
    }
    console::result(text::table(&["Work", "Peer", "Ours", "Theirs", "Advantage"], rows))?;
    console::result(format!("Medians of {rounds} rounds on {}.", Record::of_commit(project, None)?.machine()))
}

impl Peer {
    fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
    }

    /// The interpreter of an environment that has this peer. Only those on PyTorch share one, since the others' needs
    /// conflict.
    fn install(self, project: &Project) -> Result<PathBuf> {
        let installs: &[&[&str]] = match self {
            Self::Pytorch => &[&["torch==2.16.0", "numpy"]],
            Self::Timm => &[&["torch==2.16.0", "torchvision", "timm==1.0.32", "transformers==5.27.1"]],
            // Its PLDA needs only these of its many dependencies.
            Self::Speechbrain => &[&["numpy", "scipy"], &["--no-deps", "speechbrain==1.1.2"]],
            Self::Pylmnn => &[&["numpy<2", "scipy<1.11", "scikit-learn<1.6", "six"], &["--no-deps", "pylmnn==1.6.4"]],
        };
        let folder = project
            .target_folder()
            .join("peers")
            .join(if matches!(self, Self::Timm) { Self::Pytorch } else { self }.name());
        let python = folder.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
        console::note(format!("Setting up {} in {}", self.name(), folder.display()));
        if !python.exists() {
            output_of(Command::new("python3").args(["-m", "venv"]).arg(&folder))
                .context("the peers need Python 3.11")?;
        }
        for packages in installs {
            output_of(Command::new(&python).args(["-m", "pip", "install", "--quiet", "--no-compile"]).args(*packages))?;
        }
        Ok(python)
    }
}

/// The figures that both sides have.
fn speeds(ours: Speed, theirs: Speed, work: &str) -> Vec<Figure> {
    let figures = [
        ("training", Unit::ImagesPerSecond, ours.train_images_per_second.zip(theirs.train_images_per_second)),
        ("embedding", Unit::ImagesPerSecond, Some((ours.embed_images_per_second, theirs.embed_images_per_second))),
        ("peak", Unit::Mebibytes, ours.peak_mib.zip(theirs.peak_mib)),
    ];
    let figure = |(what, unit, values): (_, _, Option<(f64, f64)>)| {
        Some(Figure { work: format!("{work}: {what}"), unit, values: values?.into() })
    };
    figures.into_iter().filter_map(figure).collect()
}

impl Race<'_> {
    fn network(&self, model: &str, batch: usize) -> Result<Vec<Figure>> {
        let flags =
            ["--model", model, "--batch", &batch.to_string(), "--heads", "5", "--steps", "3"].map(OsString::from);
        let ours = self.binary.run(&[&["bench".into()], &flags[..]].concat(), None)?;
        Ok(speeds(ours, self.script("networks.py", &flags)?, &format!("{model}, batch {batch}")))
    }

    fn backbone(&self, model: &str) -> Result<Vec<Figure>> {
        let with = |start: [&str; 2]| {
            Vec::from_iter(start.iter().chain(&["--batch", "32", "--steps", "3"]).map(OsString::from))
        };
        let ours = self.binary.run(&[vec!["bench".into()], with(["--model", model])].concat(), None)?;
        Ok(speeds(ours, self.script("backbones.py", &with(["speed", model]))?, &format!("{model}, batch 32")))
    }

    /// Our whole process against the peer's fit alone, on data that its script generates.
    fn fit(&self, kind: &str, work: &str) -> Result<Vec<Figure>> {
        let data = self.scratch.join(format!("{kind}.npz")).into_os_string();
        let theirs: Fit = self.script("scorers.py", &[kind.into(), data.clone()])?;
        let start = Instant::now();
        self.binary.run::<Fit>(&["fit".into(), kind.into(), data], Some(&self.scratch.join("scorer.safetensors")))?;
        Ok(vec![Figure {
            work: work.into(),
            unit: Unit::Seconds,
            values: [start.elapsed().as_secs_f64(), theirs.seconds],
        }])
    }

    fn script<T: DeserializeOwned>(&self, name: &str, arguments: &[OsString]) -> Result<T> {
        console::note(format!("Running {name}"));
        let output =
            output_of(Command::new(&self.python).arg(self.project.path("xtask/peers").join(name)).args(arguments))?;
        serde_json::from_str(output.lines().last().unwrap_or_default())
            .with_context(|| format!("{name} printed no JSON"))
    }
}
