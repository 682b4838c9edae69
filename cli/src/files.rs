//! Reads run files and baselines.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use query_audit_shared::baseline::Baseline;
use query_audit_shared::report::{JsonFile, RunFile};

pub const USUAL_BASELINE: &str = "query_audit.baseline.json";

/// The files of one run, merged.
pub fn run(paths: &[PathBuf]) -> Result<RunFile> {
    ensure!(
        !paths.iter().any(|path| path.to_string_lossy().contains("://")),
        "a server's URL is no run file: for `report` and `baseline` it goes after --url"
    );
    RunFile::merge(paths.iter().map(|path| read(path)).collect::<Result<_>>()?).context("name a run file")
}

/// The JSON of the named baseline, or else of the working directory's, if it has one. It has no spaces, for the sake
/// of MySQL's `max_allowed_packet`.
pub fn baseline(named: Option<&Path>) -> Result<Option<String>> {
    named_or_usual(named, USUAL_BASELINE).map(|path| Ok(serde_json::to_string(&read::<Baseline>(path)?)?)).transpose()
}

/// A broken link is there, so that reading it fails.
pub fn named_or_usual<'a>(named: Option<&'a Path>, usual: &'a str) -> Option<&'a Path> {
    named.or(Some(Path::new(usual)).filter(|usual| usual.exists() || usual.is_symlink()))
}

fn read<T: JsonFile>(path: &Path) -> Result<T> {
    let (name, mut bytes) = (|| path.display().to_string(), Vec::new());
    let unreadable = || format!("cannot read {}", name());
    let file = File::open(path).with_context(unreadable)?;
    T::check_size(file.metadata().with_context(unreadable)?.len()).with_context(name)?;
    // A pipe does not tell its size.
    file.take(T::MAX_BYTES as u64 + 1).read_to_end(&mut bytes).with_context(unreadable)?;
    T::parse(&bytes).with_context(name)
}
