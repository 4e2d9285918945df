//! Retrieval as a web page.

use anyhow::Result;
use mv_core::Observer;
use mv_eval::Retrieval;
use mv_linalg::Embeddings;
use mv_metric::{AnyScorer, Gallery};
use rand::Rng;

use super::RECALL_RANKS;
use crate::args::Context;
use crate::figures::Estimate;
use crate::report::{self, Items, Mistake, Page, Section, Table, count};

const RESAMPLES: usize = 1000;
/// As for verification: fewer classes allow only a handful of different resamples.
const LEAST_CLASSES: usize = 5;
/// The recalls, R-precision and MAP@R.
const FIGURES: usize = RECALL_RANKS.len() + 2;

pub struct Searched<'a> {
    pub name: &'a str,
    pub data: &'a Embeddings,
    pub items: Items<'a>,
    pub scorer: &'a AnyScorer,
    pub scorer_name: &'a str,
    pub found: &'a Retrieval,
}

/// One query's part in the means that [`Retrieval`] holds.
struct Query {
    /// The query and its nearest other row.
    nearest: Mistake,
    figures: [f64; FIGURES],
}

impl Searched<'_> {
    pub fn page(&self, last: Section, context: &Context) -> Result<Page> {
        let (labels, queries) = (self.data.require_labels()?, self.queries(&context.progress)?);
        let mut classes = vec![Vec::new(); labels.class_count()];
        queries.iter().for_each(|query| classes[labels.indices()[query.nearest.rows.0] as usize].push(query));
        classes.retain(|queries| !queries.is_empty());
        let by_class = classes.len() >= LEAST_CLASSES;
        let groups = if by_class { classes } else { queries.iter().map(|query| vec![query]).collect() };
        let values = self.found.recall_at.values().copied().chain([self.found.r_precision, self.found.map_at_r]);
        let estimates: Vec<_> = values
            .zip(intervals(&groups, context.seed))
            .map(|(value, (low, high))| Estimate { value, low: Some(low), high: Some(high) })
            .collect();

        let mut table = Table::new(["Figure", "Value"]);
        let names = RECALL_RANKS.map(|rank| format!("Recall@{rank}")).into_iter();
        let names = names.chain(["R-precision", "MAP@R"].map(String::from));
        names.zip(&estimates).for_each(|(name, estimate)| table.row(name, [estimate.cell()]));
        let results = Section::new("Results").text(
            "Small figures are 95% intervals. Recall@K is the share of queries with a row of their class among the K \
             nearest. R-precision is the share of such rows among the R nearest, where R is how many there are. \
             MAP@R also rewards finding them first.",
        );
        let nearest = || queries.iter().map(|query| query.nearest);
        let classes_of = |pair: Mistake| (labels.name_of(pair.rows.0), labels.name_of(pair.rows.1));
        let wrong: Vec<_> = nearest().filter(|&pair| classes_of(pair).0 != classes_of(pair).1).collect();
        let sides = [("Query", self.items), ("Nearest row", self.items)];
        let worst = Section::new("Worst queries")
            .text(format!(
                "The nearest row is of another class for {} of the {} queries. The worst are those where it scored \
                 highest. Wrong labels and duplicates tend to show up here.",
                count(wrong.len()),
                count(queries.len())
            ))
            .with(report::mistakes(&report::worst_neighbours(wrong, true), sides));

        let confusions = report::confusions(nearest().map(classes_of), "Class of the nearest row");
        let mut sections = vec![results.with(table), confusions, worst];
        sections.extend(report::survey(self.name, self.data, self.scorer, self.scorer_name)?);
        sections.push(last);
        let mut caveats = match by_class {
            true => report::class_caveats(groups.len(), &estimates[0]),
            false => vec![
                "There are too few classes to resample, so the intervals come from resampling the queries. \
                           They say nothing about other classes."
                    .into(),
            ],
        };
        caveats.push("Retrieval gets harder with more classes, so compare figures only on the same data.".into());
        let finding = format!(
            "By {}, the nearest other row is of the query's own class for {} of {} queries.",
            self.scorer_name,
            report::share(&estimates[0]),
            count(queries.len())
        );
        let subject = format!("Each row of {}, searched for among the others", self.name);
        Ok(Page { title: "Retrieval", subject, findings: vec![finding], caveats, sections })
    }

    fn queries(&self, observer: &dyn Observer) -> Result<Vec<Query>> {
        let labels = self.data.require_labels()?;
        let others: Vec<usize> = labels.rows_by_class().iter().map(|rows| rows.len().saturating_sub(1)).collect();
        let depth = others.iter().copied().chain(RECALL_RANKS).fold(1, usize::max);
        let (gallery, classes, mut queries) = (Gallery::new(self.scorer, self.data)?, labels.indices(), Vec::new());
        for (row, neighbours) in gallery.leave_one_out(depth, observer)?.enumerate() {
            let (neighbours, r) = (neighbours?, others[classes[row] as usize]);
            let Some(nearest) = neighbours.first().filter(|_| r > 0) else { continue };
            let hits = (1..).zip(&neighbours).filter(|(_, neighbour)| classes[neighbour.row] == classes[row]);
            let ranks: Vec<usize> = hits.map(|(rank, _)| rank).collect();
            let within = &ranks[..ranks.partition_point(|&rank| rank <= r)];
            let precisions = (1..).zip(within).map(|(found, &rank)| f64::from(found) / rank as f64);
            let mut figures = [0.0; FIGURES];
            let [recalls @ .., r_precision, map_at_r] = &mut figures;
            *recalls = RECALL_RANKS.map(|rank| f64::from(ranks.first().is_some_and(|&first| first <= rank)));
            (*r_precision, *map_at_r) = (within.len() as f64 / r as f64, precisions.sum::<f64>() / r as f64);
            queries.push(Query { nearest: Mistake { rows: (row, nearest.row), score: nearest.score }, figures });
        }
        Ok(queries)
    }
}

/// The middle 95% of each figure's mean, when whole groups of queries are drawn with replacement.
fn intervals(groups: &[Vec<&Query>], seed: u64) -> [(f64, f64); FIGURES] {
    let total = |group: &[&Query]| std::array::from_fn(|at| group.iter().map(|query| query.figures[at]).sum());
    let totals: Vec<(f64, [f64; FIGURES])> = groups.iter().map(|group| (group.len() as f64, total(group))).collect();
    let mut random = mv_core::stream(seed, "retrieval bootstrap", 0);
    let resample = |_| {
        let (mut queries, mut sums) = (0.0, [0.0; FIGURES]);
        for (size, figures) in (0..totals.len()).map(|_| &totals[random.random_range(0..totals.len())]) {
            queries += size;
            sums.iter_mut().zip(figures).for_each(|(sum, figure)| *sum += figure);
        }
        sums.map(|sum| sum / queries)
    };
    let resamples: Vec<_> = (0..RESAMPLES).map(resample).collect();
    std::array::from_fn(|at| {
        let mut means: Vec<f64> = resamples.iter().map(|means| means[at]).collect();
        means.sort_by(f64::total_cmp);
        (means[RESAMPLES / 40], means[RESAMPLES - 1 - RESAMPLES / 40])
    })
}
