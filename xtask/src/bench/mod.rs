//! `cargo xtask bench`: time the parts, compare with other times, or race the peers.

mod compare;
mod peers;
mod race;
mod record;
mod suite;

use std::path::PathBuf;

use anyhow::{Result, ensure};

use self::compare::Comparison;
use self::record::Record;
use self::suite::Suite;
use crate::console;
use crate::project::{Project, prepare_folder};
use crate::usage::UsageError;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only the benchmarks whose names match this regular expression
    #[arg(default_value = ".")]
    filter: String,
    /// The JSON file to write
    #[arg(long, value_name = "FILE", default_value = "results/bench.json")]
    out: PathBuf,
    /// Compare with the times in an earlier JSON file from this machine, and fail on a regression
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Build this commit too, time the two in turns, and fail on a regression
    #[arg(long, value_name = "COMMIT", conflicts_with = "baseline")]
    against: Option<String>,
    /// Times that each benchmark is run
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..=100))]
    rounds: u32,
    /// A slowdown counts from this share on
    #[arg(long, value_name = "SHARE", default_value_t = 0.15)]
    tolerance: f64,
    /// Instead, install other software and print our speed as a ratio to it [default: all]
    #[arg(long, value_name = "NAMES", value_enum, value_delimiter = ',', num_args = 0.., conflicts_with_all = ["filter", "out", "baseline", "against"])]
    peers: Option<Vec<peers::Peer>>,
    /// With --peers, use this multiverse binary instead of building one
    #[arg(long, value_name = "PATH", requires = "peers")]
    binary: Option<PathBuf>,
}

pub fn run(project: &Project, arguments: &Arguments) -> Result<()> {
    if let Some(chosen) = &arguments.peers {
        return peers::run(project, chosen, arguments.binary.as_deref(), arguments.rounds);
    }
    if !(0.0..=10.0).contains(&arguments.tolerance) {
        return Err(UsageError("--tolerance must be from 0 to 10, such as 0.15".into()).into());
    }
    let mut ours = Record::of_commit(project, None)?;
    let mut theirs = match (&arguments.baseline, &arguments.against) {
        (Some(file), _) => Some(Record::read_baseline(file, &ours)?),
        (_, Some(commit)) => Some(Record::of_commit(project, Some(commit))?),
        _ => None,
    };
    arguments.out.parent().filter(|folder| !folder.as_os_str().is_empty()).map(prepare_folder).transpose()?;
    let suite = Suite::build(project)?;
    let other_suite = theirs.as_ref().filter(|_| arguments.against.is_some());
    let other_suite = other_suite.map(|record| Suite::build_commit(project, &record.commit)).transpose()?;

    // A suspect gets twice as many rounds again, since one fast round is enough to clear it.
    let mut filter = arguments.filter.clone();
    for round in 1..=3 * arguments.rounds {
        if round > arguments.rounds {
            let Some(theirs) = &theirs else { break };
            let comparison = Comparison::new(theirs, &ours, arguments.tolerance);
            if comparison.regressions().is_empty() {
                break;
            }
            filter = suite::exactly(&comparison.regressions());
        }
        console::note(format!("Round {round}"));
        if let (Some(suite), Some(theirs)) = (&other_suite, &mut theirs) {
            theirs.add(suite.time(&filter)?);
        }
        ours.add(suite.time(&filter)?);
        ensure!(!ours.seconds.is_empty(), "no benchmark's name matches `{filter}`");
    }

    let Some(theirs) = &theirs else {
        ours.write(&arguments.out)?;
        return console::result(ours.table());
    };
    let comparison = Comparison::new(theirs, &ours, arguments.tolerance);
    console::result(comparison.table())?;
    let regressions = comparison.regressions();
    // The baseline is not to be replaced by the times that failed against it.
    if regressions.is_empty() || !arguments.baseline.as_ref().is_some_and(|file| is_same_file(file, &arguments.out)) {
        ours.write(&arguments.out)?;
    }
    ensure!(comparison.compares_any(), "{} has none of these benchmarks, so nothing was compared", theirs.commit);
    ensure!(regressions.is_empty(), "slower than {} beyond noise: {}", theirs.commit, regressions.join(", "));
    Ok(())
}

fn is_same_file(a: &std::path::Path, b: &std::path::Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}
