//! A throwaway server's folder.
//!
//! It is ours, and only `work/` is the server's. So when root runs the server under another account, root never
//! writes or runs anything in a place that this account can change.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result};

const PREFIX: &str = "query-audit-";

/// The user and group number of `nobody`.
const NOBODY: u32 = 65534;

/// The account that the server runs as, if not ours: PostgreSQL refuses root, and no server needs it.
pub fn server_account() -> Option<u32> {
    rustix::process::geteuid().is_root().then_some(NOBODY)
}

/// Whether the server's account can get to the folder. One below /root, for example, it cannot.
pub fn is_reachable(folder: &Path) -> bool {
    let is_open = |folder: &Path| fs::metadata(folder).is_ok_and(|metadata| metadata.permissions().mode() & 0o001 != 0);
    server_account().is_none() || folder.ancestors().all(is_open)
}

/// Makes a folder that all can read, whatever the umask.
pub fn make_open_folder(path: &Path) -> io::Result<()> {
    fs::create_dir(path)?;
    fs::set_permissions(path, Permissions::from_mode(0o755))
}

#[derive(Clone)]
pub struct Folder(PathBuf);

impl Folder {
    pub fn create() -> Result<Folder> {
        let preferred = env::temp_dir();
        let preferred =
            preferred.canonicalize().with_context(|| format!("cannot use TMPDIR, {}", preferred.display()))?;
        let parent = if is_reachable(&preferred) { &preferred } else { Path::new("/tmp") };
        let create = || {
            let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent)?;
            let mode = if server_account().is_some() { 0o711 } else { 0o700 };
            fs::set_permissions(&folder, Permissions::from_mode(mode))?;
            let work = folder.path().join("work");
            fs::create_dir(&work)?;
            fs::set_permissions(&work, Permissions::from_mode(0o700))?;
            chown(&work, server_account(), server_account())?;
            io::Result::Ok(Folder(folder.keep()))
        };
        create().with_context(|| format!("cannot make a folder for the server in {}", parent.display()))
    }

    pub fn at(path: PathBuf) -> Folder {
        Folder(path)
    }

    pub fn is_throwaway(&self) -> bool {
        self.0.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX)) && self.work().is_dir()
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn work(&self) -> PathBuf {
        self.0.join("work")
    }

    pub fn data(&self) -> PathBuf {
        self.work().join("data")
    }

    /// Writes a file that is for us alone.
    pub fn write(&self, name: &str, text: &str, mode: u32) -> Result<PathBuf> {
        let path = self.0.join(name);
        let opened = OpenOptions::new().write(true).create(true).truncate(true).mode(mode).open(&path);
        opened
            .and_then(|mut file| file.write_all(text.as_ref()))
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    /// Writes a file that only the server can read.
    pub fn write_for_server(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.write(name, text, 0o600)?;
        chown(&path, server_account(), server_account())?;
        Ok(path)
    }

    pub fn open_log(&self) -> io::Result<File> {
        OpenOptions::new().append(true).create(true).mode(0o600).open(self.0.join("server.log"))
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.0.join("server.log")).unwrap_or_default()).into_owned()
    }

    /// The end of a message about a failure: the folder, and the log with it, will be gone when that is read.
    pub fn end_of_log(&self) -> String {
        let log = self.log();
        let lines: Vec<_> = log.lines().filter(|line| !line.trim().is_empty()).collect();
        let last = lines[lines.len().saturating_sub(30)..].iter().map(|line| format!("\n  {line}"));
        format!("; its log ends:{}", last.collect::<String>())
    }
}
