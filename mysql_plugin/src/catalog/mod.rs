//! Facts about tables, shared by all connections. A table is read when a statement first names it, and again only
//! after DDL that names it, so DDL itself reads nothing.

mod change;
pub mod names;
mod packages;
mod reader;
mod routines;

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

use parking_lot::Mutex;
use query_audit_shared::engine::Server;
use query_audit_shared::schema::{Table, TableKind};

pub use self::change::Change;
use self::names::Mention;
use self::reader::Reader;
pub use self::routines::{Routine, RoutineKind};
use self::routines::{RoutineReader, Routines};
use crate::server::{Host, Link, SqlError};
use crate::worker::Worker;

/// The cache is emptied at this size, so that endless names of tables that do not exist cannot grow it.
const CACHE_ENTRIES: usize = 50_000;
const SYSTEM_DATABASES: [&str; 6] =
    ["information_schema", "performance_schema", "mysql", "sys", "query_audit", "query_audit_saved"];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TableId {
    pub database: String,
    pub name: String,
}

impl TableId {
    pub fn new(mention: &Mention, current_database: &str, host: &Host) -> TableId {
        let database = mention.database.as_deref().unwrap_or(current_database);
        TableId { database: TableId::fold(database, host), name: TableId::fold(&mention.name, host) }
    }

    pub fn fold(name: &str, host: &Host) -> String {
        if host.ignores_case_of_tables() { name.to_lowercase() } else { name.to_owned() }
    }

    /// A table of which only the name is known.
    pub fn table(&self, kind: TableKind) -> Table {
        Table { schema: self.database.clone(), name: self.name.clone(), kind, ..Table::default() }
    }

    pub fn is_system(&self) -> bool {
        SYSTEM_DATABASES.iter().any(|system| self.database.eq_ignore_ascii_case(system))
    }

    /// The servers keep names in `utf8mb3`, and have none longer than this.
    fn can_exist(&self) -> bool {
        let is_valid = |name: &str| {
            (1..=64).contains(&name.chars().count())
                && name.chars().all(|letter| ('\u{1}'..='\u{ffff}').contains(&letter))
        };
        is_valid(&self.database) && is_valid(&self.name)
    }
}

pub struct Facts {
    pub table: Table,
    /// For a view, the tables in its definition.
    pub reads: Vec<Mention>,
    /// That definition, with its values: each run hashes them under a key of its own.
    pub query: Option<String>,
    pub triggers: Vec<Arc<Routine>>,
}

#[derive(Default)]
pub struct Catalog {
    tables: Mutex<HashMap<TableId, Option<Arc<Facts>>>>,
    /// By their database.
    routines: Mutex<HashMap<String, Arc<Routines>>>,
    version: AtomicU64,
    changes_under_way: AtomicU32,
}

impl Catalog {
    /// Rises with each DDL statement.
    #[inline]
    pub fn version(&self) -> u64 {
        self.version.load(SeqCst)
    }

    #[inline]
    pub fn is_changing(&self) -> bool {
        self.changes_under_way.load(SeqCst) > 0
    }

    /// None if there is no such table.
    pub fn facts(&self, id: &TableId, worker: &Worker) -> Result<Option<Arc<Facts>>, SqlError> {
        if !id.can_exist() {
            return Ok(None);
        }
        self.cached(&self.tables, id, worker, |link, server, id| Ok(Reader { link, server, id }.read()?.map(Arc::new)))
    }

    /// None if there is no such function or procedure. All those of its database are read together.
    pub fn routine(&self, kind: RoutineKind, id: &TableId, worker: &Worker) -> Result<Option<Arc<Routine>>, SqlError> {
        if !id.can_exist() || id.is_system() {
            return Ok(None);
        }
        let all = self.cached(&self.routines, &id.database, worker, |link, server, database| {
            RoutineReader { link, server, database }.functions_and_procedures().map(Arc::new)
        })?;
        Ok(all.get(&(kind, id.name.to_lowercase())).cloned())
    }

    fn cached<K: Clone + Eq + Hash + Send + 'static, T: Clone + Send + 'static>(
        &self,
        cache: &Mutex<HashMap<K, T>>,
        key: &K,
        worker: &Worker,
        read: fn(&Link, Server, &K) -> Result<T, SqlError>,
    ) -> Result<T, SqlError> {
        if let Some(known) = cache.lock().get(key) {
            return Ok(known.clone());
        }
        let (version, wanted) = (self.version(), key.clone());
        let found = worker.ask(move |link, server| read(link, server, &wanted))?;
        let mut cache = cache.lock();
        if cache.len() >= CACHE_ENTRIES {
            cache.clear();
        }
        // DDL that ended in the meantime may have made them stale already.
        if self.version() == version {
            cache.insert(key.clone(), found.clone());
        }
        Ok(found)
    }

    /// Call it before the statement runs, and drop the result afterwards.
    pub fn expect(self: &Arc<Self>, change: Option<Change>) -> PendingChange {
        self.changes_under_way.fetch_add(1, SeqCst);
        PendingChange { catalog: self.clone(), change }
    }
}

/// A statement that is running and may change the schema. Even one that fails may have changed some of it.
pub struct PendingChange {
    catalog: Arc<Catalog>,
    change: Option<Change>,
}

impl Drop for PendingChange {
    fn drop(&mut self) {
        if let Some(change) = &self.change {
            let mut tables = self.catalog.tables.lock();
            tables.retain(|id, facts| !change.affects(id, facts.as_deref()));
            let mut routines = self.catalog.routines.lock();
            routines.retain(|database, _| !change.affects_routines(database));
            self.catalog.version.fetch_add(1, SeqCst);
        }
        self.catalog.changes_under_way.fetch_sub(1, SeqCst);
    }
}
