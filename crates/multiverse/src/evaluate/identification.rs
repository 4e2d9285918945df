//! People found against strangers named.

use std::collections::HashSet;
use std::fmt;
use std::path::Path;

use mv_core::{Observer, Silent};
use mv_report::text::{facts, figure, rate, table};
use serde::Serialize;

use crate::data::Labelled;
use crate::gallery::search;
use crate::{Data, Identify, Identity, Result, Warning};

/// The shares of false matches that are shown beside the one that was asked for.
const OTHER_SHARES: [f64; 5] = [0.001, 0.01, 0.05, 0.1, 0.2];

/// Tests a gallery on labelled queries. Those whose class it does not have are the strangers.
#[derive(Clone, Debug)]
pub struct Identification {
    /// As for [`Identify`].
    pub false_matches: f64,
}

/// What [`Identification`] found. A share is `None` without queries of its kind.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct IdentificationRates {
    /// The queries of enrolled classes.
    pub enrolled: usize,
    /// The others.
    pub strangers: usize,
    /// The share of the former whose best candidate is right, whatever its score.
    pub rank_1: Option<f64>,
    /// At the share that was asked for.
    #[serde(flatten)]
    pub point: OperatingPoint,
    /// At some others that the gallery can promise.
    pub curve: Vec<OperatingPoint>,
}

/// What one threshold does.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct OperatingPoint {
    /// The share of false matches that it was set for.
    pub asked: f64,
    /// The threshold.
    pub threshold: Option<f64>,
    /// The share of the enrolled queries that are named rightly.
    pub found: Option<f64>,
    /// The share of them that get another's name.
    pub misnamed: Option<f64>,
    /// The share of the strangers that get a name.
    pub false_matches: Option<f64>,
}

impl Default for Identification {
    fn default() -> Self {
        Self { false_matches: Identify::default().false_matches }
    }
}

impl Identification {
    /// Queries that are enrolled themselves are left out.
    pub fn run(
        &self,
        gallery: impl AsRef<Path>,
        data: impl Into<Data>,
        observer: &dyn Observer,
    ) -> Result<IdentificationRates> {
        let (path, data) = (gallery.as_ref(), [data.into()]);
        let options = Identify { false_matches: self.false_matches, k: 1, all_faces: false };
        let searched = search(&options, path, &data, Labelled::Always, observer)?;
        let (labels, copies) =
            (searched.rows[0].require_labels()?, searched.store.classes_of_copies(&searched.rows[0])?);
        if let count @ 1.. = copies.iter().flatten().count() {
            observer.warn(Warning::EnrolledQueries { count, queries: data[0].to_string() });
        }
        let known = HashSet::<_>::from_iter(searched.store.classes()?.into_iter().map(|(name, _)| name));
        let tested =
            searched.queries.iter().enumerate().filter(|(row, query)| copies[*row].is_none() && query.score.is_some());
        let (enrolled, strangers): (Vec<_>, Vec<_>) =
            tested.map(|(row, query)| (query, labels.name_of(row))).partition(|(_, label)| known.contains(*label));

        let share = |queries: &[(&Identity, &str)], threshold, counts: fn(&str, &str) -> bool| {
            let counted = queries
                .iter()
                .filter(|(query, label)| query.name_at(threshold).is_some_and(|name| counts(name, label)));
            (!queries.is_empty()).then(|| counted.count() as f64 / queries.len() as f64)
        };
        let point = |asked, threshold| OperatingPoint {
            asked,
            threshold,
            found: share(&enrolled, threshold, |name, label| name == label),
            misnamed: share(&enrolled, threshold, |name, label| name != label),
            false_matches: share(&strangers, threshold, |_, _| true),
        };
        let promised = OTHER_SHARES.map(|asked| (asked, searched.threshold(asked, &Silent)));
        Ok(IdentificationRates {
            enrolled: enrolled.len(),
            strangers: strangers.len(),
            rank_1: point(1.0, Some(f64::NEG_INFINITY)).found,
            point: point(self.false_matches, searched.threshold(self.false_matches, observer).0),
            curve: promised
                .into_iter()
                .filter(|(asked, it)| it.1 == *asked)
                .map(|(asked, it)| point(asked, it.0))
                .collect(),
        })
    }
}

impl fmt::Display for IdentificationRates {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let OperatingPoint { asked, found, false_matches, .. } = self.point;
        let summary = facts(&[
            ("Found", format!("{} of {} queries of enrolled classes", rate(found), self.enrolled)),
            ("Strangers named", format!("{} of {}, where {asked} was asked", rate(false_matches), self.strangers)),
            ("Right at rank 1", rate(self.rank_1)),
        ]);
        let others = self.curve.iter().filter(|point| point.asked != asked);
        let rows = [&self.point].into_iter().chain(others).map(|it| {
            vec![it.asked.to_string(), figure(it.threshold), rate(it.false_matches), rate(it.found), rate(it.misnamed)]
        });
        write!(formatter, "{summary}\n{}", table(&["Asked", "Threshold", "Strangers named", "Found", "Misnamed"], rows))
    }
}
