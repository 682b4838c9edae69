//! `query-audit report`.

use std::io;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use crate::files;
use crate::output::Reporting;
use crate::source::Source;

#[derive(Args)]
#[command(after_help = "Exit status: 0 clean, 1 findings, 2 incomplete.")]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
    /// Loaded into the server first [default: query_audit.baseline.json, if there is one]
    #[arg(long, value_name = "FILE", conflicts_with = "files")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    reporting: Reporting,
}

pub fn main(arguments: Arguments) -> Result<u8> {
    let mut run = arguments.source.read(|| files::baseline(arguments.baseline.as_deref()))?;
    arguments.reporting.deliver(&mut run, &mut arguments.reporting.destination(io::stdout())?)
}
