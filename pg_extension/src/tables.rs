//! Which tables a statement uses, with their facts written to the journal once for each version of the table.

use std::cell::{Cell, RefCell};
use std::hash::Hasher;
use std::rc::Rc;

use foldhash::fast::FoldHasher;
use foldhash::{HashMap, SharedSeed};
use pgrx::pg_sys::{self, AppendRelInfo, CmdType, Datum, Oid, PlannedStmt, RangeTblEntry, SysCacheIdentifier};
use query_audit_shared::capture::mix;
use query_audit_shared::journal::{Ref, TableUse};
use query_audit_shared::recorder::Recorder;
use query_audit_shared::schema::PlannerAnswer;

use crate::backend::OneThread;
use crate::catalog::Relation;
use crate::definitions::{self, Definitions};
use crate::inlined::Functions;
use crate::server::{self, global};
use crate::used::Used;
use crate::{heirs, tree};

/// With more changes than this pending, all facts are read again.
const PENDING_CHANGES: usize = 256;

static EPOCH: OneThread<Cell<u64>> = OneThread(Cell::new(0));
/// The tables that changed since the cache was last used. An invalid OID stands for all.
static CHANGED: OneThread<RefCell<Vec<Oid>>> = OneThread(RefCell::new(Vec::new()));

/// Rises with every change to any table, schema, role or function, and with its rollback.
#[inline(always)]
pub fn epoch() -> u64 {
    EPOCH.0.get()
}

pub fn watch_for_changes() {
    extern "C-unwind" fn changed(_: Datum, table: Oid) {
        EPOCH.0.set(epoch() + 1);
        // It is borrowed only for a moment in which the server is not called.
        if let Ok(mut changed) = CHANGED.0.try_borrow_mut() {
            let table = if changed.len() < PENDING_CHANGES { table } else { Oid::INVALID };
            changed.truncate(PENDING_CHANGES);
            changed.push(table);
        }
    }
    extern "C-unwind" fn other_changed(_: Datum, cache: i32, _: u32) {
        match cache as SysCacheIdentifier::Type {
            SysCacheIdentifier::NAMESPACEOID => changed(Datum::null(), Oid::INVALID),
            _ => EPOCH.0.set(epoch() + 1),
        }
    }
    use SysCacheIdentifier::{AUTHMEMROLEMEM, AUTHOID, NAMESPACEOID, PROCOID};
    // SAFETY: the callbacks live as long as the process.
    unsafe {
        pg_sys::CacheRegisterRelcacheCallback(Some(changed), Datum::null());
        for cache in [NAMESPACEOID, AUTHOID, AUTHMEMROLEMEM, PROCOID] {
            pg_sys::CacheRegisterSyscacheCallback(cache as i32, Some(other_changed), Datum::null());
        }
    }
}

/// What this connection has read of a table.
pub struct Known {
    pub oid: Oid,
    pub name: String,
    pub definitions: Definitions,
    /// The columns that a partial index compares with a value.
    pub predicate_columns: Vec<String>,
    facts: Ref,
    referring_tables: Vec<Oid>,
    read_in: u64,
}

#[derive(Default)]
pub struct Tables {
    run: u32,
    known: HashMap<Oid, Rc<Known>>,
    functions: Functions,
    /// What the planner has said during the plannings that are under way.
    pub answers: Vec<PlannerAnswer>,
    /// The tables in the queries that are being planned. A plan lacks those of a subquery that its values made needless.
    pub in_queries: Vec<Oid>,
    /// Those that the same queries name.
    pub variables: Vec<String>,
}

/// Changes whenever a name may come to mean another table, or a table be seen in another way.
#[inline(always)]
pub fn circumstances(scope: u32) -> u64 {
    mix(epoch().rotate_left(32) ^ u64::from(scope))
}

/// Stands for the role and the search path.
#[inline(always)]
pub fn scope() -> u32 {
    let mut hasher = FoldHasher::with_seed(mix(server::acting_role().into()), SharedSeed::global_fixed());
    // SAFETY: it is a C string, and is hashed before anything can set it.
    hasher.write(unsafe { server::bytes(global!(namespace_search_path)) });
    (hasher.finish() >> 32) as u32
}

impl Tables {
    /// # Safety
    /// `plan` is valid, and this transaction holds its locks, and those of the tables `in_query`.
    pub unsafe fn of_plan(&mut self, plan: &PlannedStmt, in_query: &[Oid], recorder: &mut Recorder) -> Option<Used> {
        self.forget_changed(recorder.current_run()?);
        // SAFETY: the caller's promise.
        let (children, entries, bodies) = unsafe {
            let bodies = self.functions.inlined_in(plan, recorder.value_key());
            (server::nodes::<AppendRelInfo>(plan.appendRelations), server::nodes::<RangeTblEntry>(plan.rtable), bodies)
        };
        // A partition counts as the table that the statement names.
        let parents: HashMap<_, _> = children.map(|child| (child.child_relid, child.parent_reloid)).collect();
        let (mut used, mut referring) =
            (Used { bodies, is_rules_action: !plan.canSetTag, ..Used::default() }, Vec::new());
        for (entry, index) in entries.zip(1..) {
            let Some(table) = tree::relation_of(entry) else { continue };
            if let Some(&parent) = parents.get(&index).filter(|&&parent| parent != Oid::INVALID) {
                used.heirs.extend(heirs::unfiltered_read(table, parent, recorder));
                continue;
            }
            let known = self.add(table, Relation::open, false, &mut used, recorder)?;
            if matches!(plan.commandType, CmdType::CMD_UPDATE | CmdType::CMD_DELETE)
                && entry.rellockmode == pg_sys::RowExclusiveLock as i32
            {
                referring.extend(&known.referring_tables);
            }
        }
        for &table in in_query {
            self.add(table, Relation::open, false, &mut used, recorder)?;
        }
        for table in referring {
            self.add(table, Relation::open_unless_busy, true, &mut used, recorder);
        }
        Some(used)
    }

    /// For a utility statement. None if it has yet to lock a table, and another transaction is in the way.
    pub fn named(
        &mut self,
        mut tables: Vec<Oid>,
        cascades: bool,
        are_locked: bool,
        recorder: &mut Recorder,
    ) -> Option<Used> {
        // One more lock would be refused while another transaction queues for the table.
        let open = if are_locked { Relation::open } else { Relation::open_unless_busy };
        self.forget_changed(recorder.current_run()?);
        let (mut used, mut next) = (Used::default(), 0);
        while let Some(&table) = tables.get(next) {
            let known = self.add(table, open, false, &mut used, recorder)?;
            let referring = known.referring_tables.iter().filter(|table| cascades && !tables.contains(table));
            tables.extend(referring.copied().collect::<Vec<_>>());
            next += 1;
        }
        Some(used)
    }

    fn forget_changed(&mut self, run: u32) {
        let changed = CHANGED.0.take();
        if std::mem::replace(&mut self.run, run) != run || changed.contains(&Oid::INVALID) {
            self.known.clear();
        }
        changed.iter().for_each(|table| drop(self.known.remove(table)));
    }

    fn add(
        &mut self,
        table: Oid,
        open: fn(Oid) -> Option<Relation>,
        only_refers: bool,
        used: &mut Used,
        recorder: &Recorder,
    ) -> Option<Rc<Known>> {
        if let Some((known, _)) = used.tables.iter().find(|(known, _)| known.oid == table) {
            return Some(known.clone());
        }
        let now = circumstances(scope());
        let is_current = |known: &&Rc<Known>| {
            !known.definitions.is_partial && (!known.definitions.has_sql() || known.read_in == now)
        };
        let known = match self.known.get(&table).filter(is_current) {
            Some(known) => known.clone(),
            None => Rc::new(Known::read(&open(table)?, now, recorder)?),
        };
        self.known.insert(table, known.clone());
        // SAFETY: inside a transaction, and the table was there when its facts were last checked.
        let visible = !only_refers && unsafe { pg_sys::RelationIsVisible(table) };
        used.tables.push((known.clone(), TableUse { facts: known.facts, visible, only_refers, ..TableUse::default() }));
        Some(known)
    }
}

impl Known {
    fn read(relation: &Relation, read_in: u64, recorder: &Recorder) -> Option<Known> {
        let mut facts = relation.facts();
        let definitions = definitions::read(relation, &mut facts, recorder.value_key());
        let predicates = facts.indexes.iter().filter_map(|index| index.predicate.as_ref());
        let predicates: Vec<_> = predicates.filter(|text| text.contains('?')).collect();
        let columns = facts.columns.iter().map(|column| &column.name);
        let predicate_columns =
            columns.filter(|column| predicates.iter().any(|text| text.contains(*column))).cloned().collect();
        Some(Known {
            oid: relation.oid(),
            facts: recorder.add_table(&facts)?,
            name: facts.name,
            definitions,
            predicate_columns,
            referring_tables: relation.referring_tables(),
            read_in,
        })
    }
}
