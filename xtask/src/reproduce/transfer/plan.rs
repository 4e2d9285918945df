//! What to run and how to label it, settled before anything is built or trained.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::recipe::{Published, Recipe};
use crate::dataset::{self, Manifest};
use crate::project::Project;
use crate::reproduce::arguments::Arguments;
use crate::reproduce::source;
use crate::usage::UsageError;

pub struct Plan {
    pub experiment: String,
    pub profile: Option<String>,
    pub title: String,
    /// What repeats it, without the folders of this machine.
    pub command: String,
    pub notes: Vec<String>,
    pub published: Option<Published>,
    pub calls: Vec<Call>,
    /// Those of all the profile's calls, even if only one is made.
    pub folders: Vec<PathBuf>,
}

pub struct Call {
    /// Below the results folder.
    pub folder: PathBuf,
    pub setting: Option<String>,
    /// Without `--out` and `--json`.
    pub arguments: Vec<OsString>,
}

impl Plan {
    pub fn demo() -> Self {
        let note = "The data are generated, not real handwriting, and the network is not the paper's.";
        Self {
            experiment: "demo".into(),
            profile: None,
            command: "cargo xtask reproduce".into(),
            title: "Transfer on generated data".into(),
            notes: vec![note.into()],
            published: None,
            folders: Vec::new(),
            calls: vec![Call { folder: "transfer".into(), setting: None, arguments: vec!["demo".into()] }],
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
        if profile.source.is_none() {
            options.refuse_source(experiment)?;
        }
        let mut parts = dataset::locate(project, &manifest, &options.copies)?;

        let credit = format!("{} is by {}.", manifest.title, manifest.credit);
        let mut notes = vec![recipe.description.clone(), profile.note.clone(), credit];
        // Copies under other names can differ, as LFW's two alignments do.
        for part in manifest.parts.iter().filter(|part| !part.other_paths.is_empty()) {
            notes.push(format!("The copy used for `{}` is `{}`.", part.name, file_name(&parts[&part.name])));
        }
        if let Some(source) = &profile.source {
            let path = source.locate(options.source.as_deref(), &options.copies.root(project))?;
            notes.push(format!("Trained on `{}`.", file_name(&path)));
            parts.insert(source::PART.into(), path);
        }

        notes.extend(options.detector.iter().map(|file| format!("Faces were found by `{}`.", file_name(file))));

        let mut command = format!("cargo xtask reproduce {experiment} --profile {profile_name}");
        let mut transfers = Vec::from_iter(&profile.transfers);
        if let Some(only) = &options.only {
            let known = Vec::from_iter(transfers.iter().map(|transfer| transfer.folder.as_str())).join(", ");
            transfers.retain(|transfer| transfer.folder == *only);
            if transfers.is_empty() {
                return Err(UsageError(format!("the profile has no call `{only}`; choose one of: {known}")).into());
            }
            command += &format!(" --only {only}");
        }
        let mut calls = Vec::new();
        for transfer in transfers {
            let mut arguments = recipe
                .arguments(profile, transfer, &parts)
                .with_context(|| format!("correct {}", project.recipes().file(experiment).display()))?;
            if let Some(device) = options.device {
                arguments.extend(["--device".into(), device.name().into()]);
            }
            if let Some(detector) = &options.detector {
                arguments.extend(["--detector".into(), detector.into()]);
            }
            calls.push(Call { folder: PathBuf::from(&transfer.folder), setting: transfer.setting.clone(), arguments });
        }
        Ok(Self {
            experiment: experiment.to_owned(),
            profile: Some(profile_name.clone()),
            title: format!("{}, {profile_name} profile", recipe.title),
            command,
            notes,
            published: recipe.published,
            calls,
            folders: profile.transfers.iter().map(|transfer| PathBuf::from(&transfer.folder)).collect(),
        })
    }

    pub fn folder_name(&self) -> String {
        match &self.profile {
            Some(profile) => format!("{}-{profile}", self.experiment),
            None => self.experiment.clone(),
        }
    }
}

/// For a Markdown code span, which a backtick would end.
fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().replace('`', "'")
}
