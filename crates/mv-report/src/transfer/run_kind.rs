//! What tells one kind of run from another.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A run's identity, apart from its seed. It displays as its name, such as "5 heads, unconstrained".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RunKind {
    /// The number of softmax heads, which is 0 for a pairwise loss.
    pub heads: usize,
    /// Which control it is, if it is one.
    pub control: Option<Control>,
    /// That of the heads. It is plain for one head.
    pub orthogonality: Orthogonality,
    /// Only for the [scaled](Control::Scaled) control: the number of heads whose gradient it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loss_times: Option<usize>,
}

/// A run that has one of the two things that several orthogonal heads bring, without the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Control {
    /// One head, with the gradient of several.
    Scaled,
    /// Several heads, with no penalty.
    Unconstrained,
}

/// The inner product in which heads are orthogonal. It mirrors that of `mv-loss`, which needs candle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Orthogonality {
    /// The ordinary dot product.
    Plain,
    /// That of the within-class covariance.
    Within,
}

impl RunKind {
    /// The name of one run, among several seeds.
    pub fn name_with_seed(&self, seed: u64) -> String {
        format!("{self}, seed {seed}")
    }
}

impl fmt::Display for RunKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { heads, control, orthogonality, loss_times } = *self;
        if heads == 0 {
            return f.write_str("no heads");
        }
        write!(f, "{heads} {}", if heads == 1 { "head" } else { "heads" })?;
        match (loss_times, control) {
            (Some(times), _) => write!(f, ", loss times {times}"),
            (None, Some(control)) => write!(f, ", {control}"),
            (None, None) if heads == 1 || orthogonality == Orthogonality::Plain => Ok(()),
            (None, None) => write!(f, ", {orthogonality}"),
        }
    }
}

impl fmt::Display for Control {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Scaled => "scaled",
            Self::Unconstrained => "unconstrained",
        })
    }
}

impl fmt::Display for Orthogonality {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Plain => "plain",
            Self::Within => "within",
        })
    }
}
