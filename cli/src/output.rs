//! How a run is printed, and the exit status that it earns.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use query_audit_shared::config::FailOn;
use query_audit_shared::report::{self, RunFile, Verdict};

pub const CLEAN: u8 = 0;
pub const FAILED: u8 = 1;
/// Also the status of any error of ours.
pub const INCOMPLETE: u8 = 2;

#[derive(Args)]
pub struct Reporting {
    /// The severity from which a finding fails the run [default: the configuration's, or error]
    #[arg(long, value_name = "SEVERITY", value_parser = fail_on_parser())]
    pub fail_on: Option<FailOn>,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Write the report to this file
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// For people
    Text,
    /// The run file, which `report` reads
    Json,
}

fn fail_on_parser() -> impl TypedValueParser<Value = FailOn> {
    PossibleValuesParser::new(["error", "warning", "never"]).try_map(|name| serde_json::from_value(name.into()))
}

impl Reporting {
    /// Opens `--output`, emptying it, or else returns `usual`.
    pub fn destination(&self, usual: impl Write + 'static) -> Result<Box<dyn Write>> {
        let Some(path) = &self.output else { return Ok(Box::new(usual)) };
        Ok(Box::new(File::create(path).with_context(|| format!("cannot write {}", path.display()))?))
    }

    /// Applies `--fail-on`, prints the run, and returns its exit status.
    pub fn deliver(&self, run: &mut RunFile, destination: &mut dyn Write) -> Result<u8> {
        if let Some(fail_on) = self.fail_on {
            run.verdict = run.verdict_at(fail_on);
            run.fail_on = fail_on;
        }
        let text = match self.format {
            Format::Text => report::text(run),
            Format::Json => run.to_json(),
        };
        print(destination, &text).context("cannot write the report")?;
        if let (Some(_), Some(problem)) = (&self.output, &run.problem) {
            notice(format_args!("the run is incomplete: {problem}"));
        }
        Ok(match run.verdict {
            Verdict::Clean => CLEAN,
            Verdict::Failed => FAILED,
            Verdict::Incomplete => INCOMPLETE,
        })
    }
}

/// Ends the text with one line break. A reader that left early, as `head` does, is no error.
pub fn print(destination: &mut dyn Write, text: &str) -> io::Result<()> {
    match writeln!(destination, "{}", text.trim_end()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Unlike `eprintln!`, this does not panic once the terminal is gone.
pub fn notice(message: impl Display) {
    let _ = writeln!(io::stderr(), "query-audit: {message}");
}
