//! How well a stranger scores against a gallery, and the threshold that follows.

use std::collections::HashMap;

/// Covers the rounding of a sum of weights.
const ROUNDING: f64 = 1e-9;

/// The best scores of enrolled samples against every class but their own, which is how strangers would have done.
///
/// The samples of one class are alike, so it is classes that count as draws: each has a weight of one in all.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Strangers {
    /// Each score and its weight, the highest first.
    pub(crate) scores: Vec<[f64; 2]>,
}

/// What a match must exceed.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Threshold {
    /// `None` if there is nothing to go by.
    pub score: Option<f64>,
    /// The share of strangers that are expected above it, at most: what was asked, unless the classes are too few for that.
    pub promised: f64,
}

impl Strangers {
    /// From each sample's class and score.
    pub(crate) fn new(samples: &[(i64, f64)]) -> Self {
        let mut sizes = HashMap::<i64, f64>::new();
        samples.iter().for_each(|(class, _)| *sizes.entry(*class).or_default() += 1.0);
        let mut scores = Vec::from_iter(samples.iter().map(|(class, score)| [*score, sizes[class].recip()]));
        scores.sort_by(|a, b| b[0].total_cmp(&a[0]).then(a[1].total_cmp(&b[1])));
        Self { scores }
    }

    /// The threshold for this share of false matches; `None` unless that is between 0 and 1.
    pub fn threshold(&self, false_matches: f64) -> Option<Threshold> {
        // The stranger is one more draw, and may be the highest of all.
        let draws = self.scores.iter().map(|[_, weight]| weight).sum::<f64>().round() + 1.0;
        let mut room = false_matches * draws - 1.0 + ROUNDING;
        let passed = self.scores.iter().find(|[_, weight]| {
            room -= weight;
            room < 0.0
        });
        let score = passed.or(self.scores.last()).map(|[score, _]| *score);
        (false_matches > 0.0 && false_matches < 1.0)
            .then_some(Threshold { score, promised: false_matches.max(draws.recip()) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn single_samples_give_the_conformal_rank() {
        let strangers = Strangers::new(&Vec::from_iter((1..=99).map(|rank| (rank, rank as f64))));
        for (share, rank, promised) in
            [(0.05, 95.0, 0.05), (0.059, 95.0, 0.059), (0.01, 99.0, 0.01), (0.001, 99.0, 0.01)]
        {
            assert_eq!(strangers.threshold(share), Some(Threshold { score: Some(rank), promised }));
        }
        assert_eq!([0.0, 1.0, f64::NAN].map(|share| strangers.threshold(share)), [None; 3]);
        assert_eq!(Strangers::default().threshold(0.1), Some(Threshold { score: None, promised: 1.0 }));
    }

    #[test]
    fn more_samples_of_the_same_classes_promise_no_more() {
        let strangers = Strangers::new(&Vec::from_iter((0..900).map(|sample| (sample % 9, (sample % 9) as f64))));
        assert_eq!(strangers.threshold(0.01), Some(Threshold { score: Some(8.0), promised: 0.1 }));
        assert_eq!(strangers.threshold(0.2).unwrap().score, Some(7.0));
    }
}
