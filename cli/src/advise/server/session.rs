//! A connection on which the server itself refuses writes, and cuts every statement off at a limit.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, bail};
use query_audit_shared::capture::Syntax;
use query_audit_shared::engine::{Engine, Server};
use query_audit_shared::introspect::mysql;
use xxhash_rust::xxh3::xxh3_128;

use super::failure::{CUT_OFF, Failure, failure};
use super::stream::stream;
use super::watch::{Canceller, Watch};
use crate::address::Address;
use crate::advise::sql::literal;
use crate::connection::{Connection, refusal_code};

/// For reading the catalog.
const USUAL_LIMIT: Duration = Duration::from_secs(30);

/// MySQL's variables that change by themselves.
const RESTLESS: &str =
    "^(timestamp|pseudo_thread_id|statement_id|(error|warning)_count|rand_seed.|.*gtid.*|innodb_buffer_pool_.*)$";

pub type Settings = BTreeMap<String, String>;

/// One execution, to its last row.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub ms: f64,
    pub rows: u64,
    /// Of every row's bytes, in any order.
    pub hash: u128,
}

pub struct Session {
    pub syntax: Syntax,
    connection: Connection,
    canceller: Arc<Canceller>,
    watch: Arc<Watch>,
    /// As they were at the start.
    settings: Settings,
    /// PostgreSQL's: a transaction that holds a trial's DDL is open.
    holds_ddl: bool,
}

impl Session {
    pub fn open(address: &Address, watch: &Arc<Watch>) -> Result<Session> {
        let mut session = Session::open_for_writes(address, watch)?;
        if !address.is_postgres {
            // DDL would escape from a read-only transaction, by committing it.
            session.connection.execute("SET SESSION TRANSACTION READ ONLY")?;
            session.set_mysql_limit(USUAL_LIMIT)?;
        }
        session.settings = session.read_settings()?;
        Ok(session)
    }

    pub(super) fn open_for_writes(address: &Address, watch: &Arc<Watch>) -> Result<Session> {
        let mut connection = Connection::open(address)?;
        let syntax = if address.is_postgres { greet_postgres(&mut connection) } else { greet_mysql(&mut connection) }?;
        let canceller = Arc::new(Canceller::of(&connection, address));
        Ok(Session { syntax, connection, canceller, watch: watch.clone(), settings: Settings::new(), holds_ddl: false })
    }

    pub fn engine(&self) -> Engine {
        self.syntax.server.engine
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Runs a workload's statement. `settings` are PostgreSQL's: MySQL's are part of the text.
    pub fn run(&mut self, sql: &str, settings: &Settings, limit: Duration) -> Result<Run> {
        self.read_only(settings, limit, |connection| {
            let (mut rows, mut hash, mut row) = (0, 0_u128, Vec::new());
            let elapsed = stream(connection, sql, |cells| {
                row.clear();
                for cell in cells {
                    row.extend(cell.map_or(usize::MAX, <[u8]>::len).to_le_bytes());
                    row.extend(cell.unwrap_or_default());
                }
                (rows, hash) = (rows + 1, hash.wrapping_add(xxh3_128(&row)));
            })?;
            Ok(Run { ms: elapsed.as_secs_f64() * 1e3, rows, hash })
        })
    }

    /// The rows of an EXPLAIN, whose columns are all text.
    pub fn explain(&mut self, sql: &str, settings: &Settings, limit: Duration) -> Result<Vec<Vec<String>>> {
        self.read_only(settings, limit, |connection| {
            let mut rows = Vec::new();
            let text = |cell: &Option<&[u8]>| String::from_utf8_lossy(cell.unwrap_or_default()).into_owned();
            stream(connection, sql, |cells| rows.push(cells.iter().map(text).collect()))?;
            Ok(rows)
        })
    }

    /// The rows of a query of our own, which has `N` columns.
    pub fn select<const N: usize>(&mut self, sql: &str) -> Result<Vec<[String; N]>> {
        let rows = self.read_only(&Settings::new(), USUAL_LIMIT, |connection| connection.rows(sql))?;
        rows.into_iter().map(|row| row.try_into().ok().with_context(|| format!("unexpected answer to {sql}"))).collect()
    }

    fn read_only<T>(
        &mut self,
        settings: &Settings,
        limit: Duration,
        work: impl FnOnce(&mut Connection) -> Result<T>,
    ) -> Result<T> {
        self.watch.check()?;
        let limit = limit.min(self.watch.budget_left());
        if !self.engine().is_postgres() {
            self.set_mysql_limit(limit)?;
            self.connection.execute("START TRANSACTION READ ONLY")?;
            let result = self.watched(limit, work);
            self.clean_up("ROLLBACK")?;
            self.set_mysql_limit(USUAL_LIMIT)?;
            return result;
        }
        let (begin, end) = match self.holds_ddl {
            true => ("SAVEPOINT run", "ROLLBACK TO run"),
            false => ("BEGIN READ ONLY", "ROLLBACK"),
        };
        let set = |(name, value): (_, &String)| format!("SET LOCAL {name} = {}; ", literal(value, &self.syntax));
        let prelude = format!("{}{}", settings.iter().map(set).collect::<String>(), postgres_limits(limit));
        self.clean_up(begin)?;
        let result = self.watched(limit, |connection| connection.execute(&prelude).and_then(|()| work(connection)));
        self.clean_up(end)?;
        if self.holds_ddl {
            self.clean_up("RELEASE run")?;
        }
        result
    }

    fn set_mysql_limit(&mut self, limit: Duration) -> Result<()> {
        self.clean_up(&match self.engine() {
            Engine::MariaDb => format!("SET SESSION max_statement_time = {:.3}", millis(limit) as f64 / 1e3),
            _ => format!("SET SESSION max_execution_time = {}", millis(limit)),
        })
    }

    /// Runs `work` under the watch, and turns what the server refused into a [`Failure`].
    pub(super) fn watched<T>(&mut self, limit: Duration, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        self.watch.check()?;
        let (limit, started) = (limit.min(self.watch.budget_left()), Instant::now());
        let result = self.watch.over(&self.canceller, limit, || work(&mut self.connection));
        let is_late = started.elapsed() >= limit;
        // A cancelled statement of MySQL's may end with no error, and with only some of its rows.
        self.watch.check()?;
        match result {
            Ok(_) if is_late && !self.engine().is_postgres() => Err(Failure::CutOff.into()),
            result => result.map_err(|error| failure(error, is_late)),
        }
    }

    /// For what must happen even after Ctrl-C. A timeout or a cancel that came late hits this instead, so it repeats.
    pub(super) fn clean_up(&mut self, sql: &str) -> Result<()> {
        let is_hit = |error: &Error| refusal_code(error).is_some_and(|code| CUT_OFF.contains(&code));
        let attempts = std::iter::repeat_with(|| self.connection.execute(sql));
        let settled = attempts.take(10).find(|result| !result.as_ref().is_err_and(is_hit));
        settled.with_context(|| format!("the server keeps cancelling {sql}"))?
    }

    pub(super) fn connection(&mut self) -> &mut Connection {
        &mut self.connection
    }

    /// PostgreSQL's: runs DDL in a transaction that then turns read-only, and that only [`Session::drop_ddl`] ends.
    pub(super) fn hold_ddl(&mut self, statements: &[String], limit: Duration) -> Result<()> {
        self.holds_ddl = true;
        // If this process is stopped or cut off from the server, the writers that wait for it must not wait for ever.
        let idle = format!("SET LOCAL idle_in_transaction_session_timeout = {}", millis(limit * 4));
        self.connection.execute(&format!("BEGIN; {idle}; {}", postgres_limits(limit)))?;
        for statement in statements {
            self.watched(limit, |connection| stream(connection, statement, |_| ()))?;
        }
        self.connection.execute("SET TRANSACTION READ ONLY")
    }

    pub(super) fn drop_ddl(&mut self) -> Result<()> {
        self.holds_ddl = false;
        self.clean_up("ROLLBACK")
    }

    fn read_settings(&mut self) -> Result<Settings> {
        let rows = self.connection.rows(&match self.engine() {
            Engine::Postgres => "SELECT name, setting FROM pg_settings".to_owned(),
            _ => format!("SHOW SESSION VARIABLES WHERE variable_name NOT REGEXP '{RESTLESS}'"),
        })?;
        Ok(rows.into_iter().filter_map(|row| <[String; 2]>::try_from(row).ok()).map(Into::into).collect())
    }

    /// Fails if a statement left something that outlives a rollback. Ending the connection then undoes it.
    pub fn check_nothing_is_left(&mut self) -> Result<()> {
        let [locks] = self.connection.row(match self.engine() {
            Engine::Postgres => "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()",
            _ => "SELECT release_all_locks()",
        })?;
        if locks != "0" {
            bail!("a statement left an advisory lock behind");
        }
        // A library that a statement loads, such as PL/pgSQL, adds settings. Those are no change.
        let now = self.read_settings()?;
        match self.settings.iter().find(|&(name, value)| now.get(name) != Some(value)) {
            Some((name, _)) => bail!("the setting {name} changed meanwhile"),
            None => Ok(()),
        }
    }
}

fn greet_postgres(connection: &mut Connection) -> Result<Syntax> {
    let [version, conforming] = connection
        .row("SELECT current_setting('server_version_num'), current_setting('standard_conforming_strings')")?;
    // With this, the server ends a statement whose client was killed. Not every platform has it.
    let _ = connection.execute("SET client_connection_check_interval = 200");
    let server = Server { engine: Engine::Postgres, version: version.parse()? };
    Ok(Syntax { backslash_escapes: conforming == "off", ..Syntax::new(server) })
}

fn greet_mysql(connection: &mut Connection) -> Result<Syntax> {
    connection.execute("SET SESSION lock_wait_timeout = 1, innodb_lock_wait_timeout = 1, autocommit = 1")?;
    let [banner, modes] = connection.row("SELECT version(), @@sql_mode")?;
    let engine = if banner.contains("MariaDB") { Engine::MariaDb } else { Engine::MySql };
    let version = mysql::version(&banner).with_context(|| format!("cannot read the server's version {banner}"))?;
    Ok(mysql::syntax(&modes, Server { engine, version }))
}

/// Never 0, which means no limit.
fn millis(limit: Duration) -> u128 {
    (limit.as_millis() + 1).min(i32::MAX as u128)
}

fn postgres_limits(limit: Duration) -> String {
    format!("SET LOCAL lock_timeout = '1s'; SET LOCAL statement_timeout = {}", millis(limit))
}
