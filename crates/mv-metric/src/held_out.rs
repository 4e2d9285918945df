//! Classes set aside from a fit, and pairs of a bounded sample of their rows.

use mv_core::{Stream, stream};
use mv_linalg::{Copies, Embeddings, Labels};
use rand::seq::{IndexedRandom, SliceRandom};

use crate::{Result, Scorer};

/// Fewer classes than this say too little about any others.
pub const MIN_CLASSES: usize = 4;
/// More rows of a class would add many pairs and little knowledge.
const MAX_ROWS_PER_CLASS: usize = 32;
/// Many classes tell more than many rows of each, so the sample takes this few of a class if that fills it.
const MIN_ROWS_PER_CLASS: usize = 4;

/// Some of the classes that have two rows or more.
pub struct HeldOut {
    /// For each class, whether it is held out.
    pub classes: Vec<bool>,
    /// The sampled rows of those classes, ascending.
    pub rows: Vec<usize>,
    labels: Labels,
    random: Stream,
}

impl HeldOut {
    /// Draws `wanted` classes, or as many as a sample of `max_rows` has room for.
    pub fn draw(labels: &Labels, wanted: usize, max_rows: usize, seed: u64, purpose: &str) -> Self {
        let (members, mut random) = (labels.rows_by_class(), stream(seed, purpose, 0));
        let mut chosen: Vec<usize> =
            (0..).zip(labels.is_repeated()).filter_map(|(class, is)| is.then_some(class)).collect();
        chosen.shuffle(&mut random);
        chosen.truncate(wanted.min(max_rows / MIN_ROWS_PER_CLASS));
        let per_class = (max_rows / chosen.len().max(1)).min(MAX_ROWS_PER_CLASS);
        let (mut classes, mut rows) = (vec![false; members.len()], Vec::new());
        for class in chosen {
            classes[class] = true;
            rows.extend(members[class].choose_multiple(&mut random, per_class));
        }
        rows.sort_unstable();
        Self { classes, labels: labels.select(&rows), rows, random }
    }

    /// Whether this row is in the sample.
    pub fn samples(&self, row: usize) -> bool {
        self.rows.binary_search(&row).is_ok()
    }

    /// Every same pair of the `sample` that crosses groups, and about `others` distinct not-same pairs if there are so
    /// many. No row is paired with its copy.
    pub fn trials(&self, sample: &Embeddings, others: usize) -> Trials {
        let mut pairs = Vec::new();
        for rows in self.labels.rows_by_class() {
            pairs.extend((0..rows.len()).flat_map(|a| (0..a).map(move |b| (a, b))).map(|(a, b)| (rows[a], rows[b])));
        }
        let copies = Copies::among(&[sample]);
        pairs.retain(|&(a, b)| !self.labels.share_a_group(a, b) && !copies.are_equal(a, b));
        let (same, count, classes) = (pairs.len(), self.rows.len(), self.labels.indices());
        // Round a shuffled ring, each distance gives new pairs that use all rows equally often.
        let mut ring: Vec<usize> = (0..count).collect();
        ring.shuffle(&mut self.random.clone());
        for distance in 1..=count / 2 {
            if pairs.len() - same >= others {
                break;
            }
            let starts = if 2 * distance == count { distance } else { count };
            let round = (0..starts).map(|at| (ring[at], ring[(at + distance) % count]));
            pairs.extend(round.filter(|&(a, b)| classes[a] != classes[b] && !copies.are_equal(a, b)));
        }
        Trials { pairs, same }
    }
}

/// Pairs of rows of a sample.
pub struct Trials {
    pairs: Vec<(usize, usize)>,
    /// How many are same pairs. They come first.
    pub same: usize,
}

impl Trials {
    /// The score of each pair.
    pub fn scores(&self, scorer: &dyn Scorer, sample: &Embeddings) -> Result<Vec<f64>> {
        let (prepared, _) = scorer.prepare_for_search(sample)?;
        scorer.score_pairs(&prepared, &prepared, &self.pairs)
    }
}
