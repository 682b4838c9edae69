//! Finds and checks `query_audit.toml`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use query_audit_shared::config::Config;

const USUAL_FILE: &str = "query_audit.toml";

/// The text of the named file, or else of the working directory's, if it has one.
pub fn read(named: Option<&Path>) -> Result<Option<String>> {
    let path = named.unwrap_or(Path::new(USUAL_FILE));
    if named.is_none() && !path.exists() && !path.is_symlink() {
        return Ok(None);
    }
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Config::parse(&text).with_context(|| path.display().to_string())?;
    Ok(Some(text))
}
