//! A verdict on each of the paper's claims.

use super::record::{Comparison, Record, Run, mean};
use crate::markdown;

/// The paper's bound on the cosine between heads. It gives none for their probabilities, which get the same.
const NEGLIGIBLE: f64 = 0.001;
const SMALL: f64 = 0.05;

struct Claim {
    name: &'static str,
    figure: &'static str,
    /// Tells the other side of the comparison by its name.
    against: fn(&str) -> bool,
    /// The sign of the difference if the claim holds.
    sign: f64,
}

#[rustfmt::skip]
const CLAIMS: [Claim; 7] = [
    Claim { name: "Better transfer", figure: "cosine_accuracy", against: |name| name == "1 head", sign: 1.0 },
    Claim { name: "The gain is due to orthogonality", figure: "cosine_accuracy", against: |name| name.ends_with("unconstrained"), sign: 1.0 },
    Claim { name: "The gain is not due to the larger gradient", figure: "cosine_accuracy", against: |name| name.contains("loss times"), sign: 1.0 },
    Claim { name: "Better than an ensemble", figure: "cosine_accuracy", against: |name| name.starts_with("ensemble"), sign: 1.0 },
    Claim { name: "Lower rank", figure: "effective_rank", against: |name| name == "1 head", sign: -1.0 },
    Claim { name: "Higher Fisher ratios", figure: "fisher_sum", against: |name| name == "1 head", sign: 1.0 },
    Claim { name: "Joint Bayesian above cosine", figure: "joint_bayesian_accuracy", against: |name| name.starts_with("its cosine"), sign: 1.0 },
];

/// Empty for an experiment without controls.
pub fn table(record: &Record) -> String {
    let Some(control) = record.runs.iter().find(|run| run.control.as_deref() == Some("unconstrained")) else {
        return String::new();
    };
    let compared = CLAIMS.iter().filter_map(|claim| {
        let found =
            record.comparisons.iter().find(|found| found.figure == claim.figure && (claim.against)(&found.against))?;
        let places = if claim.figure.ends_with("accuracy") { 4 } else { 2 };
        let interval =
            found.low.zip(found.high).map_or("-".into(), |(low, high)| format!("{low:+.places$} to {high:+.places$}"));
        let figure = format!("{}, less {}", found.figure.replace('_', " "), found.against);
        Some(vec![
            claim.name.into(),
            verdict(found, claim.sign).into(),
            figure,
            format!("{:+.places$}", found.value),
            interval,
        ])
    });
    let is_constrained = |run: &&Run| {
        run.control.is_none() && (run.heads, &run.orthogonality) == (control.heads, &control.orthogonality)
    };
    let runs = Vec::from_iter(record.runs.iter().filter(is_constrained));
    let measured = [
        vanishing(
            "Orthogonal heads",
            "largest head cosine",
            runs.iter().filter_map(|run| run.max_head_cosine).collect(),
        ),
        vanishing("Equal probabilities", "disagreement", runs.iter().filter_map(|run| run.head_disagreement).collect()),
    ];
    let header = ["Claim", "Verdict", &format!("Figure of M{}", control.heads), "Value", "Interval"];
    format!("\n{}", markdown::headed_table(&header, compared.chain(measured.into_iter().flatten())))
}

fn verdict(comparison: &Comparison, sign: f64) -> &'static str {
    let (Some(low), Some(high), Some(_)) = (comparison.low, comparison.high, comparison.seed_margin) else {
        return if comparison.seed_margin.is_some() { "Needs more classes" } else { "Needs more seeds" };
    };
    match [low, high].map(|end| end * sign) {
        [a, b] if a.min(b) > 0.0 => "Holds",
        [a, b] if a.max(b) < 0.0 => "Fails",
        _ => "Not shown",
    }
}

/// The row of a figure that should be zero, from its value for each seed.
fn vanishing(claim: &str, figure: &str, seeds: Vec<f64>) -> Option<Vec<String>> {
    let (least, most) = (seeds.iter().copied().reduce(f64::min)?, seeds.iter().copied().reduce(f64::max)?);
    let verdict = match most {
        ..NEGLIGIBLE => "Holds",
        ..SMALL => "Nearly holds",
        _ => "Fails",
    };
    let range = if seeds.len() > 1 { format!("{least:.4} to {most:.4}") } else { "-".into() };
    Some(vec![claim.into(), verdict.into(), figure.into(), format!("{:.4}", mean(seeds.into_iter())?), range])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verdict_needs_several_seeds_and_an_interval_clear_of_zero() {
        for (low, high, seed_margin, sign, expected) in [
            (0.1, 0.3, Some(0.1), 1.0, "Holds"),
            (0.1, 0.3, Some(0.1), -1.0, "Fails"),
            (-0.3, -0.1, Some(0.1), -1.0, "Holds"),
            (-0.1, 0.3, Some(0.1), 1.0, "Not shown"),
            (0.1, 0.3, None, 1.0, "Needs more seeds"),
        ] {
            let (figure, against, value) = (String::new(), String::new(), (low + high) / 2.0);
            let comparison = Comparison { figure, against, value, low: Some(low), high: Some(high), seed_margin };
            assert_eq!(verdict(&comparison, sign), expected);
        }
    }
}
