//! Labels that are likely wrong, near duplicates, and one class under two names.

use std::collections::BTreeMap;

use mv_core::Observer;
use mv_linalg::Embeddings;
use mv_metric::{AnyScorer, Index, LearnedMetric, Scan, Scorer, Templates};
use rayon::prelude::*;

use crate::Result;
use crate::rows::{BLOCK, sum_of};

/// A near duplicate is this share of the usual distance to a nearest neighbour away, or less.
const NEAR: f64 = 0.3;

/// What [`audit`] found, each kind with the most likely first. Classes are indices into the labels' names.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Findings {
    /// Samples that fit another class better than their own.
    pub suspects: Vec<Suspect>,
    /// Samples that are nearly the same.
    pub duplicates: Vec<Duplicate>,
    /// Classes that fit each other as well as a class fits itself.
    pub twins: Vec<Twins>,
}

/// A sample whose label may be wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Suspect {
    /// Its row.
    pub row: usize,
    /// The class that it fits best.
    pub suggested: usize,
    /// Its score against that class.
    pub score: f64,
    /// That against the rest of its own.
    pub own_score: f64,
}

/// Two samples that are nearly the same.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Duplicate {
    /// The earlier one first.
    pub rows: [usize; 2],
    /// Their distance, as a share of the usual one to a nearest neighbour.
    pub distance: f64,
}

/// Two classes that may be one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Twins {
    /// The earlier one first.
    pub classes: [usize; 2],
    /// The median score of their samples against the other class.
    pub score: f64,
}

/// Scores each labelled row against the rest of its class, and against every other class.
pub fn audit(scorer: &AnyScorer, rows: &Embeddings, observer: &dyn Observer) -> Result<Findings> {
    let (templates, labels) = (Templates(scorer), rows.require_labels()?);
    let (coordinates, classes) = (templates.coordinates(rows)?, labels.rows_by_class());
    let (probes, sums) = (
        templates.probes(&coordinates)?,
        Vec::from_iter(classes.iter().map(|own| sum_of(&coordinates, own.iter().copied()))),
    );
    let all = templates
        .prepare(Embeddings::from_rows(sums.iter().zip(&classes).map(|(sum, own)| templates.of(sum, own.len())))?)?;
    let owners = Vec::from_iter(labels.indices().iter().map(|&class| class as usize));
    let mut scan = Scan::new(templates.scorer(), probes.block(0..usize::MAX), 1);
    for first in (0..classes.len()).step_by(BLOCK) {
        observer.check()?;
        scan.offer(all.block(first..first + BLOCK), |row, at| Some(first + at).filter(|&class| class != owners[row]))?;
    }
    let others = Vec::from_iter(scan.finish().iter().map(|best| best.first().map(|best| (best.row, best.score))));

    let own_score = |row: usize| {
        let count @ 1.. = classes[owners[row]].len() - 1 else { return Ok(None) };
        let rest = Vec::from_iter(sums[owners[row]].iter().zip(coordinates.row(row)).map(|(sum, own)| sum - own));
        let template = templates.prepare(Embeddings::from_rows([templates.of(&rest, count)])?)?;
        Ok(Some(templates.scorer().score(probes.row(row)?, template.row(0)?)))
    };
    let own = (0..rows.rows()).into_par_iter().map(own_score).collect::<Result<Vec<_>>>()?;
    let twins = twins(&classes, &own, &others);
    let suspect = |row: usize| {
        let ((suggested, score), own_score, class) = (others[row]?, own[row]?, owners[row]);
        let is_twin = || twins.iter().any(|it| it.classes == [class.min(suggested), class.max(suggested)]);
        (score > own_score && !is_twin()).then_some(Suspect { row, suggested, score, own_score })
    };
    let mut suspects = Vec::from_iter((0..rows.rows()).filter_map(suspect));
    // The only classmate of a wrong sample fits its class as badly, but fits no other well. So the latter counts double.
    suspects.sort_by(|a, b| (2.0 * b.score - b.own_score).total_cmp(&(2.0 * a.score - a.own_score)));
    Ok(Findings { suspects, duplicates: duplicates(scorer, &coordinates, observer)?, twins })
}

/// Most samples of each have the other as their best other class, and fit it no worse than a quarter of the samples fit
/// their own.
fn twins(classes: &[Vec<usize>], own: &[Option<f64>], others: &[Option<(usize, f64)>]) -> Vec<Twins> {
    let favourite = |rows: &Vec<usize>| {
        let mut scores = BTreeMap::<usize, Vec<f64>>::new();
        rows.iter()
            .filter_map(|&row| others[row])
            .for_each(|(class, score)| scores.entry(class).or_default().push(score));
        scores.into_iter().find(|(_, scores)| 2 * scores.len() > rows.len())
    };
    let (favourites, usual) =
        (Vec::from_iter(classes.iter().map(favourite)), quantile(own.iter().flatten().copied(), 0.25));
    let pair = |first: usize| {
        let (second, there) = favourites[first].as_ref().filter(|(second, _)| *second > first)?;
        let (_, back) = favourites[*second].as_ref().filter(|(class, _)| *class == first)?;
        let within =
            quantile([first, *second].iter().flat_map(|&class| &classes[class]).filter_map(|&row| own[row]), 0.25);
        let score = quantile(there.iter().chain(back).copied(), 0.5)?;
        (score >= usual?.min(within.unwrap_or(f64::INFINITY))).then_some(Twins { classes: [first, *second], score })
    };
    let mut twins = Vec::from_iter((0..classes.len()).filter_map(pair));
    twins.sort_by(|a, b| b.score.total_cmp(&a.score));
    twins
}

fn duplicates(scorer: &AnyScorer, coordinates: &Embeddings, observer: &dyn Observer) -> Result<Vec<Duplicate>> {
    let euclidean = LearnedMetric::plain_euclidean(coordinates.dimensions())?;
    let distance: &dyn Scorer = if let AnyScorer::Learned(own) = scorer { own } else { &euclidean };
    let mut pairs = Vec::new();
    for (row, nearest) in Index::new(distance, coordinates)?.leave_one_out(1, observer)?.enumerate() {
        pairs.extend(nearest?.first().map(|other| ([row.min(other.row), row.max(other.row)], other.score.abs())));
    }
    let usual = quantile(pairs.iter().map(|pair| pair.1).filter(|&distance| distance > 0.0), 0.5).unwrap_or(1.0);
    pairs.retain(|pair| pair.1 <= NEAR * usual);
    pairs.sort_by_key(|pair| pair.0);
    pairs.dedup_by_key(|pair| pair.0);
    pairs.sort_by(|a, b| a.1.total_cmp(&b.1));
    Ok(pairs.into_iter().map(|(rows, distance)| Duplicate { rows, distance: distance / usual }).collect())
}

fn quantile(values: impl Iterator<Item = f64>, share: f64) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values.get((share * values.len() as f64) as usize).copied()
}
