//! What may make a figure or a calibration less trustworthy.

use mv_core::Setting;

/// A doubt about a protocol's result, which goes to its [`Observer`](crate::Observer).
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Warning {
    #[error(
        "the scorer is not calibrated, and gives scores but no probability or decision: calibration takes {least} \
         classes of two rows or more, and there are {found}"
    )]
    TooFewClassesToCalibrate { found: usize, least: usize },

    #[error(
        "the scorer is not calibrated, as it does no better than chance on classes that it has not seen; \
         check that the labels belong to the rows"
    )]
    NoBetterThanChance,
    #[error("the scorer is not calibrated, as its held-out classes have only copies, or rows of one group, to pair")]
    NoPairsToCalibrate,

    #[error(
        "{pairs} not-same pairs are too few to place a threshold at a false-accept rate of {rate}; \
         give more classes, or ask for a higher rate"
    )]
    TooFewPairsForThreshold { pairs: usize, rate: f64 },

    #[error(
        "the false-accept target {target} is too small for {pairs} not-same pairs: it allows fewer than {least} \
         false accepts, so its true-accept rate is unreliable; give more pairs, or raise the target"
    )]
    SmallTarget { target: f64, pairs: u64, least: u32 },

    #[error("{classes} class(es) have a single row, which cannot be classified rightly when held out")]
    SingleRows { classes: usize },

    #[error(
        "{unseen} of {rows} test rows are of classes that no training row has, such as `{example}`, and count as wrong"
    )]
    UnseenClasses { unseen: usize, rows: usize, example: String },
}

impl mv_core::Warning for Warning {
    fn settings(&self) -> Vec<Setting> {
        match self {
            Self::TooFewPairsForThreshold { .. } | Self::SmallTarget { .. } => vec![Setting::named("far")],
            _ => Vec::new(),
        }
    }
}
