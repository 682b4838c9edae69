//! The `query-audit` command.

mod address;
mod advise;
mod audited;
mod commands;
mod configuration;
mod connection;
mod files;
mod formats;
mod libraries;
mod manual;
mod output;
mod signals;
mod source;
mod suite;
mod throwaway;
mod tls;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::{baseline, compare, install, report, rules, run};
use crate::signals::Interrupted;

/// Finds N+1 loops, missing indexes and dangerous SQL in any test suite, from inside the database.
#[derive(Parser)]
#[command(name = "query-audit", version)]
enum Command {
    /// Run a command against a throwaway audited server, and report what it found
    Run(run::Arguments),
    /// Print a server's current run, or saved ones
    Report(report::Arguments),
    /// Acknowledge a run's findings and counts, so that only what is new fails
    Baseline(baseline::Arguments),
    /// Show what changed between two saved runs
    Compare(compare::Arguments),
    /// Measure what makes slow queries faster, on a database with realistic data
    Advise(advise::Arguments),
    /// List the rules, or explain one
    Rules(rules::Arguments),
    /// Install query_audit into a running server on this machine
    Install(install::Arguments),
    /// What the scripts in a throwaway server's folder call
    #[command(hide = true)]
    Throwaway(throwaway::control::Arguments),
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Run(arguments) => run::main(arguments),
        Command::Report(arguments) => report::main(arguments),
        Command::Baseline(arguments) => baseline::main(arguments).map(|()| output::CLEAN),
        Command::Compare(arguments) => compare::main(arguments),
        Command::Advise(arguments) => advise::main(arguments),
        Command::Rules(arguments) => rules::main(arguments).map(|()| output::CLEAN),
        Command::Install(arguments) => install::main(arguments).map(|()| output::CLEAN),
        Command::Throwaway(arguments) => throwaway::control::main(arguments).map(|()| output::CLEAN),
    };
    ExitCode::from(result.unwrap_or_else(|error| {
        if let Some(interrupted) = error.downcast_ref::<Interrupted>() {
            return interrupted.die();
        }
        output::notice(format_args!("{error:#}"));
        output::INCOMPLETE
    }))
}
