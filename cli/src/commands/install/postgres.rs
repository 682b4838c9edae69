//! Installing into PostgreSQL.

use std::path::Path;

use anyhow::{Result, ensure};
use query_audit_shared::introspect::postgres;

use super::{RESTART_FOR_NEW_LIBRARY, ensure_local, place_library, say};
use crate::address::Address;
use crate::audited::Audited;
use crate::connection::Connection;
use crate::libraries::{self, LIBRARY};
use crate::output::notice;

pub fn install(address: &Address, server: &mut Connection, left_to_do: &mut Vec<String>) -> Result<()> {
    let [is_superuser] = server.row("SHOW is_superuser")?;
    ensure!(is_superuser == "on", "installing takes a superuser, and the URL's account is not one");
    let [host, version, pkglibdir, sharedir] = server.row(
        "SELECT pg_read_file('/proc/sys/kernel/hostname', 0, 256, true), current_setting('server_version_num'),
                (SELECT setting FROM pg_config WHERE name = 'PKGLIBDIR'),
                (SELECT setting FROM pg_config WHERE name = 'SHAREDIR')",
    )?;
    ensure_local(&host)?;
    let library = libraries::for_postgres(version.parse::<u32>()? / 10_000)?;
    let (pkglibdir, sharedir) = (Path::new(&pkglibdir), Path::new(&sharedir));
    let is_new = place_library(&pkglibdir.join(LIBRARY), &library, || {
        libraries::place_extension(&library, pkglibdir, sharedir)
    })?;

    // This loads the library. Were it unfit, preloading it would keep the server from starting.
    server.execute("LOAD 'query_audit'")?;
    Audited::connect(address)?;
    say("The views are in the database query_audit; CREATE EXTENSION query_audit adds them to any other")?;

    add_to_preload_list(server, left_to_do)?;
    if !is_preloaded(server, "SHOW shared_preload_libraries")? {
        let step = "Restart the server, to record every database. Until then it records those that have the extension.";
        left_to_do.push(step.into());
    } else if is_new {
        left_to_do.push(RESTART_FOR_NEW_LIBRARY.into());
    }
    Ok(())
}

pub fn warn_unless_preloaded(server: &mut Connection) {
    // Naming one of our views keeps it out of the run that is about to become the one before.
    let query =
        "SELECT current_setting('shared_preload_libraries') UNION ALL (SELECT run FROM query_audit.status LIMIT 0)";
    // An account that may not read the setting gets no warning.
    if !is_preloaded(server, query).unwrap_or(true) {
        notice(
            "warning: query_audit is not in shared_preload_libraries, so only databases that have the extension are \
             recorded; `query-audit install` changes that",
        );
    }
}

fn is_preloaded(server: &mut Connection, query: &str) -> Result<bool> {
    let [list] = server.row(query)?;
    Ok(postgres::loads_ours(&list))
}

fn add_to_preload_list(server: &mut Connection, left_to_do: &mut Vec<String>) -> Result<()> {
    // The next start loads what the files say, and they may have changed since this one.
    let [source, list] = server.row(
        "SELECT source, CASE source WHEN 'command line' THEN setting ELSE
             (SELECT f.setting FROM pg_file_settings f WHERE lower(f.name) = s.name ORDER BY seqno DESC LIMIT 1) END
         FROM pg_settings s WHERE name = 'shared_preload_libraries'",
    )?;
    if postgres::loads_ours(&list) {
        return Ok(());
    }
    let mut entries = postgres::libraries(&list);
    entries.push(postgres::LIBRARY.into());
    let list = entries.join(",");
    if source == "command line" {
        left_to_do.push(format!("Change the server's command line to -c shared_preload_libraries={list}"));
        return Ok(());
    }
    let literal = |entry: &String| format!("E'{}'", entry.replace('\\', r"\\").replace('\'', "''"));
    let literals: Vec<_> = entries.iter().map(literal).collect();
    server.execute(&format!("ALTER SYSTEM SET shared_preload_libraries = {}", literals.join(", ")))?;
    say(&format!("Set shared_preload_libraries to {list}"))
}
