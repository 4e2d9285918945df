//! What to run and how to label it, settled before anything is built or trained.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use mv_report::text::quoted;

use super::recipe::{CallRecipe, Profile, Published, Recipe};
use crate::dataset::{self, Manifest, PartPaths};
use crate::project::Project;
use crate::reproduce::arguments::Arguments;
use crate::reproduce::source;
use crate::usage::{UsageError, name_of};

pub struct Plan {
    pub experiment: String,
    pub profile: Option<String>,
    pub title: String,
    /// The command that makes all the profile's calls, without the user's own folders.
    pub command: String,
    /// The recipe's arguments for each of the profile's calls, even if only one is made.
    pub arguments: BTreeMap<String, String>,
    /// The device that the user asked for, if any.
    pub device: Option<String>,
    /// The precision that the user asked for, if any.
    pub precision: Option<String>,
    pub notes: Vec<String>,
    pub published: Option<Published>,
    pub calls: Vec<Call>,
    /// The folders of all the profile's calls, even if only one is made.
    pub folders: Vec<PathBuf>,
}

/// One call of the binary.
pub struct Call {
    /// The call's own folder, within the results folder.
    pub folder: PathBuf,
    pub setting: Option<String>,
    /// The caption of each plot that the experiment's record keeps, by the plot's file name.
    pub figures: BTreeMap<String, String>,
    /// The arguments, without `--out` and `--json`.
    pub arguments: Vec<OsString>,
}

impl Plan {
    pub fn demo() -> Self {
        let note = "The data are generated, not real handwriting, and the network is not the paper's.";
        let call =
            Call { folder: "transfer".into(), setting: None, figures: BTreeMap::new(), arguments: vec!["demo".into()] };
        Self {
            experiment: "demo".into(),
            profile: None,
            command: "cargo xtask reproduce".into(),
            arguments: BTreeMap::new(),
            title: "Transfer on generated data".into(),
            device: None,
            precision: None,
            notes: vec![note.into()],
            published: None,
            folders: Vec::new(),
            calls: vec![call],
        }
    }

    /// Plans the chosen profile. Several sources are listed in a file in the results folder, `out`.
    pub fn from_recipe(project: &Project, experiment: &str, options: &Arguments, out: &Path) -> Result<Self> {
        let recipe: Recipe = project.recipes().read(experiment)?;
        let profile = options.chosen_profile(experiment, &recipe.profiles)?;
        let manifest = Manifest::load(project, &recipe.dataset)?;
        if profile.source.is_none() {
            options.refuse_source(experiment)?;
        }
        let mut parts = dataset::locate(project, &manifest, &options.copies)?;

        let mut notes = vec![recipe.description.clone(), profile.note.clone()];
        notes.extend(dataset_notes(&manifest, &parts));
        let mut command = format!("cargo xtask reproduce {experiment} --profile {}", options.profile);
        if let Some(source) = &profile.source {
            let paths = options.locate_sources(project, source)?;
            let names = Vec::from_iter(paths.iter().map(|path| file_name(path)));
            notes.push(format!("Trained on `{}`.", names.join("` and `")));
            for name in &names {
                command += &format!(" --source {}", quoted(name));
            }
            parts.insert(source::PART.into(), source::joined(&paths, out)?);
        }
        if let Some(detector) = &options.detector {
            notes.push(format!("Faces were found by `{}`.", file_name(detector)));
        }

        let mut calls = Vec::new();
        for call in chosen_calls(profile, options)? {
            let mut arguments = recipe
                .arguments(profile, call, &parts)
                .with_context(|| format!("correct {}", project.recipes().file(experiment).display()))?;
            arguments.extend(flags_passed_on(options));
            calls.push(Call {
                folder: PathBuf::from(&call.folder),
                setting: call.setting.clone(),
                figures: call.figures.clone(),
                arguments,
            });
        }
        Ok(Self {
            experiment: experiment.to_owned(),
            profile: Some(options.profile.clone()),
            title: options.title_with_profile(&recipe.title),
            command,
            arguments: recipe.arguments_by_call(profile),
            device: options.device.map(name_of),
            precision: options.precision.map(name_of),
            notes,
            published: recipe.published,
            calls,
            folders: profile.calls.iter().map(|call| PathBuf::from(&call.folder)).collect(),
        })
    }

    /// The names of the calls that are made.
    pub fn call_names(&self) -> Vec<String> {
        self.calls.iter().map(|call| call.folder.display().to_string()).collect()
    }

    /// The names of the profile's calls that are not made.
    pub fn missing_calls(&self) -> Vec<String> {
        let made = self.call_names();
        self.folders.iter().map(|folder| folder.display().to_string()).filter(|name| !made.contains(name)).collect()
    }
}

/// Whose the data are, and which copy of them is used.
fn dataset_notes(manifest: &Manifest, parts: &PartPaths) -> Vec<String> {
    let mut notes = vec![format!("{} is by {}.", manifest.title, manifest.credit)];
    // Copies under other names can differ, as LFW's two alignments do.
    for part in manifest.parts.iter().filter(|part| !part.other_paths.is_empty()) {
        notes.push(format!("The copy used for `{}` is `{}`.", part.name, file_name(&parts[&part.name])));
    }
    notes
}

fn chosen_calls<'a>(profile: &'a Profile, options: &Arguments) -> Result<Vec<&'a CallRecipe>, UsageError> {
    let calls = Vec::from_iter(profile.calls.iter().filter(|call| options.includes_call(&call.folder)));
    if let Some(only) = &options.only
        && calls.is_empty()
    {
        let problem = format!("the profile has no call `{only}`");
        return Err(UsageError::unknown_choice(problem, profile.calls.iter().map(|call| &call.folder)));
    }
    Ok(calls)
}

/// The user's flags that the binary gets as they are.
fn flags_passed_on(options: &Arguments) -> Vec<OsString> {
    let mut flags = Vec::from_iter(options.device_flags().into_iter().map(OsString::from));
    if let Some(detector) = &options.detector {
        flags.extend(["--detector".into(), detector.into()]);
    }
    flags
}

/// The last step of a path, fit for a Markdown code span, which a backtick would end.
fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().replace('`', "'")
}
