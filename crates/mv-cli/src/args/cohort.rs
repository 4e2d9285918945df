//! The flags of score normalisation.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::RangedU64ValueParser;
use mv_linalg::Embeddings;

use super::{Context, TableArgs};
use crate::columns::Columns;

#[derive(clap::Args)]
#[command(next_help_heading = "Normalisation")]
pub struct CohortArgs {
    /// Normalise the scores (AS-norm) against these rows, which should be of other classes
    #[arg(long, value_name = "DATA")]
    cohort: Option<PathBuf>,
    /// How many of each side's highest cohort scores give its mean and deviation
    #[arg(long, value_name = "N", default_value_t = 300, requires = "cohort")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(2..))]
    pub cohort_top: usize,
}

impl CohortArgs {
    /// The cohort for `data`, if one is asked for.
    pub fn read(
        &self,
        data: &Embeddings,
        columns: &mut Columns,
        table: &TableArgs,
        context: &Context,
    ) -> Result<Option<Embeddings>> {
        let Some(path) = &self.cohort else { return Ok(None) };
        let (cohort, file) = (columns.align(table.read_queries(path, context)?, path)?, path.display());
        ensure!(cohort.rows() >= 2, "{file} has {} row(s), and a cohort needs at least 2; give more", cohort.rows());
        if let Some((own, others)) = data.labels().zip(cohort.labels()) {
            let own: HashSet<&String> = own.class_names().iter().collect();
            let shared = others.class_names().iter().filter(|name| own.contains(name)).count();
            if shared > 0 {
                context.progress.warn(&format!("{file} shares {shared} class(es) with the data; a cohort should not"));
            }
        }
        Ok(Some(cohort))
    }
}
