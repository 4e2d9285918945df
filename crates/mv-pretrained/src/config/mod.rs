//! A model's architecture and preprocessing, from its JSON files.

mod timm;
mod transformers;

use mv_data::{CentreCut, ImageSpec};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::files::{File, Files};
use crate::{Error, Result, dinov2, resnet};

const SIDES: std::ops::RangeInclusive<usize> = 8..=1024;

pub(crate) enum Plan {
    ResNet(resnet::Plan),
    Dinov2(dinov2::Plan),
}

pub(crate) struct Preprocessing {
    pub side: usize,
    pub cut: CentreCut,
    /// Of each channel, on the scale of 0 to 255.
    pub mean: [f32; 3],
    pub deviation: [f32; 3],
}

pub(crate) fn read(files: &mut Files) -> Result<(Plan, Preprocessing)> {
    let config = files.read("config.json")?;
    let keys: Value = config.parse()?;
    let (timm_name, model_type) = (keys["architecture"].as_str(), keys["model_type"].as_str());
    if let Some(plan) = resnet::PLANS.into_iter().find(|plan| Some(plan.name) == timm_name) {
        return Ok((Plan::ResNet(plan), timm::read(&config)?));
    }
    if model_type == Some("dinov2") {
        return transformers::read(&config, files);
    }
    let found = match (timm_name, model_type) {
        (Some(name), _) => format!("{name:?}"),
        (_, Some(name)) => format!("{name:?} of transformers"),
        _ => return Err(config.refusal("it names no `architecture` or `model_type`")),
    };
    Err(Error::UnknownArchitecture { model: files.source.clone(), found })
}

impl File {
    fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        let text = self.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.bytes);
        serde_json::from_slice(text).map_err(|cause| {
            let reason = format!("it is not JSON in UTF-8 ({cause})");
            if cause.is_data() { self.refusal(cause) } else { Error::Damaged { path: self.path.clone(), reason } }
        })
    }

    fn refusal(&self, reason: impl ToString) -> Error {
        Error::Config { path: self.path.clone(), reason: reason.to_string() }
    }

    fn require(&self, holds: bool, rule: &str) -> Result<()> {
        if holds { Ok(()) } else { Err(self.refusal(rule)) }
    }
}

impl Preprocessing {
    pub fn image_spec(&self) -> ImageSpec {
        let mut spec = ImageSpec::new(self.side, 3);
        spec.centre_cut = Some(self.cut);
        spec
    }

    fn checked(self, file: &File) -> Result<Self> {
        file.require(SIDES.contains(&self.side), "the input must have from 8 to 1024 pixels a side")?;
        let is_cut = (self.side..=4 * self.side).contains(&self.cut.shorter_side);
        file.require(is_cut, "the centre crop must keep from a quarter to all of the shorter side")?;
        let is_usable = self.mean.iter().all(|mean| mean.is_finite()) && self.deviation.iter().all(|it| it.is_normal());
        file.require(is_usable, "the means and deviations must be finite, and no deviation zero")?;
        Ok(self)
    }
}
