//! The run that a command is about: a server's current one, or saved ones.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use query_audit_shared::report::RunFile;

use crate::address::Address;
use crate::audited::{Audited, parse_run};
use crate::{configuration, files};

#[derive(Args)]
pub struct Source {
    /// The server to read from [default: $QUERY_AUDIT_URL]
    #[arg(long, conflicts_with = "files")]
    url: Option<String>,
    /// Loaded into the server first [default: query_audit.toml, if there is one]
    #[arg(long, value_name = "FILE", conflicts_with = "files")]
    config: Option<PathBuf>,
    /// A run that was saved with --format json. Several, such as CI shards, are merged
    #[arg(value_name = "RUN.json")]
    files: Vec<PathBuf>,
}

impl Source {
    /// `baseline` gives the one to load into a server first.
    pub fn read(&self, baseline: impl FnOnce() -> Result<Option<String>>) -> Result<RunFile> {
        if !self.files.is_empty() {
            return files::run(&self.files);
        }
        let url = self.url.clone().or_else(|| env::var("QUERY_AUDIT_URL").ok());
        let address = Address::parse(&url.context("name a run file, or a server with --url")?)?;
        let (toml, baseline) = (configuration::read(self.config.as_deref())?, baseline()?);
        let mut server = Audited::connect(&address)?;
        if let Some(toml) = toml {
            server.configure(&toml)?;
        }
        if let Some(json) = baseline {
            server.set_baseline(&json)?;
        }
        parse_run(&server.read_run()?)
    }
}
