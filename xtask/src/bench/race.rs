//! One round of each piece of work, by us and by a peer.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};
use mv_kernels::Cpu;
use mv_report::Speed;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::binary::Binary;
use crate::console;
use crate::project::{Project, output_of};

const RESNET: &str = "hf:timm/resnet18.a1_in1k";
const BACKBONES: [&str; 2] = [RESNET, "hf:facebook/dinov2-small"];

/// One figure of one round: ours and the peer's.
pub struct Figure {
    pub work: String,
    pub unit: Unit,
    pub values: [f64; 2],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    ImagesPerSecond,
    Seconds,
    Mebibytes,
}

/// A peer that is ready to run.
pub struct Race<'a> {
    pub project: &'a Project,
    pub binary: &'a Binary,
    pub python: PathBuf,
    pub scratch: &'a Path,
}

#[derive(Deserialize)]
struct Timed {
    seconds: f64,
}

#[derive(Deserialize)]
struct Searched {
    product: f64,
    numpy: f64,
    faiss: f64,
}

fn words(line: &str) -> Vec<OsString> {
    line.split(' ').map(OsString::from).collect()
}

/// The default, and bfloat16 if this processor has it. Each comes with what to add to the name of the work.
fn precisions() -> impl Iterator<Item = (&'static str, &'static str)> {
    [("", "")].into_iter().chain(Cpu::detect().has_bf16().then_some((" --precision bf16", " in bfloat16")))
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
    pub fn networks(&self) -> Result<Vec<Figure>> {
        let mut figures = Vec::new();
        for (model, batch) in [("nin", 200), ("scratch", 50)] {
            for (precision, name) in precisions() {
                let flags = format!("--model {model} --batch {batch} --heads 5 --steps 3{precision}");
                let ours = self.binary.run(&words(&format!("bench {flags}")), None)?;
                figures.extend(speeds(
                    ours,
                    self.script("networks.py", &words(&flags))?,
                    &format!("{model}{name}, batch {batch}"),
                ));
            }
        }
        Ok(figures)
    }

    /// In timm or transformers, on tensors and from files.
    pub fn backbones(&self) -> Result<Vec<Figure>> {
        let mut figures = Vec::new();
        for (model, precision) in BACKBONES.into_iter().flat_map(|model| precisions().map(move |it| (model, it))) {
            figures.extend(self.backbone("speed", model, precision)?);
        }
        for (count, size) in [(512, "500x376"), (96, "4032x3024")] {
            let folder = self.scratch.join(size).into_os_string();
            let theirs = [words(&format!("{RESNET} --count {count} --size {size}")), vec![folder.clone()]].concat();
            let Timed { seconds } = self.script("photos.py", &theirs)?;
            let ours = self.time(&["embed".into(), RESNET.into(), folder], Some("photos.npz"))?;
            let values = [ours, seconds].map(|seconds| f64::from(count) / seconds);
            figures.push(Figure {
                work: format!("{RESNET}, JPEG files of {size}"),
                unit: Unit::ImagesPerSecond,
                values,
            });
        }
        Ok(figures)
    }

    pub fn onnx_backbones(&self) -> Result<Vec<Figure>> {
        let all = BACKBONES.iter().map(|model| self.backbone("onnx", model, ("", "")));
        Ok(all.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn backbone(&self, job: &str, model: &str, (precision, name): (&str, &str)) -> Result<Vec<Figure>> {
        let flags = format!("{model} --batch 32 --steps 3{precision}");
        let ours = self.binary.run(&words(&format!("bench --model {flags}")), None)?;
        Ok(speeds(
            ours,
            self.script("backbones.py", &words(&format!("{job} {flags}")))?,
            &format!("{model}{name}, batch 32"),
        ))
    }

    /// Our whole process against three ways in Python.
    pub fn search(&self) -> Result<Vec<Figure>> {
        let files = ["gallery.npz", "queries.npz"].map(|name| self.scratch.join(name).into_os_string());
        let Searched { product, numpy, faiss } = self.script("search.py", &files)?;
        let ours = self.time(&[&words("search -k 10 cosine"), &files[..]].concat(), None)?;
        let figure = |(way, theirs)| Figure {
            work: format!("4,000 queries in 200,000 x 384, against {way}"),
            unit: Unit::Seconds,
            values: [ours, theirs],
        };
        Ok([("NumPy", numpy), ("NumPy without the top ten", product), ("FAISS", faiss)].map(figure).into())
    }

    /// Our whole process against the peer's fit alone, on data that its script generates.
    pub fn fit(&self, kind: &str, work: &str) -> Result<Vec<Figure>> {
        let data = self.scratch.join(format!("{kind}.npz")).into_os_string();
        let Timed { seconds } = self.script("scorers.py", &[kind.into(), data.clone()])?;
        let ours = self.time(&["fit".into(), kind.into(), data], Some("scorer.safetensors"))?;
        Ok(vec![Figure { work: work.into(), unit: Unit::Seconds, values: [ours, seconds] }])
    }

    /// The seconds of a whole process of ours.
    fn time(&self, arguments: &[OsString], out: Option<&str>) -> Result<f64> {
        let start = Instant::now();
        self.binary.run::<IgnoredAny>(arguments, out.map(|name| self.scratch.join(name)).as_deref())?;
        Ok(start.elapsed().as_secs_f64())
    }

    fn script<T: DeserializeOwned>(&self, name: &str, arguments: &[OsString]) -> Result<T> {
        console::note(format!("Running {name}"));
        let output =
            output_of(Command::new(&self.python).arg(self.project.path("xtask/peers").join(name)).args(arguments))?;
        serde_json::from_str(output.lines().last().unwrap_or_default())
            .with_context(|| format!("{name} printed no JSON"))
    }
}
