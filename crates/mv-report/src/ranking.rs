//! Which scorer verifies best on classes that it was not fitted on.

use std::fmt;

use mv_eval::{Estimate, Verdict};
use mv_metric::ScorerKind;
use serde::{Deserialize, Serialize};

use crate::text::{class_caveats, count, rate, table};

/// Scorers in order of their same/not-same accuracy, and the one to use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ranking {
    /// The most accurate first.
    pub ranking: Vec<Ranked>,
    /// Cosine, unless another is clearly better.
    pub winner: ScorerKind,
    /// The winner's calibrated threshold, if it has one.
    pub threshold: Option<f64>,
    /// What embedded the images, if the data were images.
    pub model: Option<String>,
    /// The number of classes that the intervals rest on.
    pub classes: usize,
    /// The number of pairs.
    pub pairs: usize,
}

/// One scorer of a [`Ranking`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ranked {
    /// Which one.
    pub scorer: ScorerKind,
    /// The share of pairs that it decides rightly.
    pub accuracy: f64,
    /// The lower end of that share's 95% interval.
    pub low: Option<f64>,
    /// The upper end.
    pub high: Option<f64>,
    /// Its accuracy less cosine's, on the same resamples of the classes. Cosine has none.
    pub difference: Option<Estimate>,
}

impl Ranked {
    /// Whether it gains on cosine, with an interval that is clear of zero.
    pub fn is_clearly_better(&self) -> bool {
        self.difference.is_some_and(|difference| difference.value > 0.0 && difference.verdict() == Verdict::Above)
    }

    fn estimate(&self) -> Estimate {
        Estimate { value: self.accuracy, low: self.low, high: self.high }
    }

    fn cells(&self) -> Vec<String> {
        let own = self.estimate().interval().map(|(low, high)| format!("{low:.3} to {high:.3}"));
        let gain = self.difference.map(|difference| format!("{:+.3}", difference.value));
        let paired = self.difference.and_then(|it| it.interval()).map(|(low, high)| format!("{low:+.3} to {high:+.3}"));
        let cells = [own, gain, paired].map(|cell| cell.unwrap_or("-".into()));
        [self.scorer.to_string(), rate(self.accuracy)].into_iter().chain(cells).collect()
    }
}

impl fmt::Display for Ranking {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header = ["Scorer", "Accuracy", "95% interval", "Less cosine", "95% interval"];
        writeln!(
            f,
            "Same/not-same accuracy on {} pairs, half of each kind, from classes that the scorer was not fitted on.\n\n{}",
            count(self.pairs),
            table(&header, self.ranking.iter().map(Ranked::cells)),
        )?;
        for caveat in self.ranking.first().into_iter().flat_map(|best| class_caveats(self.classes, &best.estimate())) {
            writeln!(f, "{caveat}")?;
        }
        match self.winner {
            ScorerKind::Cosine if self.ranking.iter().any(Ranked::is_clearly_better) => {
                writeln!(f, "The winner is cosine, as the better scorer could not be calibrated.")
            }
            ScorerKind::Cosine => writeln!(f, "The winner is cosine, as nothing is clearly better."),
            winner => writeln!(f, "The winner is {winner}, which is clearly better than cosine."),
        }
    }
}
