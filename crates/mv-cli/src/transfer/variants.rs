//! Which runs a transfer makes, and which of them fall to one machine.

use std::str::FromStr;

use mv_loss::Orthogonality;
use mv_train::TrainSettings;
use serde::Serialize;

/// A run that has one of the two things that several orthogonal heads bring, without the other.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Control {
    /// One head, with the gradient of several.
    Scaled,
    /// Several heads, with no penalty.
    Unconstrained,
}

pub struct Variant {
    pub settings: TrainSettings,
    pub control: Option<Control>,
}

/// One of several machines, counted from 1.
#[derive(Clone, Copy)]
pub struct Shard {
    index: u64,
    count: u64,
}

impl Variant {
    /// `common` with this many heads, and the seed that is `seed_offset` after its own.
    pub fn new(common: &TrainSettings, heads: usize, seed_offset: u64) -> Self {
        let mut settings = common.clone();
        (settings.heads, settings.seed) = (heads, settings.seed.wrapping_add(seed_offset));
        if heads == 1 {
            // It has no effect on one head, which can so be shared between transfers.
            settings.loss.orthogonality = Orthogonality::default();
        }
        Self { settings, control: None }
    }

    /// For each seed, a run for each number of `heads`, and then any controls for the largest.
    pub fn all(common: &TrainSettings, heads: &[usize], seeds: u64, has_controls: bool) -> Vec<Self> {
        let most = heads.iter().copied().max().unwrap_or(1);
        let of_seed = |seed| {
            let (mut scaled, mut unconstrained) = (Self::new(common, 1, seed), Self::new(common, most, seed));
            (scaled.control, scaled.settings.loss.weight) = (Some(Control::Scaled), most as f64);
            (unconstrained.control, unconstrained.settings.loss.lambda) = (Some(Control::Unconstrained), 0.0);
            let controls = [scaled, unconstrained].into_iter().filter(|_| has_controls);
            heads.iter().map(move |&heads| Self::new(common, heads, seed)).chain(controls)
        };
        (0..seeds).flat_map(of_seed).collect()
    }

    /// The same for every seed.
    pub fn name(&self) -> String {
        let TrainSettings { heads, loss, .. } = &self.settings;
        match (self.control, heads, loss.orthogonality) {
            (Some(Control::Scaled), ..) => format!("1 head, loss times {}", loss.weight),
            (Some(Control::Unconstrained), ..) => format!("{heads} heads, unconstrained"),
            (None, 1, _) => "1 head".into(),
            (None, _, Orthogonality::Plain) => format!("{heads} heads"),
            (None, _, orthogonality) => format!("{heads} heads, {orthogonality}"),
        }
    }

    pub fn name_with_seed(&self) -> String {
        format!("{}, seed {}", self.name(), self.settings.seed)
    }
}

impl Shard {
    /// Depends on the run alone, so that one that several transfers share is made on one machine.
    pub fn has(self, run: &Variant) -> bool {
        let kind = run.control.map_or(0, |control| 1 + control as u64);
        (run.settings.heads as u64 + kind + run.settings.seed % self.count) % self.count == self.index % self.count
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let shard = text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
        let shard = shard.filter(|&(index, count)| (1..=count).contains(&index) && count <= 1000);
        shard
            .map(|(index, count)| Self { index, count })
            .ok_or("give this machine's number and their count, such as 2/3")
    }
}
