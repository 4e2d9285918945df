//! The same work done by us and by other software, in turns.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::record::{Record, median};
use crate::binary::Binary;
use crate::project::{Project, output_of};
use crate::{console, markdown};

#[derive(Clone, Copy, ValueEnum)]
pub enum Peer {
    Pytorch,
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
struct NetworkSpeed {
    train_images_per_second: f64,
    embed_images_per_second: f64,
    peak_mib: Option<f64>,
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
            Peer::Speechbrain => race.fit("joint-bayesian", "Joint Bayesian, 200,000 x 256"),
            Peer::Pylmnn => race.fit("lmnn", "LMNN, 10,000 x 50"),
        };
        let rounds: Vec<Vec<Figure>> = (0..rounds).map(round).collect::<Result<_>>()?;
        for (index, Figure { work, unit, .. }) in rounds[0].iter().enumerate() {
            let side = |side: usize| median(&Vec::from_iter(rounds.iter().map(|round| round[index].values[side])));
            let (ours, theirs) = (side(0), side(1));
            let (name, advantage) = match unit {
                Unit::ImagesPerSecond => ("images/s", ours / theirs),
                Unit::Seconds => ("seconds", theirs / ours),
                Unit::Mebibytes => ("MiB", theirs / ours),
            };
            let figures = [format!("{ours:.1}"), format!("{theirs:.1}"), format!("{advantage:.2}")];
            rows.push([format!("{work}, {name}"), peer.name()].into_iter().chain(figures).collect());
        }
    }
    console::result(markdown::headed_table(&["Work", "Peer", "Ours", "Theirs", "Advantage"], rows))?;
    console::result(format!("Medians of {rounds} rounds on {}.", Record::of_commit(project, None)?.machine()))
}

impl Peer {
    fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
    }

    /// The interpreter of an environment that has this peer. Each has its own, since their needs conflict.
    fn install(self, project: &Project) -> Result<PathBuf> {
        let installs: &[&[&str]] = match self {
            Self::Pytorch => &[&["torch==2.16.0", "numpy"]],
            // Its PLDA needs only these of its many dependencies.
            Self::Speechbrain => &[&["numpy", "scipy"], &["--no-deps", "speechbrain==1.1.2"]],
            Self::Pylmnn => &[&["numpy<2", "scipy<1.11", "scikit-learn<1.6", "six"], &["--no-deps", "pylmnn==1.6.4"]],
        };
        let folder = project.target_folder().join("peers").join(self.name());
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

impl Race<'_> {
    fn network(&self, model: &str, batch: usize) -> Result<Vec<Figure>> {
        let flags =
            ["--model", model, "--batch", &batch.to_string(), "--heads", "5", "--steps", "3"].map(OsString::from);
        let ours: NetworkSpeed = self.binary.run(&[&["bench".into()], &flags[..]].concat(), None)?;
        let theirs: NetworkSpeed = self.script("networks.py", &flags)?;
        let figure =
            |what: &str, unit, values| Figure { work: format!("{model}, batch {batch}: {what}"), unit, values };
        let mut figures = vec![
            figure("training", Unit::ImagesPerSecond, [&ours, &theirs].map(|side| side.train_images_per_second)),
            figure("embedding", Unit::ImagesPerSecond, [&ours, &theirs].map(|side| side.embed_images_per_second)),
        ];
        figures.extend(ours.peak_mib.zip(theirs.peak_mib).map(|peaks| figure("peak", Unit::Mebibytes, peaks.into())));
        Ok(figures)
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
