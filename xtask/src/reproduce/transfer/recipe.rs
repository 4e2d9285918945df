//! A recipe that trains networks, and the published figures that it holds.

use std::collections::BTreeMap;
use std::ffi::OsString;

use anyhow::{Context, Result};
use mv_report::transfer::Orthogonality;
use serde::{Deserialize, Serialize};

use crate::dataset::PartPaths;
use crate::reproduce::source::Source;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    pub title: String,
    pub description: String,
    /// The name of a manifest in `datasets/`.
    pub dataset: String,
    /// The arguments that name the source and the target.
    data: String,
    #[serde(rename = "profile")]
    pub profiles: BTreeMap<String, Profile>,
    pub published: Option<Published>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    /// How the profile differs from the paper. It is printed with the table.
    pub note: String,
    /// What training data the user has to supply, if any.
    pub source: Option<Source>,
    /// The arguments that all the profile's calls share.
    arguments: String,
    #[serde(rename = "transfer")]
    pub calls: Vec<CallRecipe>,
}

/// One call of `multiverse transfer`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CallRecipe {
    pub folder: String,
    /// The call's name in a sweep, whose calls train in different settings.
    pub setting: Option<String>,
    /// The caption of each plot that the experiment's record keeps, by the plot's file name.
    #[serde(default)]
    pub figures: BTreeMap<String, String>,
    arguments: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Published {
    pub source: String,
    pub rows: Vec<PublishedRow>,
    pub ensemble: Option<PublishedEnsemble>,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct PublishedRow {
    pub heads: usize,
    /// This is absent where the row stands for either kind, as with one head.
    pub orthogonality: Option<Orthogonality>,
    pub validation_error: f64,
    pub cosine_accuracy: f64,
    pub joint_bayesian_accuracy: f64,
    pub joint_bayesian_on_folds_accuracy: Option<f64>,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct PublishedEnsemble {
    pub members: usize,
    pub cosine_accuracy: f64,
    pub joint_bayesian_accuracy: f64,
    pub joint_bayesian_on_folds_accuracy: Option<f64>,
}

impl Recipe {
    /// The call's arguments, with each `{part}` replaced by that part's path.
    pub fn arguments(&self, profile: &Profile, call: &CallRecipe, parts: &PartPaths) -> Result<Vec<OsString>> {
        let mut arguments = Vec::new();
        // Splitting comes first, so that a path may hold spaces.
        for word in self.words(profile, call) {
            if let Some(name) = word.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
                let path = parts
                    .get(name)
                    .with_context(|| format!("the data set {} has no part called `{name}`", self.dataset))?;
                arguments.push(path.into());
            } else {
                arguments.push(word.into());
            }
        }
        Ok(arguments)
    }

    /// The arguments of each of the profile's calls, by the call's name. They hold each `{part}`, and so no path.
    pub fn arguments_by_call(&self, profile: &Profile) -> BTreeMap<String, String> {
        profile.calls.iter().map(|call| (call.folder.clone(), self.words(profile, call).join(" "))).collect()
    }

    fn words<'a>(&'a self, profile: &'a Profile, call: &'a CallRecipe) -> Vec<&'a str> {
        let texts = ["transfer", &self.data, &profile.arguments, &call.arguments];
        texts.into_iter().flat_map(str::split_whitespace).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::dataset::Manifest;
    use crate::project::Project;
    use crate::reproduce::source;

    #[test]
    fn shipped_recipes_name_real_parts_and_give_each_call_its_own_folder() {
        let project = Project::locate();
        let names = project.recipes().names().unwrap();
        assert!(!names.is_empty());
        let is_transfer = |name: &String| project.recipes().read::<toml::Table>(name).unwrap().contains_key("data");
        for name in names.into_iter().filter(is_transfer) {
            let recipe: Recipe = project.recipes().read(&name).unwrap();
            let manifest = Manifest::load(&project, &recipe.dataset).unwrap();
            assert!(recipe.profiles.contains_key("cpu"), "{name} lacks the default profile");
            for profile in recipe.profiles.values() {
                let names = manifest.parts.iter().map(|part| part.name.as_str());
                let names = names.chain(profile.source.as_ref().map(|_| source::PART));
                let parts = names.map(|name| (name.into(), name.into())).collect();
                let settings = profile.calls.iter().filter(|call| call.setting.is_some()).count();
                assert!([0, profile.calls.len()].contains(&settings), "{name} is only partly a sweep");
                let mut folders = HashSet::new();
                for call in &profile.calls {
                    assert!(recipe.arguments(profile, call, &parts).unwrap().contains(&"--heads".into()));
                    assert!(folders.insert(&call.folder), "{name} uses {} twice", call.folder);
                }
            }
        }
    }
}
