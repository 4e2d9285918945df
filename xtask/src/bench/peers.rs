//! The same work done by us and by other software, in turns.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::ValueEnum;
use mv_eval::median;
use mv_report::text;

use super::race::{Figure, Race, Unit};
use super::record::Record;
use crate::binary::Binary;
use crate::console;
use crate::project::{Project, output_of};

const TIMM: &[&str] = &["torch==2.16.0", "torchvision", "timm==1.0.32", "transformers==5.27.1"];

#[derive(Clone, Copy, ValueEnum)]
pub enum Peer {
    Pytorch,
    /// Pretrained models, in timm and in transformers
    Timm,
    Onnxruntime,
    /// Exact search, in FAISS and in NumPy
    Faiss,
    Speechbrain,
    Pylmnn,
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
            Peer::Pytorch => race.networks(),
            Peer::Timm => race.backbones(),
            Peer::Onnxruntime => race.onnx_backbones(),
            Peer::Faiss => race.search(),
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
            Self::Timm => &[TIMM],
            Self::Onnxruntime => &[TIMM, &["onnx", "onnxruntime==1.32.0"]],
            Self::Faiss => &[&["numpy", "faiss-cpu==1.16.1"]],
            // Its PLDA needs only these of its many dependencies.
            Self::Speechbrain => &[&["numpy", "scipy"], &["--no-deps", "speechbrain==1.1.2"]],
            Self::Pylmnn => &[&["numpy<2", "scipy<1.11", "scikit-learn<1.6", "six"], &["--no-deps", "pylmnn==1.6.4"]],
        };
        let folder = project
            .target_folder()
            .join("peers")
            .join(if matches!(self, Self::Timm | Self::Onnxruntime) { Self::Pytorch } else { self }.name());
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
