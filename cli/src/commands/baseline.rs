//! `query-audit baseline`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::Args;
use query_audit_shared::baseline::Baseline;
use query_audit_shared::json_file::{JsonFile, to_json};
use query_audit_shared::report::Verdict;

use crate::files::{self, USUAL_BASELINE};
use crate::output::notice;
use crate::source::Source;

#[derive(Args)]
#[command(after_help = "\
The run's findings become acknowledged, and its tests' counts are those that query-count-regression compares with.
Exit status: 0 written, 2 not written, as when the run is incomplete.")]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
    /// The file to replace
    #[arg(long, short, value_name = "FILE", default_value = USUAL_BASELINE)]
    output: PathBuf,
}

pub fn main(arguments: Arguments) -> Result<()> {
    let (run, path) = (arguments.source.read(|| Ok(None))?, arguments.output.display());
    if run.verdict == Verdict::Incomplete {
        bail!("the run is incomplete, so {path} was not written: {}", run.problem.unwrap_or_default());
    }
    let baseline = Baseline::of(&run);
    let json = to_json(&baseline) + "\n";
    Baseline::check_size(json.len() as u64).with_context(|| format!("cannot write {path}"))?;
    files::replace(&arguments.output, &json).with_context(|| format!("cannot write {path}"))?;
    notice(format_args!("wrote {path}, with {}", baseline.summary()));
    Ok(())
}
