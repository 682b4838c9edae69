//! Which tables a statement uses, with their facts written to the journal once for each version of the table.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;
use pgrx::pg_sys::{self, AppendRelInfo, CmdType, Datum, Oid, PlannedStmt, RTEKind, RangeTblEntry, RangeVar};
use query_audit_shared::capture::Shape;
use query_audit_shared::journal::{Ref, TableUse};
use query_audit_shared::recorder::Recorder;
use query_audit_shared::schema::PlannerAnswer;

use crate::backend::OneThread;
use crate::catalog::Relation;
use crate::server;

/// With more changes than this pending, all facts are read again.
const PENDING_CHANGES: usize = 256;

static EPOCH: OneThread<Cell<u64>> = OneThread(Cell::new(0));
/// The tables that changed since the cache was last used. An invalid OID stands for all.
static CHANGED: OneThread<RefCell<Vec<Oid>>> = OneThread(RefCell::new(Vec::new()));

/// Rises with every change to any table's definition, and with its rollback.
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
    // SAFETY: the callback lives as long as the process.
    unsafe { pg_sys::CacheRegisterRelcacheCallback(Some(changed), Datum::null()) }
}

struct Known {
    facts: Ref,
    referring_tables: Vec<Oid>,
    /// The columns that a partial index compares with a value.
    predicate_columns: Vec<String>,
}

#[derive(Default)]
pub struct Tables {
    run: u32,
    known: HashMap<Oid, Known>,
    /// What the planner has said during the plannings that are under way.
    pub answers: Vec<PlannerAnswer>,
}

#[derive(Default)]
pub struct Used {
    pub tables: Vec<TableUse>,
    /// For a table that DDL names: it has held rows.
    pub has_pages: bool,
    predicate_columns: Vec<String>,
}

impl Used {
    /// If so, one call may imply the index's predicate and the next not, so the planner must be asked each time.
    pub fn partial_index_may_match(&self, shape: &Shape) -> bool {
        let conditions = [" WHERE ", " ON "]
            .iter()
            .filter_map(|word| shape.text.find(word))
            .min()
            .map_or("", |at| &shape.text[at..]);
        self.predicate_columns.iter().any(|column| conditions.contains(column.as_str()))
    }
}

impl Tables {
    /// # Safety
    /// `plan` is valid, and this transaction holds its locks.
    pub unsafe fn of_plan(&mut self, plan: &PlannedStmt, recorder: &mut Recorder) -> Option<Used> {
        self.forget_changed(recorder.current_run()?);
        // SAFETY: the caller's promise.
        let (children, entries) = unsafe {
            (server::nodes::<AppendRelInfo>(plan.appendRelations), server::nodes::<RangeTblEntry>(plan.rtable))
        };
        // A partition counts as the table that the statement names.
        let children: foldhash::HashSet<_> =
            children.filter(|child| child.parent_reloid != Oid::INVALID).map(|child| child.child_relid).collect();
        let is_named = |(entry, index): &(&RangeTblEntry, u32)| {
            entry.relid != Oid::INVALID
                && matches!(entry.rtekind, RTEKind::RTE_RELATION | RTEKind::RTE_SUBQUERY)
                && !children.contains(index)
        };
        let (mut used, mut referring) = (Used::default(), Vec::new());
        for (entry, _) in entries.zip(1..).filter(is_named) {
            let known = self.add(entry.relid, false, &mut used, recorder)?;
            if matches!(plan.commandType, CmdType::CMD_UPDATE | CmdType::CMD_DELETE)
                && entry.rellockmode == pg_sys::RowExclusiveLock as i32
            {
                referring.extend(&known.referring_tables);
            }
        }
        for table in referring {
            self.add(table, true, &mut used, recorder);
        }
        Some(used)
    }

    pub fn named(&mut self, name: &RangeVar, recorder: &mut Recorder) -> Option<Used> {
        let (lock, missing_ok) = (pg_sys::NoLock as i32, pg_sys::RVROption::RVR_MISSING_OK);
        // SAFETY: inside the transaction of the statement that just used this name.
        let table = unsafe { pg_sys::RangeVarGetRelidExtended(name, lock, missing_ok, None, std::ptr::null_mut()) };
        let mut used = Used { has_pages: Relation::open(table)?.has_pages(), ..Used::default() };
        self.forget_changed(recorder.current_run()?);
        self.add(table, false, &mut used, recorder)?;
        Some(used)
    }

    fn forget_changed(&mut self, run: u32) {
        let changed = CHANGED.0.take();
        if std::mem::replace(&mut self.run, run) != run || changed.contains(&Oid::INVALID) {
            self.known.clear();
        }
        changed.iter().for_each(|table| drop(self.known.remove(table)));
    }

    fn add(&mut self, table: Oid, only_refers: bool, used: &mut Used, recorder: &Recorder) -> Option<&Known> {
        let known = match self.known.entry(table) {
            std::collections::hash_map::Entry::Occupied(known) => known.into_mut(),
            std::collections::hash_map::Entry::Vacant(vacant) => {
                let relation = if only_refers { Relation::open_unless_busy(table) } else { Relation::open(table) }?;
                let facts = relation.facts();
                let predicates: Vec<_> = facts
                    .indexes
                    .iter()
                    .filter_map(|index| index.predicate.as_ref())
                    .filter(|text| text.contains('?'))
                    .collect();
                let columns = facts.columns.iter().map(|column| &column.name);
                let predicate_columns =
                    columns.filter(|column| predicates.iter().any(|text| text.contains(*column))).cloned().collect();
                vacant.insert(Known {
                    facts: recorder.add_table(&facts)?,
                    referring_tables: relation.referring_tables(),
                    predicate_columns,
                })
            }
        };
        if used.tables.iter().all(|other| other.facts != known.facts) {
            // SAFETY: inside a transaction, and the table was there when its facts were last checked.
            let visible = !only_refers && unsafe { pg_sys::RelationIsVisible(table) };
            used.tables.push(TableUse { facts: known.facts, visible, only_refers, ..TableUse::default() });
            used.predicate_columns.extend(known.predicate_columns.iter().filter(|_| !only_refers).cloned());
        }
        Some(known)
    }
}
