//! What became of each tested row, as a web page.

use anyhow::Result;
use mv_core::Silent;
use mv_linalg::Embeddings;
use mv_metric::{AnyScorer, Gallery, KnnClassifier};

use crate::figures::Estimate;
use crate::report::{self, Items, Mistake, Page, Sample, Section, Table, count};

/// The normal deviate of a 95% interval.
const Z: f64 = 1.959964;

/// The decisions on each tested row, which the protocols sum up and do not keep.
#[derive(Default)]
pub struct Votes {
    /// A row's own class, and the class that it got.
    classes: Vec<(String, String)>,
    /// Each wrong row, and its nearest voter for the class that it got.
    mistakes: Vec<Mistake>,
    /// The first one used, for the map.
    scorer: Option<AnyScorer>,
}

/// Some rows of a data set.
#[derive(Clone, Copy)]
pub struct Part<'a>(pub &'a Embeddings, pub &'a [usize]);

pub struct Outcome<'a> {
    pub subject: String,
    pub k: usize,
    pub accuracy: f64,
    pub training: &'a Embeddings,
    pub test: &'a Embeddings,
    pub caveats: Vec<String>,
}

impl Votes {
    pub fn add(&mut self, scorer: &AnyScorer, training: Part<'_>, test: Part<'_>, k: usize) -> mv_metric::Result<()> {
        let (voters, queries) = (training.0.select(training.1), test.0.select(test.1));
        let given = KnnClassifier::new(scorer, &voters, k)?.classify(&queries, &Silent)?.labels;
        let (own, votes) = (queries.require_labels()?, voters.require_labels()?);
        self.classes.extend((0..own.len()).map(|row| (own.name_of(row).into(), given.name_of(row).into())));

        let wrong: Vec<usize> = (0..own.len()).filter(|&row| own.name_of(row) != given.name_of(row)).collect();
        if !wrong.is_empty() {
            let gallery = Gallery::new(scorer, &voters)?;
            for (neighbours, &row) in gallery.search(&queries.select(&wrong), k, &Silent)?.zip(&wrong) {
                let nearest = neighbours?.into_iter().find(|voter| votes.name_of(voter.row) == given.name_of(row));
                let mistake = nearest.map(|voter| ((test.1[row], training.1[voter.row]), voter.score));
                self.mistakes.extend(mistake.map(|(rows, score)| Mistake { rows, score }));
            }
        }
        self.scorer.get_or_insert_with(|| scorer.clone());
        Ok(())
    }

    pub fn page(self, outcome: Outcome<'_>, last: Section) -> Result<Page> {
        let Outcome { subject, k, accuracy, training, test, mut caveats } = outcome;
        let (rows, accuracy) = (test.rows(), wilson(accuracy, test.rows() as f64));
        let largest = test.require_labels()?.rows_by_class().iter().map(Vec::len).max().unwrap_or(0);
        let mut table = Table::new(["Figure", "Value"]);
        table.row(format!("{k}-NN accuracy"), [accuracy.cell()]);
        let sides = [("Tested row", Items::of(test, None)), ("Nearest wrong voter", Items::of(training, None))];
        let worst = Section::new("Worst mistakes")
            .text(format!(
                "{} of the {} rows got the wrong class. The worst are those nearest to a row of that class, and may \
                 have a wrong label.",
                count(self.mistakes.len()),
                count(rows)
            ))
            .with(report::mistakes(&report::worst_neighbours(self.mistakes, std::ptr::eq(training, test)), sides));

        let mut sections = vec![
            Section::new("Results").text("The small figures are the 95% interval.").with(table),
            report::confusions(self.classes.iter().map(|(own, given)| (own.as_str(), given.as_str())), "Taken for"),
            worst,
        ];
        if let Some((sample, scorer)) = Sample::of(test).zip(self.scorer) {
            sections.extend(report::maps(&[("tested rows", &sample)], &scorer, "the scorer")?);
        }
        sections.push(last);
        caveats.insert(
            0,
            "The interval covers the choice of tested rows, if they are independent of each other. It \
                           does not cover that of training rows, or of settings that were tuned on these data."
                .into(),
        );
        let finding = format!(
            "A vote of the {k} nearest rows gives the right class to {} of {} rows. Always naming the largest class \
             would get {:.1}%.",
            report::share(&accuracy),
            count(rows),
            100.0 * largest as f64 / rows as f64
        );
        Ok(Page { title: "Nearest-neighbour classification", subject, findings: vec![finding], caveats, sections })
    }
}

/// Wilson's interval, which stays honest when few rows or none are wrong.
fn wilson(share: f64, rows: f64) -> Estimate {
    let prior = Z * Z / rows;
    let middle = (share + prior / 2.0) / (1.0 + prior);
    let reach = (prior * share * (1.0 - share) + prior * prior / 4.0).sqrt() / (1.0 + prior);
    Estimate { value: share, low: Some((middle - reach).max(0.0)), high: Some((middle + reach).min(1.0)) }
}
