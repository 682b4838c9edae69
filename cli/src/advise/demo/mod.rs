//! A throwaway database whose queries its server plans badly.

use std::path::Path;

use anyhow::Result;
use query_audit_shared::capture::{Syntax, split_statements};
use query_audit_shared::engine::{Engine, Server};

use crate::address::Address;
use crate::connection::Connection;
use crate::output::notice;
use crate::signals::Signals;
use crate::throwaway::{Installation, Throwaway};

/// The schema and the queries.
fn files(address: &Address) -> [&'static str; 2] {
    match address.is_postgres {
        true => [include_str!("postgres/schema.sql"), include_str!("postgres/queries.sql")],
        false => [include_str!("mysql/schema.sql"), include_str!("mysql/queries.sql")],
    }
}

pub fn queries(address: &Address) -> &'static str {
    files(address)[1]
}

pub fn start(engine: Option<Engine>, server_bin: Option<&Path>, signals: &Signals) -> Result<Throwaway> {
    let installation = Installation::find(engine, server_bin)?;
    notice(format_args!("making a throwaway {} database, with traps for its planner", installation.engine.title()));
    let throwaway = Throwaway::start(&installation, signals)?;
    let address = throwaway.address().clone();
    let syntax = Syntax::new(Server { engine: installation.engine, version: installation.major * 10_000 });
    signals.interruptible(move || {
        let (mut connection, [schema, _]) = (Connection::open(&address)?, files(&address));
        split_statements(schema.as_bytes(), &syntax)
            .into_iter()
            .try_for_each(|range| connection.execute(&schema[range]))
    })?;
    Ok(throwaway)
}
