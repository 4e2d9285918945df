//! The value of `--model`, where a network is trained.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use mv_models::Architecture;
use mv_pretrained::Backbone;

#[derive(Clone)]
pub enum ModelChoice {
    Own(Architecture),
    /// An `mlp` is trained on its embeddings.
    Pretrained(PathBuf),
}

/// Takes a pretrained model too, yet lists our own networks in help, errors and completions.
#[derive(Clone)]
pub struct ModelParser;

fn names() -> impl Iterator<Item = &'static str> {
    Architecture::ALL.iter().map(|architecture| architecture.name())
}

impl TypedValueParser for ModelParser {
    type Value = ModelChoice;

    fn parse_ref(
        &self,
        command: &clap::Command,
        flag: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<ModelChoice, clap::Error> {
        if !names().any(|name| name == value) && Backbone::is_named_by(Path::new(value)) {
            return Ok(ModelChoice::Pretrained(value.into()));
        }
        let own = PossibleValuesParser::new(names().chain(["hf:OWNER/NAME"])).try_map(|name| name.parse());
        own.parse_ref(command, flag, value).map(ModelChoice::Own)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(names().map(PossibleValue::new)))
    }
}
