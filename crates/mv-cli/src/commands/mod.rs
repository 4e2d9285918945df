//! One command per file: its flags, the workflow that they set up, and what it prints.

mod audit;
mod bench;
mod check_device;
mod classify;
mod cluster;
mod compare;
mod completions;
mod demo;
mod diagnose;
mod draw;
mod embed;
mod enrol;
mod eval;
mod export;
mod faces;
mod fit;
mod gallery;
mod identify;
mod inspect;
mod project;
mod same;
mod sample_data;
mod score;
mod search;
mod serve;
mod spectrum;
mod train;
mod transfer;

use anyhow::Result;

use crate::context::Context;

#[derive(clap::Subcommand)]
pub enum Command {
    Demo(demo::Demo),
    Compare(compare::Compare),
    Same(same::Same),
    #[command(visible_alias = "enroll")]
    Enrol(enrol::Enrol),
    Identify(identify::Identify),
    #[command(subcommand)]
    Gallery(gallery::Gallery),
    Serve(serve::Serve),
    Cluster(cluster::Cluster),
    Audit(audit::Audit),
    Transfer(Box<transfer::Transfer>),
    Train(train::Train),
    Embed(embed::Embed),
    Faces(faces::Faces),
    Export(export::Export),
    Fit(fit::Fit),
    Score(score::Score),
    Search(search::Search),
    Classify(classify::Classify),
    Project(project::Project),
    #[command(subcommand)]
    Eval(eval::Eval),
    Spectrum(spectrum::Spectrum),
    Diagnose(diagnose::Diagnose),
    Inspect(inspect::Inspect),
    Draw(draw::Draw),
    Bench(bench::Bench),
    CheckDevice(check_device::CheckDevice),
    SampleData(sample_data::SampleData),
    Completions(completions::Completions),
}

impl Command {
    /// `definition` is that of the whole command line.
    pub fn run(self, context: &Context, definition: fn() -> clap::Command) -> Result<()> {
        match self {
            Self::Demo(command) => command.run(context),
            Self::Compare(command) => command.run(context),
            Self::Same(command) => command.run(context),
            Self::Enrol(command) => command.run(context),
            Self::Identify(command) => command.run(context),
            Self::Gallery(command) => command.run(context),
            Self::Serve(command) => command.run(context),
            Self::Cluster(command) => command.run(context),
            Self::Audit(command) => command.run(context),
            Self::Transfer(command) => command.run(context),
            Self::Train(command) => command.run(context),
            Self::Embed(command) => command.run(context),
            Self::Faces(command) => command.run(context),
            Self::Export(command) => command.run(context),
            Self::Fit(command) => command.run(context),
            Self::Score(command) => command.run(context),
            Self::Search(command) => command.run(context),
            Self::Classify(command) => command.run(context),
            Self::Project(command) => command.run(context),
            Self::Eval(command) => command.run(context),
            Self::Spectrum(command) => command.run(context),
            Self::Diagnose(command) => command.run(context),
            Self::Inspect(command) => command.run(context),
            Self::Draw(command) => command.run(context),
            Self::Bench(command) => command.run(context),
            Self::CheckDevice(command) => command.run(context),
            Self::SampleData(command) => command.run(context),
            Self::Completions(command) => command.run(definition()),
        }
    }
}
