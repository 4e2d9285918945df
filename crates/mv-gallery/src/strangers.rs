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
    /// How an enrolled sample usually scores against its best class.
    pub(crate) enrolled: f64,
    /// The two classes that the highest score is between.
    pub most_alike: Option<[String; 2]>,
}

/// What a match must exceed.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Threshold {
    /// `None` if there is nothing to go by.
    pub score: Option<f64>,
    /// The share of strangers that are expected above it, at most: what was asked, unless the classes are too few for that.
    pub promised: f64,
    /// About how many classes it takes to promise what was asked.
    pub classes_needed: usize,
}

impl Strangers {
    /// From each sample's class and score.
    pub(crate) fn new(samples: &[(i64, f64)], enrolled: f64) -> Self {
        let mut sizes = HashMap::<i64, f64>::new();
        samples.iter().for_each(|(class, _)| *sizes.entry(*class).or_default() += 1.0);
        let mut scores = Vec::from_iter(samples.iter().map(|(class, score)| [*score, sizes[class].recip()]));
        scores.sort_by(|a, b| b[0].total_cmp(&a[0]).then(a[1].total_cmp(&b[1])));
        Self { scores, enrolled, most_alike: None }
    }

    /// Whether a share of false matches is between 0 and 1.
    pub fn is_share(false_matches: f64) -> bool {
        false_matches > 0.0 && false_matches < 1.0
    }

    /// The threshold for this share of false matches; `None` unless it [is one](Self::is_share).
    pub fn threshold(&self, false_matches: f64) -> Option<Threshold> {
        if !Self::is_share(false_matches) {
            return None;
        }
        let classes_needed = |weight: f64| ((1.0 + weight) / false_matches).round() as usize - 1;
        let Some(&[highest, weight]) = self.scores.first() else {
            return Some(Threshold { score: None, promised: 1.0, classes_needed: classes_needed(1.0) });
        };
        // The stranger is one more draw, and may be the highest of all. So may the sample that it is most like.
        let draws = self.scores.iter().map(|[_, weight]| weight).sum::<f64>().round() + 1.0;
        let mut room = false_matches * draws - 1.0 - weight + ROUNDING;
        if room < 0.0 {
            // A few classes may all be unlike each other, so the threshold moves towards the scores of true matches.
            let promised = (1.0 + weight) / draws;
            let rise = (promised - false_matches).min(0.5) * (self.enrolled - highest).max(0.0);
            return Some(Threshold { score: Some(highest + rise), promised, classes_needed: classes_needed(weight) });
        }
        let passed = self.scores.iter().find(|[_, weight]| {
            room -= weight;
            room < 0.0
        });
        Some(Threshold {
            score: passed.or(self.scores.last()).map(|[score, _]| *score),
            promised: false_matches,
            classes_needed: classes_needed(weight),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn single_samples_give_the_rank_above_the_conformal_one() {
        let strangers = Strangers::new(&Vec::from_iter((1..=99).map(|rank| (rank, rank as f64))), 99.0);
        for (share, rank, promised) in
            [(0.05, 96.0, 0.05), (0.059, 96.0, 0.059), (0.02, 99.0, 0.02), (0.001, 99.0, 0.02)]
        {
            assert_eq!(strangers.threshold(share).map(|it| (it.score, it.promised)), Some((Some(rank), promised)));
        }
        assert_eq!([0.0, 1.0, f64::NAN].map(|share| strangers.threshold(share)), [None; 3]);
        assert_eq!(
            Strangers::default().threshold(0.1),
            Some(Threshold { score: None, promised: 1.0, classes_needed: 19 })
        );
    }

    #[test]
    fn more_samples_of_the_same_classes_promise_hardly_more() {
        let strangers = Strangers::new(&Vec::from_iter((0..900).map(|sample| (sample % 9, (sample % 9) as f64))), 8.0);
        assert_eq!(
            strangers.threshold(0.01),
            Some(Threshold { score: Some(8.0), promised: 0.101, classes_needed: 100 })
        );
        assert_eq!(strangers.threshold(0.21).unwrap().score, Some(7.0));
    }

    #[test]
    fn two_unlike_classes_do_not_let_everyone_in() {
        let threshold = Strangers::new(&[(0, 0.0), (1, 0.0)], 1.0).threshold(0.01);
        assert_eq!(threshold, Some(Threshold { score: Some(0.5), promised: 2.0 / 3.0, classes_needed: 199 }));
    }
}
