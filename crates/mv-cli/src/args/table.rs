//! The flags that say how to read data.

use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use multiverse::{Cohort, Data, Reading};

#[derive(clap::Args)]
#[command(next_help_heading = "Tables")]
pub struct TableArgs {
    /// The column of classes, by name or from 1 [default: label, class, target or y, else the only one of text]
    #[arg(long, value_name = "NAME|N")]
    label_column: Option<String>,
    /// The column of ids [default: id, else an unnamed index, else row numbers from 0]
    #[arg(long, value_name = "NAME|N")]
    id_column: Option<String>,
    /// Columns to leave out: names, numbers or ranges, such as date,3-5
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    ignore_columns: Vec<String>,
    /// Labels in a file of their own: .npy, one label a line, or `id label` lines
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct InputArgs {
    /// Leave out images that do not decode, with a warning for each
    #[arg(long, help_heading = "Images")]
    skip_unreadable: bool,
    #[command(flatten)]
    table: TableArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Normalisation")]
pub struct CohortArgs {
    /// Normalise the scores (AS-norm) against these rows, which should be of other classes
    #[arg(long, value_name = "DATA")]
    cohort: Option<PathBuf>,
    /// How many of each side's highest cohort scores give its mean and deviation
    #[arg(long, value_name = "N", default_value_t = Cohort::TOP, requires = "cohort")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(2..))]
    cohort_top: usize,
}

impl TableArgs {
    /// A command's first file.
    pub fn data(&self, path: PathBuf) -> Data {
        self.other_data(path, self.labels.clone())
    }

    /// A further file has the same columns, but the first one's labels do not fit it.
    pub fn other_data(&self, path: PathBuf, labels: Option<PathBuf>) -> Data {
        Data::from(path).with(Reading {
            label_column: self.label_column.clone(),
            id_column: self.id_column.clone(),
            ignore_columns: self.ignore_columns.clone(),
            labels,
            skip_unreadable: false,
        })
    }
}

impl InputArgs {
    pub fn data(&self, path: PathBuf) -> Data {
        self.other_data(path, self.table.labels.clone())
    }

    pub fn other_data(&self, path: PathBuf, labels: Option<PathBuf>) -> Data {
        let mut data = self.table.other_data(path, labels);
        data.reading.skip_unreadable = self.skip_unreadable;
        data
    }
}

impl CohortArgs {
    pub fn cohort(self, table: &TableArgs) -> Option<Cohort> {
        self.cohort.map(|path| Cohort { data: table.other_data(path, None), top: self.cohort_top })
    }
}
