//! What to run and how to label it, settled before anything is built or trained.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Arguments;
use super::recipe::{Published, Recipe};
use crate::UsageError;
use crate::dataset::{self, Manifest};
use crate::project::Project;

pub struct Plan {
    pub experiment: String,
    pub profile: Option<String>,
    pub title: String,
    pub notes: Vec<String>,
    pub published: Option<Published>,
    pub calls: Vec<Call>,
}

pub struct Call {
    /// Below the results folder.
    pub folder: PathBuf,
    /// Without `--out` and `--json`.
    pub arguments: Vec<OsString>,
}

impl Plan {
    pub fn demo() -> Self {
        let note = "The data are generated, not real handwriting, and the network is not the paper's.";
        Self {
            experiment: "demo".into(),
            profile: None,
            title: "Transfer on generated data".into(),
            notes: vec![note.into()],
            published: None,
            calls: vec![Call { folder: PathBuf::new(), arguments: vec!["demo".into()] }],
        }
    }

    pub fn from_recipe(project: &Project, experiment: &str, options: &Arguments) -> Result<Self> {
        let recipe: Recipe = project.recipes().read(experiment)?;
        let profile_name = &options.profile;
        let profile = recipe.profiles.get(profile_name).ok_or_else(|| {
            let known = Vec::from_iter(recipe.profiles.keys().map(String::as_str)).join(", ");
            UsageError(format!("{experiment} has no profile called `{profile_name}`; choose one of: {known}"))
        })?;
        let manifest = Manifest::load(project, &recipe.dataset)?;
        let parts = dataset::locate(project, &manifest, &options.copies)?;

        let mut calls = Vec::new();
        for transfer in &profile.transfers {
            let mut arguments = recipe
                .arguments(profile, transfer, &parts)
                .with_context(|| format!("correct {}", project.recipes().file(experiment).display()))?;
            if let Some(device) = options.device {
                arguments.extend(["--device".into(), device.name().into()]);
            }
            calls.push(Call { folder: PathBuf::from(&transfer.folder), arguments });
        }
        Ok(Self {
            experiment: experiment.to_owned(),
            profile: Some(profile_name.clone()),
            title: format!("{}, {profile_name} profile", recipe.title),
            notes: vec![
                recipe.description,
                profile.note.clone(),
                format!("{} is by {}.", manifest.title, manifest.credit),
            ],
            published: recipe.published,
            calls,
        })
    }

    pub fn folder_name(&self) -> String {
        match &self.profile {
            Some(profile) => format!("{}-{profile}", self.experiment),
            None => self.experiment.clone(),
        }
    }
}
