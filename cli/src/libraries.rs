//! The files that a server needs: the libraries, in the command or beside it, and PostgreSQL's scripts.

use std::env;
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

pub const LIBRARY: &str = "query_audit.so";

// build.rs writes both lists. There are libraries only after `cargo install`.
static EXTENSION_FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/extension_files.rs"));
static EMBEDDED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/libraries.rs"));

pub fn for_postgres(major: u32) -> Result<Vec<u8>> {
    anyhow::ensure!((14..=18).contains(&major), "PostgreSQL {major} is not supported: query_audit needs 14 to 18");
    read(&format!("postgresql-{major}")).with_context(|| {
        let (package, build) = if EMBEDDED.is_empty() {
            (format!("the package postgresql-{major}-query-audit; or install "), "make build")
        } else {
            (String::new(), "cargo install --force")
        };
        format!(
            "query_audit was not built for PostgreSQL {major}: install {package}that version's server headers \
             (postgresql-server-dev-{major}), set PG_CONFIG to its pg_config, and run `{build}` again"
        )
    })
}

pub fn for_mysql() -> Result<Vec<u8>> {
    read("mysql").context(
        "query_audit's MySQL and MariaDB plugin is missing: install the package mariadb-plugin-query-audit, \
         or run `make build`",
    )
}

/// Looks in the command itself, or else where `make install` and the packages put it, and where it lies in `dist/`.
fn read(flavour: &str) -> Result<Vec<u8>> {
    if !EMBEDDED.is_empty() {
        let embedded = EMBEDDED.iter().find(|(name, _)| *name == flavour);
        return Ok(embedded.context("this command does not carry that library")?.1.to_vec());
    }
    let command = env::current_exe()?;
    let lib = command.ancestors().nth(2).unwrap_or(Path::new("/")).join("lib");
    let installed = lib.join("query-audit");
    let path = if installed.is_dir() { installed } else { lib }.join(flavour).join(LIBRARY);
    fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
}

pub fn place_extension(library: &[u8], pkglibdir: &Path, sharedir: &Path) -> Result<()> {
    place(&pkglibdir.join(LIBRARY), library, 0o755)?;
    EXTENSION_FILES.iter().try_for_each(|(name, text)| place(&sharedir.join("extension").join(name), text, 0o644))
}

/// Replaces by rename. Writing over a library that a server has mapped crashes it, and a write would follow a link.
pub fn place(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    // A package may have put it there, and then nobody needs to be root.
    let is_readable = fs::metadata(path).is_ok_and(|present| present.permissions().mode() & 0o004 != 0);
    if is_readable && !path.is_symlink() && fs::read(path).is_ok_and(|present| present == content) {
        return Ok(());
    }
    let replace = || {
        let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(content)?;
        file.as_file().set_permissions(Permissions::from_mode(mode))?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}
