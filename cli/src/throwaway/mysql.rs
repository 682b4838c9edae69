//! A throwaway MySQL or MariaDB.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use query_audit_shared::engine::Engine;

use super::folder::{Folder, make_open_folder};
use super::installation::Installation;
use super::shadow::link_entries;
use super::{DATABASE, Program, Steps};
use crate::address::Address;
use crate::connection::Connection;
use crate::libraries::{self, LIBRARY};

/// Where packages and archives keep the server's own plugins, below its base folder.
const PLUGIN_FOLDERS: [&str; 5] =
    ["lib/plugin", "lib/mysql/plugin", "lib64/mysql/plugin", "lib/mariadb/plugin", "lib64/mariadb/plugin"];

/// The data need not outlive the machine.
const NO_SYNC: &[&str] = &["--innodb-flush-log-at-trx-commit=2", "--innodb-doublewrite=0"];
const MYSQL_NO_SYNC: &[&str] = &["--innodb-flush-method=nosync"];
const MARIADB_NO_SYNC: &[&str] = &["--debug-no-sync", "--innodb-log-file-size=32M"];

const SERVER: &[&str] = &[
    "--plugin-load-add=query_audit.so",
    "--bind-address=127.0.0.1",
    // Relative to the data folder, as a socket's path has room for only 107 bytes.
    "--socket=server.sock",
    "--pid-file=server.pid",
    "--skip-log-bin",
    "--character-set-server=utf8mb4",
];
/// The X protocol would listen on a fixed port of every interface.
const MYSQL_SERVER: &[&str] = &["--loose-mysqlx=OFF"];
/// MariaDB shows bound values only while a log is on. This one writes nothing.
const MARIADB_SERVER: &[&str] = &["--slow-query-log", "--log-output=NONE"];

pub(super) const STEPS: Steps = Steps { scheme: "mysql", administrator: "root", initialiser, server, create_databases };

fn initialiser(installation: &Installation, folder: &Folder, password: &str) -> Result<Program> {
    // The password is set before the port ever opens.
    let set_password = format!("ALTER USER root@localhost IDENTIFIED BY '{password}';\n");
    Ok(if installation.engine == Engine::MariaDb {
        // Its bootstrap knows no accounts until they are flushed. --force spares a look-up of the host's name.
        let script = folder.write_for_server("password.sql", &format!("FLUSH PRIVILEGES;\n{set_password}"))?;
        program(&mariadb_installer(base(installation))?, installation, folder)
            .with(&["--auth-root-socket-user=root", "--skip-test-db", "--force"])
            .with_path("--extra-file=", &script)
    } else {
        let script = folder.write_for_server("password.sql", &set_password)?;
        program(&installation.program, installation, folder)
            .with(&["--initialize-insecure"])
            .with_path("--init-file=", &script)
    })
}

fn server(installation: &Installation, folder: &Folder, port: u16) -> Result<Program> {
    Ok(program(&installation.program, installation, folder)
        .with(SERVER)
        .with(if installation.engine == Engine::MariaDb { MARIADB_SERVER } else { MYSQL_SERVER })
        .with(&[&format!("--port={port}")])
        .with_path("--plugin-dir=", &plugin_folder(base(installation), folder)?))
}

/// The plugin holds the statement back until it has made its own.
fn create_databases(server: &Address, _major: u32) -> Result<()> {
    Connection::open(&server.with_database("mysql"))?.execute(&format!("CREATE DATABASE {DATABASE}"))
}

fn base(installation: &Installation) -> &Path {
    installation.bindir().parent().unwrap_or(installation.bindir())
}

fn program(path: &Path, installation: &Installation, folder: &Folder) -> Program {
    Program::new(path)
        .with(&["--no-defaults"])
        .with_path("--basedir=", base(installation))
        .with_path("--datadir=", &folder.data())
        .with(NO_SYNC)
        .with(if installation.engine == Engine::MariaDb { MARIADB_NO_SYNC } else { MYSQL_NO_SYNC })
}

fn mariadb_installer(base: &Path) -> Result<PathBuf> {
    let mut candidates = ["bin", "scripts"].into_iter().map(|name| base.join(name).join("mariadb-install-db"));
    candidates.find(|path| path.is_file()).with_context(|| format!("{} has no mariadb-install-db", base.display()))
}

/// Makes a folder with our plugin and the server's own.
fn plugin_folder(base: &Path, folder: &Folder) -> Result<PathBuf> {
    let plugins = folder.path().join("plugins");
    match PLUGIN_FOLDERS.iter().map(|name| base.join(name)).find(|path| path.is_dir()) {
        Some(own) => link_entries(&own, &plugins)?,
        None => make_open_folder(&plugins)?,
    }
    libraries::place(&plugins.join(LIBRARY), &libraries::for_mysql()?, 0o755)?;
    Ok(plugins)
}
