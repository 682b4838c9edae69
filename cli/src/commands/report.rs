//! `query-audit report`.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result, bail};
use clap::Args;
use query_audit_shared::report::RunFile;

use crate::address::Address;
use crate::audited::{Audited, parse_run};
use crate::configuration;
use crate::output::Reporting;

#[derive(Args)]
#[command(after_help = "Exit status: 0 clean, 1 findings, 2 incomplete.")]
pub struct Arguments {
    /// The server to read from [default: $QUERY_AUDIT_URL]
    #[arg(long, conflicts_with = "files")]
    url: Option<String>,
    /// Loaded into the server first [default: query_audit.toml, if there is one]
    #[arg(long, value_name = "FILE", conflicts_with = "files")]
    config: Option<PathBuf>,
    #[command(flatten)]
    reporting: Reporting,
    /// A run that was saved with --format json
    #[arg(value_name = "RUN.json")]
    files: Vec<PathBuf>,
}

pub fn main(arguments: Arguments) -> Result<u8> {
    let mut run = match arguments.files.as_slice() {
        [] => {
            let url = arguments.url.or_else(|| env::var("QUERY_AUDIT_URL").ok());
            from_server(&url.context("name a run file, or a server with --url")?, arguments.config.as_deref())?
        }
        [file] => from_file(file)?,
        _ => bail!("this version cannot merge run files: report one at a time"),
    };
    arguments.reporting.deliver(&mut run, &mut arguments.reporting.destination(io::stdout())?)
}

fn from_server(url: &str, config: Option<&Path>) -> Result<RunFile> {
    let toml = configuration::read(config)?;
    let mut server = Audited::connect(&Address::parse(url)?)?;
    if let Some(toml) = toml {
        server.configure(&toml)?;
    }
    parse_run(&server.read_run()?)
}

fn from_file(path: &Path) -> Result<RunFile> {
    if path.to_string_lossy().contains("://") {
        bail!("a server's URL goes after --url");
    }
    let json = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    RunFile::from_json(&json).with_context(|| path.display().to_string())
}
