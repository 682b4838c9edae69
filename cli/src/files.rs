//! The user's files: reading run files and baselines, and replacing a file whole.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use query_audit_shared::baseline::Baseline;
use query_audit_shared::json_file::JsonFile;
use query_audit_shared::report::RunFile;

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

/// A reader, or a crash, sees the old file or the new one. A link stays a link.
pub fn replace(path: &Path, text: &str) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return fs::write(path, text);
    }
    let target = fs::canonicalize(path).or_else(|_| path::absolute(path))?;
    let folder = target.parent().unwrap_or(&target);
    let mut draft = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    if let Some(old) = old {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(&target)?;
    File::open(folder)?.sync_all()
}
