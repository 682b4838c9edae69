//! Finds a server's programs on this machine.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use query_audit_shared::engine::Engine;

use super::folder::is_reachable;
use crate::libraries;

/// Where packages put a server that is not on the PATH: a folder, and how the names of the versions in it start.
const VERSIONED_FOLDERS: [(&str, &str); 2] = [("/usr/lib/postgresql", ""), ("/usr", "pgsql-")];
const OTHER_FOLDERS: [&str; 4] = ["/usr/sbin", "/usr/libexec", "/usr/local/pgsql/bin", "/usr/local/mysql/bin"];

pub struct Installation {
    pub engine: Engine,
    pub major: u32,
    /// `postgres`, `mysqld` or `mariadbd`, with links resolved.
    pub program: PathBuf,
}

impl Installation {
    pub fn find(engine: Option<Engine>, server_bin: Option<&Path>) -> Result<Installation> {
        let engines = engine.as_ref().map_or(Engine::ALL, std::slice::from_ref);
        let folders = server_bin.map_or_else(usual_folders, |folder| vec![folder.to_owned()]);
        // One that cannot be used is passed over, and explained only if there is no other.
        let mut obstacle = None;
        for &engine in engines {
            for program in folders.iter().map(|folder| folder.join(program_name(engine))).filter(|path| path.is_file())
            {
                match Installation::at(&program, engine) {
                    Ok(Some(installation)) => return Ok(installation),
                    Ok(None) => {}
                    Err(error) => obstacle = obstacle.or(Some(error)),
                }
            }
            if let Some(error) = obstacle {
                return Err(error);
            }
        }
        let wanted = engine.map_or("PostgreSQL, MySQL or MariaDB", Engine::title);
        let place = server_bin.map_or(String::new(), |folder| format!(" in {}", folder.display()));
        let hints: String = engines.iter().map(|&engine| format!("\n  {}", how_to_install(engine))).collect();
        let programs = engines.iter().map(|&engine| program_name(engine)).collect::<Vec<_>>().join(" or ");
        bail!(
            "found no {wanted} server{place}. Name the folder of {programs} with --server-bin, or install one:{hints}"
        )
    }

    /// None if the program is another engine's: MariaDB installs a `mysqld` too.
    fn at(program: &Path, engine: Engine) -> Result<Option<Installation>> {
        let program = program.canonicalize()?;
        let banner = output_of(&program, &["--version"])?;
        if engine == Engine::MySql && banner.contains("MariaDB") {
            return Ok(None);
        }
        let version = version_in(&banner).with_context(|| format!("{} gave no version", program.display()))?;
        let oldest = match engine {
            Engine::Postgres => (14, 0),
            Engine::MySql => (8, 0),
            Engine::MariaDb => (10, 11),
        };
        ensure!(
            version >= oldest,
            "{} is too old: query_audit needs {} {}.{}",
            banner.trim(),
            engine.title(),
            oldest.0,
            oldest.1
        );
        let installation = Installation { engine, major: version.0, program };
        ensure!(
            is_reachable(installation.bindir()),
            "root starts the server as \"nobody\", who may not enter {}: move the server, or run this as another user",
            installation.bindir().display()
        );
        if engine.is_postgres() {
            libraries::for_postgres(installation.major)?;
        }
        Ok(Some(installation))
    }

    pub fn bindir(&self) -> &Path {
        self.program.parent().unwrap_or(&self.program)
    }
}

fn program_name(engine: Engine) -> &'static str {
    match engine {
        Engine::Postgres => "postgres",
        Engine::MySql => "mysqld",
        Engine::MariaDb => "mariadbd",
    }
}

fn how_to_install(engine: Engine) -> &'static str {
    match engine {
        Engine::Postgres => "PostgreSQL: apt-get install postgresql, or dnf install postgresql-server",
        Engine::MySql => {
            "MySQL: apt-get install mysql-server (Ubuntu), dnf install mysql-server, or conda-forge's mysql-server"
        }
        Engine::MariaDb => "MariaDB: apt-get install mariadb-server, or dnf install mariadb-server",
    }
}

/// The PATH, then the newest versions first.
fn usual_folders() -> Vec<PathBuf> {
    let mut versioned = Vec::new();
    for (parent, prefix) in VERSIONED_FOLDERS {
        for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
            let major = entry.file_name().to_str().and_then(|name| name.strip_prefix(prefix)?.parse::<u32>().ok());
            versioned.extend(major.map(|major| (Reverse(major), entry.path().join("bin"))));
        }
    }
    versioned.sort();
    let path = env::var_os("PATH").unwrap_or_default();
    let others = versioned.into_iter().map(|(_, folder)| folder).chain(OTHER_FOLDERS.map(PathBuf::from));
    env::split_paths(&path).filter(|folder| folder.is_absolute()).chain(others).collect()
}

fn version_in(banner: &str) -> Option<(u32, u32)> {
    let (_, version) = banner.split_once("(PostgreSQL) ").or_else(|| banner.split_once(" Ver "))?;
    let mut numbers = version.split(|character: char| !character.is_ascii_digit()).map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next().and_then(Result::ok).unwrap_or(0)))
}

pub fn output_of(program: &Path, arguments: &[&str]) -> Result<String> {
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot run {}", program.display()))?;
    ensure!(
        output.status.success(),
        "{} failed: {}",
        program.display(),
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_read_from_each_servers_banner() {
        for (banner, version) in [
            ("postgres (PostgreSQL) 15.20 (Debian 15.20-0+deb12u1)", Some((15, 20))),
            ("postgres (PostgreSQL) 18beta1", Some((18, 0))),
            ("/opt/mysql-5/bin/mysqld  Ver 8.4.2 for Linux on x86_64 (conda-forge)", Some((8, 4))),
            ("mariadbd  Ver 10.11.19-MariaDB-0+deb12u1 for debian-linux-gnu on x86_64", Some((10, 11))),
            ("usage: postgres", None),
        ] {
            assert_eq!(version_in(banner), version, "{banner}");
        }
    }
}
