//! From a score to a probability and a decision.

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const MAX_NEWTON_STEPS: usize = 200;
const MAX_HALVINGS: usize = 40;
/// A step that promises a smaller fall in the loss than this is the last.
const TOLERANCE: f64 = 1e-13;

/// An increasing affine map from one scorer's scores to log-likelihood ratios, and a threshold on those scores.
///
/// ```
/// let scores = [0.9, 0.7, 0.4, 0.5, 0.2, 0.1];
/// let calibration = mv_metric::Calibration::fit(&scores, &[true, true, true, false, false, false])?;
/// assert!(calibration.is_same(0.8) && calibration.probability(0.8) > 0.5);
/// # Ok::<(), mv_metric::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Calibration {
    slope: f64,
    offset: f64,
    threshold: f64,
}

impl Calibration {
    /// Logistic regression of `same` on the score, with the two kinds of pair weighted equally. The threshold is
    /// where the probability is a half.
    ///
    /// As in Platt's method, n pairs of a kind count as (n + 1) / (n + 2) certain, so the slope is finite even if
    /// the scores separate the kinds. If same pairs do not score higher on average, every probability is a half.
    pub fn fit(scores: &[f64], same: &[bool]) -> Result<Self> {
        let [others, sames] = by_kind(scores, same)?;
        let mean = |scores: &[f64]| scores.iter().map(|score| score / scores.len() as f64).sum::<f64>();
        let centre = mean(&others) / 2.0 + mean(&sames) / 2.0;
        let scale = scores.iter().fold(f64::MIN_POSITIVE, |scale, score| scale.max((score - centre).abs()));
        let standard = |scores: Vec<f64>| scores.into_iter().map(|score| (score - centre) / scale).collect();
        let [slope, offset] = Regression { kinds: [standard(others), standard(sames)] }.solve();

        let calibration = if slope > 0.0 {
            let slope = slope / scale;
            Self { slope, offset: offset - slope * centre, threshold: centre - offset / slope }
        } else {
            Self { slope: 0.0, offset: 0.0, threshold: centre }
        };
        let Self { slope, offset, threshold } = calibration;
        let finite = [scale, slope, offset, threshold].iter().all(|value| value.is_finite());
        if finite { Ok(calibration) } else { Err(mv_linalg::Error::Overflow.into()) }
    }

    /// Moves the threshold to the lowest that accepts at most this share of the not-same pairs. The probabilities
    /// stay as they are.
    pub fn at_false_accept_rate(self, rate: f64, scores: &[f64], same: &[bool]) -> Result<Self> {
        if !(0.0..1.0).contains(&rate) {
            let requirement = "at least 0 and below 1";
            return Err(Error::InvalidSetting { name: "the false-accept rate", value: rate, requirement });
        }
        let [mut others, _] = by_kind(scores, same)?;
        // Compared as rates, since 0.29 * 100 rounds to below 29.
        let accepted = (1..others.len()).take_while(|&count| count as f64 / others.len() as f64 <= rate).count();
        let highest_refused = *others.select_nth_unstable_by(accepted, |a, b| b.total_cmp(a)).1;
        Ok(Self { threshold: highest_refused.next_up().min(f64::MAX), ..self })
    }

    /// The natural logarithm of how much likelier this score is from a same pair than from a not-same pair.
    pub fn log_likelihood_ratio(&self, score: f64) -> f64 {
        self.slope * score + self.offset
    }

    /// The probability that the pair is of one class, where both kinds of pair are equally common.
    pub fn probability(&self, score: f64) -> f64 {
        logistic(self.log_likelihood_ratio(score))
    }

    /// The lowest score that is accepted.
    pub fn threshold(&self) -> f64 {
        self.threshold
    }

    /// Whether the score is at least the threshold.
    pub fn is_same(&self, score: f64) -> bool {
        score >= self.threshold
    }
}

/// The scores of not-same pairs, and of same pairs.
fn by_kind(scores: &[f64], same: &[bool]) -> Result<[Vec<f64>; 2]> {
    if scores.len() != same.len() {
        return Err(Error::AnswerCount { scores: scores.len(), answers: same.len() });
    }
    if let Some(pair) = scores.iter().position(|score| !score.is_finite()) {
        return Err(Error::NonFiniteScore { pair, score: scores[pair] });
    }
    let mut kinds = [Vec::new(), Vec::new()];
    scores.iter().zip(same).for_each(|(&score, &same)| kinds[usize::from(same)].push(score));
    match kinds.iter().position(Vec::is_empty) {
        Some(kind) => Err(Error::OneKindOfPair { missing: ["not-same", "same"][kind] }),
        None => Ok(kinds),
    }
}

fn logistic(logit: f64) -> f64 {
    1.0 / (1.0 + (-logit).exp())
}

/// Scores between -1 and 1: those of not-same pairs, and those of same pairs.
struct Regression {
    kinds: [Vec<f64>; 2],
}

/// The loss at one slope and offset, and its derivatives.
#[derive(Default)]
struct Expansion {
    loss: f64,
    gradient: [f64; 2],
    /// By the slope twice, by both, and by the offset twice.
    curvature: [f64; 3],
}

impl Regression {
    /// The slope and the offset, by Newton's method with step halving.
    fn solve(&self) -> [f64; 2] {
        let mut line = [0.0; 2];
        let mut here = self.expand(line);
        for _ in 0..MAX_NEWTON_STEPS {
            let ([g, h], [a, b, c]) = (here.gradient, here.curvature);
            let step = [b * h - c * g, b * g - a * h].map(|entry| entry / (a * c - b * b));
            let promised = -(g * step[0] + h * step[1]);
            let moved = |length: f64| [line[0] + length * step[0], line[1] + length * step[1]];
            if !promised.is_finite() {
                break;
            }
            if promised < TOLERANCE {
                return moved(1.0);
            }
            let lengths = std::iter::successors(Some(1.0), |length| Some(length / 2.0)).take(MAX_HALVINGS);
            let mut trials = lengths.map(moved).map(|line| (line, self.expand(line)));
            let Some(better) = trials.find(|(_, there)| there.loss < here.loss) else { break };
            (line, here) = better;
        }
        line
    }

    fn expand(&self, [slope, offset]: [f64; 2]) -> Expansion {
        let mut sum = Expansion::default();
        for (scores, sign) in self.kinds.iter().zip([-1.0, 1.0]) {
            let (weight, doubt) = (0.5 / scores.len() as f64, 1.0 / (scores.len() + 2) as f64);
            for &score in scores {
                let margin = sign * (slope * score + offset);
                let odds = (-margin.abs()).exp();
                let wrong = if margin > 0.0 { odds } else { 1.0 } / (1.0 + odds);
                sum.loss += weight * (odds.ln_1p() + (-margin).max(0.0) + doubt * margin);
                let (pull, bend) = (weight * sign * (doubt - wrong), weight * odds / (1.0 + odds).powi(2));
                sum.gradient = [sum.gradient[0] + pull * score, sum.gradient[1] + pull];
                let [a, b, c] = sum.curvature;
                sum.curvature = [a + bend * score * score, b + bend * score, c + bend];
            }
        }
        sum
    }
}
