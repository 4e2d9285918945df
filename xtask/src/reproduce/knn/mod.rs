//! Experiments that compare k-NN methods on tables, through `multiverse eval knn`.

mod data;
mod recipe;
mod report;
mod runs;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use self::data::Data;
use self::recipe::{CrossValidation, Recipe, Table};
use self::report::{MethodResult, Results, TableResults};
use self::runs::Runner;
use super::publish::prepare_results_folder;
use crate::binary::Binary;
use crate::dataset::{self, CopiesArgument, Located, Manifest};
use crate::project::Project;

/// A recipe whose data are ready.
pub struct Comparison {
    experiment: String,
    recipe: Recipe,
    credit: Option<String>,
    /// For each of the recipe's tables.
    data: Vec<Data>,
    out: PathBuf,
}

/// What `multiverse draw --json` prints.
#[derive(Deserialize)]
struct Drawn {
    files: Vec<PathBuf>,
}

/// Whether this recipe is a comparison, and not a transfer.
pub fn describes(project: &Project, experiment: &str) -> Result<bool> {
    Ok(project.recipes().read::<toml::Table>(experiment)?.contains_key("method"))
}

impl Comparison {
    pub fn prepare(project: &Project, experiment: &str, copies: &CopiesArgument, out: PathBuf) -> Result<Self> {
        let recipe: Recipe = project.recipes().read(experiment)?;
        let file = project.recipes().file(experiment);
        ensure!(
            !recipe.methods.is_empty() && !recipe.tables.is_empty(),
            "{} needs a method and a table",
            file.display()
        );
        let manifest = recipe.dataset.as_ref().map(|name| Manifest::load(project, name)).transpose()?;
        let parts = match &manifest {
            Some(manifest) => dataset::locate(project, manifest, copies)?,
            None => Located::new(),
        };
        prepare_results_folder(&out)?;
        let prepare = |table: &Table| {
            data::prepare(project, table, &parts, &out.join("data"))
                .with_context(|| format!("cannot prepare the table {} of {}", table.name, file.display()))
        };
        let data = recipe.tables.iter().map(prepare).collect::<Result<_>>()?;
        let credit = manifest.map(|manifest| format!("Data: {} ({}).", manifest.credit, manifest.licence));
        Ok(Self { experiment: experiment.into(), recipe, credit, data, out })
    }

    pub fn run(&self, binary: &Binary) -> Result<()> {
        let mut runner = Runner::new(binary, self.out.join("runs"))?;
        let compare = |(table, data)| self.compare(&mut runner, table, data);
        let tables: Vec<_> = self.recipe.tables.iter().zip(&self.data).map(compare).collect::<Result<_>>()?;
        let mut results = Results {
            experiment: &self.experiment,
            title: &self.recipe.title,
            notes: self.notes(&tables),
            tables,
            commands: runner.commands,
            plots: Vec::new(),
        };
        if self.recipe.pictures {
            let folder = Path::new("pictures");
            let drawn: Drawn = binary.run(&["draw".into()], Some(&self.out.join(folder)))?;
            results.commands.push("multiverse draw --out pictures".into());
            results.plots.extend(drawn.files.iter().filter_map(|file| Some(folder.join(file.file_name()?))));
        }
        results.publication(&self.out)?.publish(&self.out, &results)
    }

    fn compare<'a>(&'a self, runner: &mut Runner<'_>, table: &'a Table, data: &Data) -> Result<TableResults<'a>> {
        let CrossValidation { folds, repeats } = self.recipe.cross_validation;
        let protocol = if table.test_on_rest { String::new() } else { format!("--folds {folds} --repeats {repeats}") };
        let mut runs: Vec<MethodResult<'_>> = Vec::new();
        for method in &self.recipe.methods {
            let flags = format!("{} {} {protocol} {}", method.arguments, self.recipe.arguments, table.arguments);
            let run = runner.evaluate(data, &flags)?;
            let paired = runs.first().map(|baseline| run.less(&baseline.run)).transpose();
            let (difference, points) = paired.with_context(|| format!("cannot compare on {}", table.name))?.unzip();
            runs.push(MethodResult { method: &method.name, run, difference, points });
        }
        Ok(TableResults { name: &table.name, test_rows: data.test_rows, runs })
    }

    fn notes(&self, results: &[TableResults<'_>]) -> Vec<String> {
        let Recipe { description, methods, tables, cross_validation, .. } = &self.recipe;
        let CrossValidation { folds, repeats } = cross_validation;
        let mut notes = vec![
            description.clone(),
            format!(
                "Figures are in %. In brackets: the difference from {}, ± its paired standard error.",
                methods[0].name
            ),
            format!(
                "Means are over stratified {folds}-fold cross-validation, repeated {repeats} times. \
                 Repeated folds overlap, so these errors are optimistic."
            ),
        ];
        for (table, results) in tables.iter().zip(results) {
            let name = &table.name;
            notes.extend(table.train_lines.zip(results.test_rows).map(|(train, test)| {
                format!("For {name} the split is fixed: {train} training and {test} test rows, with errors over the test rows.")
            }));
            notes.extend(table.note.clone());
        }
        let outside = results.iter().flat_map(|table| table.runs.iter().map(move |result| (table.name, result)));
        let outside = Vec::from_iter(outside.filter_map(|(name, result)| {
            let count = result.run.outside_domain();
            (count > 0).then(|| format!("{count} for {} on {name}", result.method))
        }));
        if !outside.is_empty() {
            notes.push(format!("Queries outside the hyperbolic domain: {}.", outside.join(", ")));
        }
        notes.extend(self.credit.clone());
        notes
    }
}
