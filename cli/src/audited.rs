//! A server that has query_audit, reached through the command's own database.
//!
//! A connection to the application's database would stop a test runner from cloning or dropping it.

use anyhow::{Context, Result};
use query_audit_shared::report::RunFile;

use crate::address::Address;
use crate::connection::{Connection, refusal_code};

pub const OWN_DATABASE: &str = "query_audit";

const NOT_INSTALLED: &str = "the server does not have query_audit (`query-audit install` adds it)";

const UPDATE_EXTENSION: &str = "ALTER EXTENSION query_audit UPDATE";

const POSTGRES_DENIED: &str = "42501";
const POSTGRES_NO_DATABASE: &str = "3D000";
const POSTGRES_NO_TABLE: &str = "42P01";
/// Another client created the same thing at the same moment.
const POSTGRES_DUPLICATES: [&str; 3] = ["42P04", "42710", "23505"];
/// No control file, which 14 and later versions report differently.
const POSTGRES_NO_EXTENSION: [&str; 2] = ["58P01", "0A000"];
const MYSQL_NO_DATABASE: &str = "1049";

pub struct Audited {
    connection: Connection,
}

impl Audited {
    pub fn connect(server: &Address) -> Result<Audited> {
        let own = server.with_database(OWN_DATABASE);
        let connection = match Connection::open(&own) {
            Err(error) if refusal_code(&error) == Some(MYSQL_NO_DATABASE) => return Err(error.context(NOT_INSTALLED)),
            Err(error) if refusal_code(&error) == Some(POSTGRES_NO_DATABASE) => {
                create(
                    &mut Connection::open(server)?,
                    "CREATE DATABASE query_audit TEMPLATE template0 ENCODING 'UTF8'",
                )?;
                Connection::open(&own)?
            }
            opened => opened?,
        };
        let mut audited = Audited { connection };
        if server.is_postgres {
            audited.create_extension()?;
        }
        Ok(audited)
    }

    /// Looks first, and through our own view: any other statement would be recorded as a part of the run.
    fn create_extension(&mut self) -> Result<()> {
        let outdated = self.connection.rows(
            "SELECT name FROM pg_available_extensions WHERE name = 'query_audit' AND installed_version <> default_version
             UNION ALL (SELECT run FROM query_audit.status LIMIT 0)",
        );
        match outdated {
            Err(error) if refusal_code(&error) == Some(POSTGRES_NO_TABLE) => {
                create(&mut self.connection, "CREATE EXTENSION query_audit").map_err(|error| {
                    let missing = refusal_code(&error).is_some_and(|code| POSTGRES_NO_EXTENSION.contains(&code));
                    if missing { error.context(NOT_INSTALLED) } else { error }
                })
            }
            Ok(outdated) if !outdated.is_empty() => match self.connection.execute(UPDATE_EXTENSION) {
                // What the older release has still works.
                Err(error) if refusal_code(&error) == Some(POSTGRES_DENIED) => Ok(()),
                updated => updated.with_context(|| format!("cannot {UPDATE_EXTENSION}")),
            },
            looked => looked.map(drop),
        }
    }

    pub fn connection(&mut self) -> &mut Connection {
        &mut self.connection
    }

    pub fn start_run(&mut self, name: &str) -> Result<()> {
        self.connection.call("start_run", &[name]).context("cannot start a run")
    }

    /// Sets the configuration of every database that has none of its own.
    pub fn configure(&mut self, toml: &str) -> Result<()> {
        self.connection.call("configure_in", &["*", toml]).context("cannot load the configuration")
    }

    /// The empty text removes the server's.
    pub fn set_baseline(&mut self, json: &str) -> Result<()> {
        self.connection.call("set_baseline", &[json]).context("cannot load the baseline")
    }

    /// The run file's text, for [`parse_run`].
    pub fn read_run(&mut self) -> Result<String> {
        let parts = self.connection.rows("SELECT json FROM query_audit.run_file ORDER BY part");
        Ok(parts.context("cannot read the run")?.into_iter().flatten().collect())
    }
}

pub fn parse_run(json: &str) -> Result<RunFile> {
    RunFile::from_json(json).context("cannot use the run that the server sent")
}

fn create(connection: &mut Connection, sql: &str) -> Result<()> {
    match connection.execute(sql) {
        Err(error) if refusal_code(&error).is_some_and(|code| POSTGRES_DUPLICATES.contains(&code)) => Ok(()),
        created => created.with_context(|| format!("cannot {sql}")),
    }
}
