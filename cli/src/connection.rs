//! One small client over both drivers. It sends nothing that the caller did not ask for: the server would record it.

use std::env;
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow};
use mysql::prelude::Queryable;
use postgres::SimpleQueryMessage;
use postgres::config::SslMode;
use postgres::types::ToSql;

use crate::address::Address;
use crate::tls::{Mode, Tls};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub enum Connection {
    Postgres(Box<postgres::Client>),
    MySql(mysql::Conn),
}

/// An error that the server itself sent.
#[derive(Debug)]
pub struct Refusal {
    /// PostgreSQL's SQLSTATE, or MySQL's error number.
    code: String,
    message: String,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Refusal {}

/// The code with which the server refused, if that is what the error is.
pub fn refusal_code(error: &Error) -> Option<&str> {
    error.downcast_ref::<Refusal>().map(|refusal| refusal.code.as_str())
}

pub fn from_postgres(error: postgres::Error) -> Error {
    let Some(sent) = error.as_db_error() else { return error.into() };
    let message = [Some(sent.message()), sent.detail(), sent.hint()].into_iter().flatten().collect::<Vec<_>>();
    Refusal { code: sent.code().code().to_owned(), message: message.join("\n  ") }.into()
}

pub fn from_mysql(error: mysql::Error) -> Error {
    match error {
        mysql::Error::MySqlError(sent) => Refusal { code: sent.code.to_string(), message: sent.message }.into(),
        mysql::Error::DriverError(error) => anyhow!("{error}"),
        mysql::Error::IoError(error) => error.into(),
        other => other.into(),
    }
}

impl Connection {
    pub fn open(address: &Address) -> Result<Connection> {
        let open = if address.is_postgres { open_postgres } else { open_mysql };
        let tls = address.tls()?;
        let opened = match open(address, &tls) {
            Err(secure) if tls.mode == Mode::Prefer => open(address, &Tls { mode: Mode::Disable, ..tls })
                .map_err(|plain| if refusal_code(&secure).is_some() { secure } else { plain }),
            opened => opened,
        };
        opened.with_context(|| format!("cannot connect to {address}"))
    }

    /// Runs one statement, and returns its rows as text. NULL is the empty string.
    pub fn rows(&mut self, sql: &str) -> Result<Vec<Vec<String>>> {
        match self {
            Connection::Postgres(client) => {
                let messages = client.simple_query(sql).map_err(from_postgres)?;
                let rows = messages.iter().filter_map(|message| match message {
                    SimpleQueryMessage::Row(row) => {
                        Some((0..row.len()).map(|cell| row.get(cell).unwrap_or_default().to_owned()).collect())
                    }
                    _ => None,
                });
                Ok(rows.collect())
            }
            Connection::MySql(client) => {
                let text = |cell| Ok(mysql::from_value_opt::<Option<String>>(cell)?.unwrap_or_default());
                let rows: Vec<mysql::Row> = client.query(sql).map_err(from_mysql)?;
                rows.into_iter().map(|row| row.unwrap().into_iter().map(text).collect()).collect()
            }
        }
    }

    /// The first row of a statement that has one, of `N` columns.
    pub fn row<const N: usize>(&mut self, sql: &str) -> Result<[String; N]> {
        let row = self.rows(sql)?.into_iter().next().and_then(|row| row.try_into().ok());
        row.with_context(|| format!("the server gave no answer to {sql}"))
    }

    pub fn execute(&mut self, sql: &str) -> Result<()> {
        self.rows(sql).map(drop)
    }

    /// Calls one of query_audit's functions.
    pub fn call(&mut self, function: &str, arguments: &[&str]) -> Result<()> {
        match self {
            Connection::Postgres(client) => {
                let places: Vec<_> = (1..=arguments.len()).map(|number| format!("${number}")).collect();
                let values: Vec<&(dyn ToSql + Sync)> = arguments.iter().map(|argument| argument as _).collect();
                let sql = format!("SELECT query_audit.{function}({})", places.join(", "));
                client.execute(&sql, &values).map(drop).map_err(from_postgres)
            }
            Connection::MySql(client) => {
                let sql = format!("SELECT query_audit.{function}({})", vec!["?"; arguments.len()].join(", "));
                client.exec_drop(sql, arguments.to_vec()).map_err(from_mysql)
            }
        }
    }
}

fn open_postgres(address: &Address, tls: &Tls) -> Result<Connection> {
    let mut config = postgres::Config::new();
    config.host(&address.host).port(address.port).application_name("query-audit").connect_timeout(CONNECT_TIMEOUT);
    config.dbname(address.database.as_deref().unwrap_or("postgres"));
    if let Some(user) = address.user.clone().or_else(|| env::var("PGUSER").ok()) {
        config.user(&user);
    }
    if let Some(password) = address.password.clone().or_else(|| env::var("PGPASSWORD").ok()) {
        config.password(password);
    }
    config.ssl_mode(if tls.mode == Mode::Disable { SslMode::Disable } else { SslMode::Require });
    Ok(Connection::Postgres(Box::new(config.connect(tls.for_postgres()?).map_err(from_postgres)?)))
}

fn open_mysql(address: &Address, tls: &Tls) -> Result<Connection> {
    let options = mysql::OptsBuilder::new()
        .ip_or_hostname(Some(if address.is_socket() { "localhost" } else { &address.host }))
        .socket(address.is_socket().then_some(&address.host))
        .tcp_port(address.port)
        .tcp_connect_timeout(Some(CONNECT_TIMEOUT))
        .user(Some(address.user.as_deref().unwrap_or("root")))
        .pass(address.password.clone().or_else(|| env::var("MYSQL_PWD").ok()))
        .db_name(address.database.as_ref())
        .ssl_opts((tls.mode != Mode::Disable).then(|| tls.for_mysql()))
        // Without these two, the driver asks the server for its socket and its limit.
        .prefer_socket(false)
        .max_allowed_packet(Some(1 << 30));
    Ok(Connection::MySql(mysql::Conn::new(options).map_err(from_mysql)?))
}
