//! `query-audit compare`.

use std::io;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use query_audit_shared::compare::{Comparison, compare};
use query_audit_shared::config::FailOn;
use query_audit_shared::report::terminal::printable;

use crate::files;
use crate::output::{self, Output, notice};

#[derive(Args)]
#[command(after_help = "\
Exit status: 0 nothing introduced, 1 the candidate introduces a finding at or above --fail-on, 2 a side is empty or \
incomplete.")]
pub struct Arguments {
    /// The run before the change, saved with --format json. Several files are merged
    #[arg(long, value_name = "RUN.json", required = true, num_args = 1..)]
    baseline: Vec<PathBuf>,
    /// The run after it
    #[arg(long, value_name = "RUN.json", required = true, num_args = 1..)]
    candidate: Vec<PathBuf>,
    /// The severity from which an introduced finding fails [default: the candidate's own, or error if that is never]
    #[arg(long, value_name = "SEVERITY", value_parser = output::fail_on_parser())]
    fail_on: Option<FailOn>,
    #[command(flatten)]
    output: Output<Comparison>,
}

pub fn main(arguments: Arguments) -> Result<u8> {
    let (baseline, candidate) = (files::run(&arguments.baseline)?, files::run(&arguments.candidate)?);
    // A run is saved with `--fail-on never` so that the job gets as far as this, which must then not pass everything.
    let fail_on = arguments.fail_on.or((candidate.fail_on == FailOn::Never).then_some(FailOn::Error));
    let comparison = compare(&baseline, &candidate, fail_on);
    arguments.output.destination(io::stdout())?.print(&comparison)?;
    if let Some(problem) = &comparison.problem {
        notice(printable(problem));
    }
    Ok(output::status(comparison.verdict))
}
