//! A throwaway PostgreSQL.
//!
//! Before 18 no setting adds a folder of extensions. But every version looks for its folders relative to its own
//! program, so a copy of that, in a shadow of the installation, finds our files beside all the usual ones.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, thread};

use anyhow::{Context, Result, bail, ensure};

use super::folder::Folder;
use super::installation::{Installation, output_of};
use super::shadow::Shadow;
use super::{DATABASE, Program, Steps};
use crate::address::Address;
use crate::audited::OWN_DATABASE;
use crate::connection::Connection;
use crate::libraries;

/// What the postmaster logs when it restarts the server after the death of one process.
pub const CRASH_IN_LOG: &str = "terminating any other active server processes";

/// The length of conda's placeholder path.
const CONDA_SLOT: usize = 255;

/// Here rather than on the command line, where ALTER SYSTEM could not change them.
const SETTINGS: &str = "\
include 'work/data/postgresql.conf'
shared_preload_libraries = 'query_audit'
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
# The data need not outlive the machine.
fsync = off
full_page_writes = off
# Files in /dev/shm would outlive a killed server.
dynamic_shared_memory_type = mmap
min_dynamic_shared_memory = 16MB
";

pub(super) const STEPS: Steps =
    Steps { scheme: "postgresql", administrator: "postgres", initialiser, server, create_databases };

fn initialiser(installation: &Installation, folder: &Folder, password: &str) -> Result<Program> {
    Ok(Program::new(&installation.bindir().join("initdb"))
        .with(&["--username=postgres", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"])
        .with_path("--pwfile=", &folder.write_for_server("password", password)?)
        .with_path("-D", &folder.data()))
}

fn server(installation: &Installation, folder: &Folder, port: u16) -> Result<Program> {
    Ok(Program::new(&shadow_program(installation, folder)?)
        .with_path("-D", &folder.data())
        .with_path("--config-file=", &folder.write_for_server("postgresql.conf", SETTINGS)?)
        .with(&[&format!("--port={port}")]))
}

/// Makes the suite's and the command's own side by side, which is faster than leaving the second to `Audited`.
fn create_databases(server: &Address, major: u32) -> Result<()> {
    // With no fsync, copying files is faster than the default since 15, which writes them to the log too.
    let strategy = if major >= 15 { " STRATEGY file_copy" } else { "" };
    let create = |name: &str| {
        Connection::open(&server.with_database("postgres"))?.execute(&format!("CREATE DATABASE {name}{strategy}"))
    };
    thread::scope(|threads| {
        let own = threads.spawn(|| create(OWN_DATABASE));
        create(DATABASE).and(own.join().expect("it does not panic"))
    })
}

/// Makes the shadow installation, with query_audit in it, and returns its `postgres`.
fn shadow_program(installation: &Installation, folder: &Folder) -> Result<PathBuf> {
    let pg_config = installation.bindir().join("pg_config");
    let folders = output_of(&pg_config, &["--bindir", "--pkglibdir", "--sharedir"])
        .context("pg_config must lie beside postgres; it may be in the server's development package")?;
    let folders: Vec<_> = folders.lines().map(Path::new).collect();
    let &[bindir, pkglibdir, sharedir] = &folders[..] else { bail!("{} gave no folders", pg_config.display()) };

    let shadow = Shadow::around(&folders, folder.path().join("installation"))?;
    shadow.open(&sharedir.join("extension"))?;
    let (own_pkglibdir, own_sharedir) = (shadow.open(pkglibdir)?, shadow.open(sharedir)?);
    libraries::place_extension(&libraries::for_postgres(installation.major)?, &own_pkglibdir, &own_sharedir)?;

    // Not a link, which the server would follow home.
    let mut copy = fs::read(&installation.program)?;
    repoint_conda_build(&mut copy, pkglibdir, &own_pkglibdir)?;
    repoint_conda_build(&mut copy, sharedir, &own_sharedir)?;
    let program = shadow.open(bindir)?.join("postgres");
    libraries::place(&program, &copy, 0o755)?;
    Ok(program)
}

/// conda builds a program for a placeholder path, and writes the real one over it, padded with zeroes. That defeats
/// the server's relative search, so we write ours into the same slot. No other build has such a slot.
fn repoint_conda_build(program: &mut [u8], from: &Path, to: &Path) -> Result<()> {
    let padded = |path: &Path| {
        let mut slot = path.as_os_str().as_bytes().to_vec();
        slot.resize(CONDA_SLOT.max(slot.len() + 1), 0);
        slot
    };
    let (old, new) = (padded(from), padded(to));
    while let Some(start) = memchr::memmem::find(program, &old) {
        ensure!(new.len() == old.len(), "{} is too long a path for this server: set TMPDIR", to.display());
        program[start..][..new.len()].copy_from_slice(&new);
    }
    Ok(())
}
