//! Installing into MySQL and MariaDB.

use std::path::Path;

use anyhow::{Context, Result};

use super::{RESTART_FOR_NEW_LIBRARY, ensure_local, place_library, say};
use crate::connection::Connection;
use crate::libraries::{self, LIBRARY};
use crate::output::notice;

const BOUND_VALUES_SHOWN: &str =
    "Set slow_query_log=ON and log_output=NONE: MariaDB shows bound values only while a log is on";

pub fn install(server: &mut Connection, left_to_do: &mut Vec<String>) -> Result<()> {
    let [host, plugin_dir, active] = server.row(
        "SELECT @@hostname, @@plugin_dir, count(*) FROM information_schema.plugins
         WHERE plugin_name = 'query_audit' AND plugin_status = 'ACTIVE'",
    )?;
    ensure_local(&host)?;
    let (library, path) = (libraries::for_mysql()?, Path::new(&plugin_dir).join(LIBRARY));
    let is_new = place_library(&path, &library, || libraries::place(&path, &library, 0o755))?;
    if active == "0" {
        server.execute(&format!("INSTALL PLUGIN query_audit SONAME '{LIBRARY}'")).context("cannot load the plugin")?;
        say("Loaded the plugin, now and at every start")?;
    } else if is_new {
        left_to_do.push(RESTART_FOR_NEW_LIBRARY.into());
    }
    // Not on a new connection: the plugin holds a statement back until its schema exists, but MariaDB's logins go by.
    let answer = server.rows("SELECT run FROM query_audit.status");
    answer.context("the plugin is loaded, but its views do not answer; the server's error log may say why")?;

    if show_bound_values(server)? {
        say(BOUND_VALUES_SHOWN)?;
        let step =
            "To keep that after a restart, put slow_query_log=ON and log_output=NONE under [mariadbd] in my.cnf.";
        left_to_do.push(step.into());
    }
    Ok(())
}

pub fn show_bound_values_or_warn(server: &mut Connection) {
    match show_bound_values(server) {
        Ok(true) => notice(BOUND_VALUES_SHOWN),
        Ok(false) => {}
        Err(error) => notice(format_args!("warning: cannot make MariaDB show bound values: {error:#}")),
    }
}

/// Switches on a log that writes nothing, on a MariaDB that keeps none. Returns whether it did.
fn show_bound_values(server: &mut Connection) -> Result<bool> {
    let [keeps_none] =
        server.row("SELECT @@version LIKE '%MariaDB%' AND NOT (@@global.general_log OR @@global.slow_query_log)")?;
    if keeps_none == "1" {
        server.execute("SET GLOBAL log_output = 'NONE', GLOBAL slow_query_log = ON")?;
    }
    Ok(keeps_none == "1")
}
