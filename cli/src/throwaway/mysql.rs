//! A throwaway MySQL or MariaDB.

use anyhow::{Context, Result};
use query_audit_shared::engine::Engine;

use super::folder::Folder;
use super::installation::Installation;
use super::shadow::link_entries;
use super::{Plan, Program};
use crate::libraries::{self, LIBRARY};

/// Where packages and archives keep the server's own plugins, below its base folder.
const PLUGIN_FOLDERS: [&str; 5] =
    ["lib/plugin", "lib/mysql/plugin", "lib64/mysql/plugin", "lib/mariadb/plugin", "lib64/mariadb/plugin"];

/// The data need not outlive the machine.
const NO_SYNC: [&str; 2] = ["--innodb-flush-log-at-trx-commit=2", "--innodb-doublewrite=0"];
const MYSQL_NO_SYNC: [&str; 1] = ["--innodb-flush-method=nosync"];
const MARIADB_NO_SYNC: [&str; 2] = ["--debug-no-sync", "--innodb-log-file-size=32M"];

const SERVER: [&str; 6] = [
    "--plugin-load-add=query_audit.so",
    "--bind-address=127.0.0.1",
    // Relative to the data folder, as a socket's path has room for only 107 bytes.
    "--socket=server.sock",
    "--pid-file=server.pid",
    "--skip-log-bin",
    "--character-set-server=utf8mb4",
];
/// The X protocol would listen on a fixed port of every interface.
const MYSQL_SERVER: [&str; 1] = ["--loose-mysqlx=OFF"];
/// MariaDB shows bound values only while a log is on. This one writes nothing.
const MARIADB_SERVER: [&str; 2] = ["--slow-query-log", "--log-output=NONE"];

pub fn plan(installation: &Installation, folder: &Folder, port: u16, password: &str) -> Result<Plan> {
    let is_mariadb = installation.engine == Engine::MariaDb;
    let base = installation.bindir().parent().unwrap_or(installation.bindir());
    let plugins = folder.path().join("plugins");
    let own_plugins = PLUGIN_FOLDERS.iter().map(|name| base.join(name)).find(|path| path.is_dir());
    link_entries(&own_plugins.unwrap_or_else(|| base.join(PLUGIN_FOLDERS[0])), &plugins)?;
    libraries::place(&plugins.join(LIBRARY), &libraries::for_mysql()?, 0o755)?;

    let no_sync: &[&str] = if is_mariadb { &MARIADB_NO_SYNC } else { &MYSQL_NO_SYNC };
    let program = |path, own: &[&[&str]]| {
        let places = [format!("--basedir={}", base.display()), format!("--datadir={}", folder.data().display())];
        let common = ["--no-defaults", &places[0], &places[1]];
        let arguments =
            [&common, &NO_SYNC[..], no_sync, &own.concat()].concat().into_iter().map(String::from).collect();
        Program { path, arguments }
    };

    // Set before the port opens. MariaDB's bootstrap knows no accounts until they are flushed.
    let flush = if is_mariadb { "FLUSH PRIVILEGES;\n" } else { "" };
    let set_password = format!("{flush}ALTER USER root@localhost IDENTIFIED BY '{password}';\n");
    let script = folder.write_for_server("password.sql", &set_password)?;
    let initialise = if is_mariadb {
        let installer = ["bin", "scripts"].map(|name| base.join(name).join("mariadb-install-db"));
        let installer = installer.into_iter().find(|path| path.is_file());
        let installer = installer.with_context(|| format!("{} has no mariadb-install-db", base.display()))?;
        let script = format!("--extra-file={}", script.display());
        // --force: do not look the host's name up.
        program(installer, &[&[&script, "--auth-root-socket-user=root", "--skip-test-db", "--force"]])
    } else {
        let script = format!("--init-file={}", script.display());
        program(installation.program.clone(), &[&["--initialize-insecure", &script]])
    };

    let (port, plugins) = (format!("--port={port}"), format!("--plugin-dir={}", plugins.display()));
    let own: &[&str] = if is_mariadb { &MARIADB_SERVER } else { &MYSQL_SERVER };
    let server = program(installation.program.clone(), &[&SERVER, own, &[&port, &plugins]]);
    Ok(Plan { administrator: "root", initialise, server })
}
