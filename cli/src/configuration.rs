//! Finds and checks `query_audit.toml`.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use query_audit_shared::config::Config;

use crate::files::named_or_usual;

const USUAL_FILE: &str = "query_audit.toml";

/// The text of the named file, or else of the working directory's, if it has one.
pub fn read(named: Option<&Path>) -> Result<Option<String>> {
    let Some(path) = named_or_usual(named, USUAL_FILE) else { return Ok(None) };
    let text = File::open(path).and_then(Config::read).with_context(|| format!("cannot read {}", path.display()))?;
    Config::parse(&text).with_context(|| path.display().to_string())?;
    Ok(Some(text))
}
