//! Which scorer does best on classes that it was not fitted on.

use std::fmt;

use mv_eval::{Estimate, Verdict};
use mv_metric::ScorerKind;
use serde::{Serialize, Serializer};
use serde_json::json;

use crate::text::{class_caveats, count, rate, table};

/// What scorers are ranked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// Same or not, judged by accuracy.
    #[default]
    Verification,
    /// Finding a query's class among many, judged by mAP.
    Retrieval,
}

/// Scorers in order of merit, and the one to use.
///
/// In JSON a scorer's figure is its `accuracy` or its `map`, and the trials are `pairs` or `queries`.
#[derive(Clone, Debug, PartialEq)]
pub struct Ranking {
    /// What they were ranked for.
    pub purpose: Purpose,
    /// The best first.
    pub ranking: Vec<Ranked>,
    /// Cosine, unless another is clearly better.
    pub winner: ScorerKind,
    /// The winner's calibrated threshold, if it has one.
    pub threshold: Option<f64>,
    /// What embedded the images, if that is known.
    pub model: Option<String>,
    /// The number of classes that the intervals rest on.
    pub classes: usize,
    /// The number of pairs, or of queries.
    pub trials: usize,
}

/// One scorer of a [`Ranking`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ranked {
    /// Which one.
    pub scorer: ScorerKind,
    /// Its accuracy, or its mAP.
    pub figure: Estimate,
    /// That less cosine's, on the same resamples of the classes. Cosine has none.
    pub difference: Option<Estimate>,
}

impl Purpose {
    /// Every purpose.
    pub const ALL: [Self; 2] = [Self::Verification, Self::Retrieval];

    /// `verification` or `retrieval`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Verification => "verification",
            Self::Retrieval => "retrieval",
        }
    }
}

impl Ranking {
    /// Puts the scorers in order and names the winner, which has no threshold or model yet.
    pub fn new(purpose: Purpose, mut ranking: Vec<Ranked>, classes: usize, trials: usize) -> Self {
        ranking.sort_by(|a, b| b.figure.value.total_cmp(&a.figure.value));
        let winner = ranking.iter().find(|entry| entry.is_clearly_better()).map_or(ScorerKind::Cosine, |it| it.scorer);
        Self { purpose, ranking, winner, threshold: None, model: None, classes, trials }
    }
}

impl Ranked {
    /// Whether it gains on cosine, with an interval that is clear of zero.
    pub fn is_clearly_better(&self) -> bool {
        self.difference.is_some_and(|difference| difference.value > 0.0 && difference.verdict() == Verdict::Above)
    }

    fn cells(&self) -> Vec<String> {
        let own = self.figure.interval().map(|(low, high)| format!("{low:.3} to {high:.3}"));
        let gain = self.difference.map(|difference| format!("{:+.3}", difference.value));
        let paired = self.difference.and_then(|it| it.interval()).map(|(low, high)| format!("{low:+.3} to {high:+.3}"));
        let cells = [own, gain, paired].map(|cell| cell.unwrap_or("-".into()));
        [self.scorer.to_string(), rate(self.figure.value)].into_iter().chain(cells).collect()
    }
}

impl Serialize for Ranking {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (figure, trials) = match self.purpose {
            Purpose::Verification => ("accuracy", "pairs"),
            Purpose::Retrieval => ("map", "queries"),
        };
        let entry = |&Ranked { scorer, figure: Estimate { value, low, high }, difference }| json!({ "scorer": scorer, figure: value, "low": low, "high": high, "difference": difference });
        let all = json!({
            "ranking": Vec::from_iter(self.ranking.iter().map(entry)),
            "winner": self.winner,
            "threshold": self.threshold,
            "model": self.model,
            "classes": self.classes,
            trials: self.trials,
        });
        all.serialize(serializer)
    }
}

impl fmt::Display for Ranking {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let trials = count(self.trials);
        let (heading, measured) = match self.purpose {
            Purpose::Verification => {
                ("Accuracy", format!("Same/not-same accuracy on {trials} pairs, half of each kind, from"))
            }
            Purpose::Retrieval => ("mAP", format!("Mean average precision of {trials} queries, among")),
        };
        let rows = table(
            &["Scorer", heading, "95% interval", "Less cosine", "95% interval"],
            self.ranking.iter().map(Ranked::cells),
        );
        writeln!(f, "{measured} classes that the scorer was not fitted on.\n\n{rows}")?;
        for caveat in self.ranking.first().into_iter().flat_map(|best| class_caveats(self.classes, &best.figure)) {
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
