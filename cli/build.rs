//! Lists the files that the command carries: PostgreSQL's scripts and, for `cargo install`, the servers' libraries.
//!
//! `cargo install` keeps nothing but the program. It also ignores the checkout's `.cargo/config.toml`, which
//! switches the embedding off for every other build.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// What the libraries are built from, besides PostgreSQL's scripts.
const SOURCES: [&str; 6] = ["Cargo.lock", "mysql_plugin", "pg_extension", "scripts", "shared", "sql/mysql"];

fn main() -> io::Result<()> {
    let root = env::current_dir()?.join("..").canonicalize()?;
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    println!("cargo::rerun-if-changed=../sql/postgres");
    println!("cargo::rerun-if-env-changed=QUERY_AUDIT_EMBED");

    let mut scripts = entries(&root.join("sql/postgres"))?;
    scripts.retain(|(name, _)| name.starts_with("query_audit"));
    write_table(&out.join("extension_files.rs"), &scripts)?;

    let embeds = env::var_os("QUERY_AUDIT_EMBED").is_none_or(|value| value != "0");
    let libraries = if embeds { build_libraries(&root, &out)? } else { Vec::new() };
    write_table(&out.join("libraries.rs"), &libraries)
}

/// Returns each library, under the name of its folder.
fn build_libraries(root: &Path, out: &Path) -> io::Result<Vec<(String, PathBuf)>> {
    SOURCES.iter().for_each(|source| println!("cargo::rerun-if-changed=../{source}"));
    println!("cargo::rerun-if-env-changed=PG_CONFIG");
    let (target, dist) = (out.join("target"), out.join("dist"));
    let profile = if env::var("PROFILE").is_ok_and(|profile| profile == "debug") { "dev" } else { "release" };
    let mut build = Command::new(root.join("scripts/embedded-libraries"));
    // The cargo that runs us holds the lock on its own folders.
    build.env("CARGO_TARGET_DIR", &target).env("CARGO_BUILD_BUILD_DIR", &target);
    if !build.current_dir(root).env("DIST", &dist).env("PROFILE", profile).status()?.success() {
        return Err(io::Error::other("the servers' libraries could not be built: see above"));
    }
    let folders = entries(&dist.join("lib"))?;
    Ok(folders.into_iter().map(|(name, folder)| (name, folder.join("query_audit.so"))).collect())
}

fn entries(folder: &Path) -> io::Result<Vec<(String, PathBuf)>> {
    let named = |entry: fs::DirEntry| (entry.file_name().to_string_lossy().into_owned(), entry.path());
    let mut entries = fs::read_dir(folder)?.map(|entry| entry.map(named)).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    Ok(entries)
}

/// Writes an expression of the type `&[(&str, &[u8])]`.
fn write_table(path: &Path, files: &[(String, PathBuf)]) -> io::Result<()> {
    let rows = files.iter().map(|(name, file)| format!("({name:?}, include_bytes!({file:?})),"));
    fs::write(path, format!("&[{}]", rows.collect::<String>()))
}
