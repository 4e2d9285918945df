//! Which of the folders on the way to an image name its class.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use mv_linalg::Labels;

use crate::{Error, UNLABELLED};

const SPLITS: [&str; 16] = [
    "train", "training", "test", "testing", "val", "valid", "validation", "dev", "eval", "evaluation", "gallery", "query",
    "queries", "probe", "holdout", "held-out",
];
/// The class of images that lie beside the class folders.
pub(super) const TOP_CLASS: &str = ".";

/// Which of the folders on the way to an image name its class. Those that name a split, such as `train`, never count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassDepth {
    /// This many from the top: 1 for `person/view/1.jpg`.
    First(usize),
    /// The one that holds the image, for `camera/person/1.jpg`.
    Last,
    /// All of them, for `alphabet/letter/1.png`.
    All,
}

impl FromStr for ClassDepth {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match (text, text.parse()) {
            ("all", _) => Ok(Self::All),
            ("last", _) => Ok(Self::Last),
            (_, Ok(depth @ 1..)) => Ok(Self::First(depth)),
            _ => Err(Error::InvalidArgument(format!("a class depth is a number from 1, all or last, not {text:?}"))),
        }
    }
}

/// The distinct folders that hold some images, each with the parts of it that may name a class.
pub(super) struct Folders<'a> {
    ids: &'a [String],
    parts: BTreeMap<&'a str, Vec<&'a str>>,
}

impl<'a> Folders<'a> {
    /// `ids` are paths with slashes.
    pub fn of(ids: &'a [String]) -> Self {
        let folders = BTreeSet::from_iter(ids.iter().map(|id| folder_of(id)));
        let all = Vec::from_iter(folders.iter().map(|folder| Vec::from_iter(folder.split_terminator('/'))));
        // A class may be called `train` or `gallery` too, but then most of its neighbours are not.
        let splits_at = |level: usize| {
            let names = BTreeSet::from_iter(all.iter().filter_map(|parts| parts.get(level)));
            let splits = names.iter().filter(|name| is_split(name)).count();
            splits >= 2 && 2 * splits >= names.len()
        };
        let has_splits = Vec::from_iter((0..all.iter().map(Vec::len).max().unwrap_or(0)).map(splits_at));
        let kept = |parts: &Vec<&'a str>| {
            let levels = parts.iter().zip(&has_splits);
            levels.filter(|&(name, &has_splits)| !(has_splits && is_split(name))).map(|(name, _)| *name).collect()
        };
        Self { ids, parts: folders.into_iter().zip(all.iter().map(kept)).collect() }
    }

    pub fn labels(&self, depth: ClassDepth) -> Labels {
        let name = |(&folder, parts): (&&'a str, &Vec<&str>)| match (parts.last(), depth) {
            (None, _) if folder.is_empty() => (folder, TOP_CLASS.into()),
            // Such as the images of a competition's `test`.
            (None, _) => (folder, UNLABELLED.into()),
            (Some(last), ClassDepth::Last) => (folder, last.to_string()),
            (_, ClassDepth::First(depth)) => (folder, parts[..depth.min(parts.len())].join("/")),
            (_, ClassDepth::All) => (folder, parts.join("/")),
        };
        let names = BTreeMap::<_, String>::from_iter(self.parts.iter().map(name));
        Labels::from_names(self.ids.iter().map(|id| &names[folder_of(id)]))
    }

    /// Two folders of one name under different parents, if most folders are like that. They may be two classes, or
    /// views of two, or one class seen in two places.
    pub fn ambiguity(&self) -> Option<[String; 2]> {
        (1..self.parts.values().map(Vec::len).max()?).find_map(|level| {
            let mut by_name = BTreeMap::<&str, BTreeSet<&[&str]>>::new();
            for parts in self.parts.values().filter(|parts| parts.len() > level) {
                by_name.entry(parts[level]).or_default().insert(&parts[..=level]);
            }
            let repeated = Vec::from_iter(by_name.values().filter(|folders| folders.len() > 1));
            let [all, alike] = [Vec::from_iter(by_name.values()), repeated.clone()]
                .map(|names| names.iter().map(|folders| folders.len()).sum::<usize>());
            let mut examples = repeated.first()?.iter().map(|parts| parts.join("/"));
            let is_known = by_name.keys().all(|name| is_omniglots(name));
            (2 * alike >= all && !is_known).then_some([examples.next()?, examples.next()?])
        })
    }
}

fn folder_of(id: &str) -> &str {
    id.rsplit_once('/').map_or("", |(folder, _)| folder)
}

fn is_split(name: &str) -> bool {
    SPLITS.iter().any(|split| name.eq_ignore_ascii_case(split))
}

/// Each of its alphabets numbers its own characters.
fn is_omniglots(name: &str) -> bool {
    name.strip_prefix("character").is_some_and(|number| number.parse::<u32>().is_ok())
}
