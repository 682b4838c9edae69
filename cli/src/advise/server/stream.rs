//! Reads a statement's rows as they come, from either driver.

use std::time::{Duration, Instant};

use anyhow::Result;
use mysql::prelude::Queryable;
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::{FromSql, ToSql, Type};

use crate::connection::{Connection, from_mysql, from_postgres};

/// A value of any type, as the server sent it.
struct Bytes<'a>(&'a [u8]);

impl<'a> FromSql<'a> for Bytes<'a> {
    fn from_sql(_: &Type, raw: &'a [u8]) -> Result<Self, Box<dyn std::error::Error + Sync + Send>> {
        Ok(Bytes(raw))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

/// Keeps no row, so that a result may be of any size. Returns the time from the request to the last row.
pub fn stream(connection: &mut Connection, sql: &str, mut on_row: impl FnMut(&[Option<&[u8]>])) -> Result<Duration> {
    match connection {
        Connection::Postgres(client) => {
            // This protocol takes only one statement. It plans it when it runs it, so planning is timed too.
            let statement = client.prepare(sql).map_err(from_postgres)?;
            let started = Instant::now();
            let mut rows = client.query_raw(&statement, [] as [&dyn ToSql; 0]).map_err(from_postgres)?;
            while let Some(row) = rows.next().map_err(from_postgres)? {
                let cell = |place| Ok(row.try_get::<_, Option<Bytes>>(place)?.map(|bytes| bytes.0));
                on_row(&(0..row.len()).map(cell).collect::<Result<Vec<_>>>()?);
            }
            Ok(started.elapsed())
        }
        Connection::MySql(client) => {
            let started = Instant::now();
            for row in client.query_iter(sql).map_err(from_mysql)? {
                let values = row.map_err(from_mysql)?.unwrap();
                let cells = values.iter().map(|value| match value {
                    mysql::Value::Bytes(bytes) => Some(bytes.as_slice()),
                    _ => None,
                });
                on_row(&cells.collect::<Vec<_>>());
            }
            Ok(started.elapsed())
        }
    }
}
