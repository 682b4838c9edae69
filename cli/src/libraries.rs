//! The files that a server needs: the libraries, found beside the command, and PostgreSQL's scripts.

use std::env;
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

pub const LIBRARY: &str = "query_audit.so";

const EXTENSION_FILES: [(&str, &str); 3] = [
    ("query_audit.control", include_str!("../../sql/postgres/query_audit.control")),
    ("query_audit--0.1.0.sql", include_str!("../../sql/postgres/query_audit--0.1.0.sql")),
    ("query_audit--0.1.0--0.2.0.sql", include_str!("../../sql/postgres/query_audit--0.1.0--0.2.0.sql")),
];

pub fn for_postgres(major: u32) -> Result<Vec<u8>> {
    anyhow::ensure!((14..=18).contains(&major), "PostgreSQL {major} is not supported: query_audit needs 14 to 18");
    read(&format!("postgresql-{major}")).with_context(|| {
        format!(
            "query_audit was not built for PostgreSQL {major}: install that version's server headers \
             (postgresql-server-dev-{major}), and run `make build PG_CONFIG=/path/to/its/pg_config`"
        )
    })
}

pub fn for_mysql() -> Result<Vec<u8>> {
    read("mysql").context("query_audit's MySQL and MariaDB plugin is missing: run `make build`")
}

/// Looks where `make install` puts it, and where it lies in `dist/`.
fn read(flavour: &str) -> Result<Vec<u8>> {
    let command = env::current_exe()?;
    let lib = command.ancestors().nth(2).unwrap_or(Path::new("/")).join("lib");
    let installed = lib.join("query-audit");
    let path = if installed.is_dir() { installed } else { lib }.join(flavour).join(LIBRARY);
    fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
}

pub fn place_extension(library: &[u8], pkglibdir: &Path, sharedir: &Path) -> Result<()> {
    place(&pkglibdir.join(LIBRARY), library, 0o755)?;
    EXTENSION_FILES
        .iter()
        .try_for_each(|(name, text)| place(&sharedir.join("extension").join(name), text.as_ref(), 0o644))
}

/// Replaces by rename. Writing over a library that a server has mapped crashes it, and a write would follow a link.
pub fn place(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    let replace = || {
        let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(content)?;
        file.as_file().set_permissions(Permissions::from_mode(mode))?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}
