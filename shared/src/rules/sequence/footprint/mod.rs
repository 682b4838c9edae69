//! What a statement reads and writes, taken from its model once, in the form that a watcher needs on every call.

mod read;
mod table_use;
mod write;

use std::cell::OnceCell;
use std::rc::Rc;

pub use read::Read;
pub use table_use::{Lookup, Row, TableId, TableUse};
pub use write::{Operand, Write};

use super::mutexes::MutexStep;
use super::orm::Orm;
use crate::capture::{Class, Value, mix};
use crate::engine::MYSQL_SYNTAX_ERRORS;
use crate::rules::{Call, CallKind, Site};
use crate::schema::Table;
use crate::statement::Statement;

#[derive(Debug, Default)]
pub struct Footprint {
    /// For a SELECT of the application's tables that writes nothing.
    pub read: Option<Read>,
    pub writes: Vec<Write>,
    pub(super) mutex_steps: Vec<MutexStep>,
    orm: OnceCell<Option<Orm>>,
}

impl Footprint {
    fn of(statement: &Statement) -> Footprint {
        // DDL may only define a routine that takes a lock.
        let is_ddl = statement.shape.class == Class::SchemaChange;
        let mutex_steps = if is_ddl { Vec::new() } else { MutexStep::all(&statement.shape) };
        let Ok(query) = &statement.query else { return Footprint { mutex_steps, ..Footprint::default() } };
        let mut writes = Write::all(query);
        writes.shrink_to_fit();
        let read = if writes.is_empty() { Read::of(query, &statement.tables) } else { None };
        Footprint { read, writes, mutex_steps, orm: OnceCell::new() }
    }
}

impl Site {
    pub(super) fn footprint(&self) -> &Footprint {
        self.statement.footprint.get_or_init(|| Footprint::of(&self.statement))
    }

    pub(super) fn orm(&self) -> Option<Orm> {
        *self.footprint().orm.get_or_init(|| Orm::of(&self.statement.shape))
    }

    /// The table that it writes, or else the first that it reads.
    pub(super) fn table(&self) -> Option<&Rc<Table>> {
        let Footprint { read, writes, .. } = self.footprint();
        let written = writes.first().map(|write| &write.target.table);
        written.or(read.as_ref().map(|read| &read.subject)).or_else(|| self.statement.user_tables().next())
    }

    /// One shape, from one line of the application as far as tags tell.
    pub(super) fn is_same_place(&self, other: &Site) -> bool {
        self.fingerprint == other.fingerprint && self.origin == other.origin
    }
}

impl<'a> Call<'a> {
    /// Unless the client sent it and it succeeded, it reads and writes nothing.
    fn effect(&self) -> Option<&'a Footprint> {
        (self.kind == CallKind::Direct && self.error.is_none()).then(|| self.site.footprint())
    }

    pub(super) fn read(&self) -> Option<&'a Read> {
        self.effect()?.read.as_ref()
    }

    /// A SELECT that the client sent, that succeeded, and that neither writes nor locks.
    pub fn is_plain_read(&self) -> bool {
        self.read().is_some_and(|read| read.lock.is_none())
    }

    pub(super) fn writes(&self) -> &'a [Write] {
        self.effect().map_or(&[], |effect| &effect.writes)
    }

    pub(super) fn writes_lasting_table(&self) -> bool {
        self.writes().iter().any(|write| !write.is_temporary())
    }

    /// MySQL's DDL does, even when it fails, unless it does not parse or is about a temporary table.
    pub(super) fn commits_implicitly(&self) -> bool {
        let shape = &self.site.statement.shape;
        self.kind == CallKind::SchemaChange
            && !shape.server.engine.is_postgres()
            && !self.error.is_some_and(|error| MYSQL_SYNTAX_ERRORS.contains(&error))
            && !shape.tokens().iter().take(4).any(|token| token.is("TEMPORARY"))
    }

    pub(super) fn value(&self, slot: usize) -> Value {
        self.values.get(slot).copied().unwrap_or(Value::UNKNOWN)
    }

    pub(super) fn values_hash(&self) -> u64 {
        hash_of(self.values.iter().copied())
    }
}

pub fn hash_of(values: impl Iterator<Item = Value>) -> u64 {
    // Each is a random hash already.
    values.fold(0, |hash: u64, value| mix(hash.rotate_left(29) ^ value.identity()).wrapping_add(1))
}
