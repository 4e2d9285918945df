//! The names of the figures of a ROC curve.

use mv_eval::Figures;

pub const GLOSSARY: &str = "AUC is the chance that a same pair outscores a not-same one. EER is the error rate where \
                            false accepts equal false rejects. TAR at FAR is the share of same pairs accepted at that \
                            false-accept rate. minDCF and Cllr are costs, so lower is better.";

/// The name and value of each figure after AUC and EER. These have no intervals.
pub fn further_figures(figures: &Figures) -> Vec<(String, Option<f64>)> {
    let costs = [("minDCF".into(), Some(figures.min_dcf)), ("Cllr".into(), figures.cllr)];
    let targets =
        figures.tar_at_far.iter().map(|at| (format!("TAR at FAR {}", at.target), Some(at.point.true_accept_rate)));
    costs.into_iter().chain(targets).collect()
}
