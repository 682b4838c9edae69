//! Binds a statement to its tables while it is planned, and asks the planner about their indexes if that is new.

use std::cell::Cell;
use std::ffi::c_char;

use pgrx::pg_sys::{self, ParamListInfo, PlannedStmt, PlannerInfo, Query, RangeTblEntry, RelOptInfo};
use query_audit_shared::capture::{SlotKind, Source};
use query_audit_shared::recorder::{LastBinding, Text};

use super::{foreign_keys, source, textless};
use crate::backend::{self, Backend, OneThread};
use crate::plannings::{PlanKey, Planning};
use crate::server::{self, global};
use crate::used::Used;
use crate::{index_probe, refusal, tables, tree, variables};

unsafe extern "C-unwind" {
    fn standard_planner(
        query: *mut Query,
        source: *const c_char,
        options: i32,
        bound: ParamListInfo,
    ) -> *mut PlannedStmt;
}

static NEXT_PLANNER: OneThread<Cell<pg_sys::planner_hook_type>> = OneThread(Cell::new(None));
static NEXT_PATHS: OneThread<Cell<pg_sys::set_rel_pathlist_hook_type>> = OneThread(Cell::new(None));
/// The innermost planning is of a statement that needs a new binding.
static PROBING: OneThread<Cell<bool>> = OneThread(Cell::new(false));

pub unsafe fn install() {
    // SAFETY: see `hooks::install`.
    unsafe {
        NEXT_PLANNER.0.set((&raw mut pg_sys::planner_hook).replace(Some(planner)));
        NEXT_PATHS.0.set((&raw mut pg_sys::set_rel_pathlist_hook).replace(Some(paths)));
    }
}

/// A statement that has no binding yet.
#[derive(Clone, Copy)]
struct Unbound {
    scope: u32,
    value_facts: u64,
    key: u64,
    /// Planning may run functions that plan too, so the answers, the tables and the variables are stacks.
    first_answer: usize,
    first_table: usize,
    first_variable: usize,
    has_bound_values: bool,
    source: *const c_char,
    location: i32,
    length: i32,
}

unsafe extern "C-unwind" fn planner(
    query: *mut Query,
    source: *const c_char,
    options: i32,
    bound: ParamListInfo,
) -> *mut PlannedStmt {
    // SAFETY: the server passes a valid query, its text and its parameters.
    let unbound = backend::with(|backend| unsafe { backend.look_for_binding(&mut *query, source, bound) });
    let outer = PROBING.0.replace(unbound.is_some());
    // SAFETY: we pass them on unchanged.
    let plan = unsafe { NEXT_PLANNER.0.get().unwrap_or(standard_planner)(query, source, options, bound) };
    PROBING.0.set(outer);
    if let Some(unbound) = unbound {
        // SAFETY: the plan was just made from that text.
        backend::with(|backend| unsafe { backend.bind_plan(&*plan, unbound) });
    }
    // SAFETY: this frame holds nothing with a destructor.
    unsafe { refusal::raise_held() };
    plan
}

unsafe extern "C-unwind" fn paths(
    root: *mut PlannerInfo,
    relation: *mut RelOptInfo,
    index: pg_sys::Index,
    entry: *mut RangeTblEntry,
) {
    if PROBING.0.get() {
        backend::with(|backend| {
            // SAFETY: these are the hook's own arguments.
            let answer = unsafe { index_probe::ask(root, relation, &*entry) };
            answer.map(|answer| backend.tables.answers.push(answer))
        });
    }
    if let Some(next) = NEXT_PATHS.0.get() {
        // SAFETY: we pass them on unchanged.
        unsafe { next(root, relation, index, entry) };
    }
}

impl Backend {
    /// DECLARE, COPY, EXPLAIN and CREATE TABLE AS plan a query that is part of their own text.
    fn is_in_utility(&self, source: *const c_char) -> bool {
        self.running.is_some_and(|running| running.is_utility && running.source == source)
    }

    fn planned_text(&self, source: *const c_char) -> &Text {
        if self.is_in_utility(source) { &self.utility } else { &self.query }
    }

    /// # Safety
    /// As for [`source::statement`].
    unsafe fn read_planned(&mut self, source: *const c_char, location: i32, length: i32) {
        if !self.is_in_utility(source) {
            // SAFETY: the caller's promise.
            let (bytes, syntax) = server::as_parsed(unsafe { source::statement(source, location, length) });
            self.recorder.read(bytes, Source::Plan, &syntax, &mut self.query);
            // A client's text stays where it is until its statement ends, so the executor need not read it again.
            self.query.source = (source == global!(debug_query_string)).then_some((source.addr(), location));
        }
    }

    fn use_binding(&mut self, source: *const c_char, last: LastBinding) {
        match self.running.and_then(|running| running.call) {
            Some(call) if self.is_in_utility(source) => {
                self.recorder.rebind(call, last.binding);
                self.enforce(call);
            }
            _ => self.query.set_last_binding(last),
        }
    }

    /// # Safety
    /// The arguments are the planner hook's.
    #[inline(always)]
    unsafe fn look_for_binding(
        &mut self,
        query: &mut Query,
        source: *const c_char,
        bound: ParamListInfo,
    ) -> Option<Unbound> {
        let has_tables = !query.rtable.is_null() || query.hasSubLinks || !query.cteList.is_null();
        // SAFETY: the caller's promise.
        let is_servers =
            || server::InNoForceRLSOperation() && foreign_keys::is_for_a_write(unsafe { server::bytes(source) });
        if !has_tables || is_servers() {
            return None;
        }
        // A rule's action comes with the text of the statement that fired it, or of an EXPLAIN.
        let source = if query.canSetTag { source } else { c"".as_ptr() };
        self.parent()?;
        self.follow(true)?;
        // SAFETY: the caller's promise.
        unsafe {
            if source.as_ref() == Some(&0) {
                textless::give_text(query)?;
            }
            self.read_planned(source, query.stmt_location, query.stmt_len);
        }
        let text = if self.is_in_utility(source) { &mut self.utility } else { &mut self.query };
        if !text.class().is_recorded() {
            return None;
        }
        // SAFETY: the caller's promise.
        let value_facts = self.recorder.value_facts(text, unsafe { self.parameters.of(bound) });
        let scope = tables::scope();
        let key = value_facts ^ tables::circumstances(scope);
        match self.recorder.remembered_binding(text, key) {
            Some(binding) => self.use_binding(source, LastBinding { binding, scope, depends_on_values: false }),
            None => {
                let (location, length) = (query.stmt_location, query.stmt_len);
                let first_table = self.tables.in_queries.len();
                // SAFETY: the caller's promise.
                self.tables.in_queries.extend(unsafe { tree::relations((&raw mut *query).cast()) });
                let first_variable = self.tables.variables.len();
                // SAFETY: the caller's promise.
                self.tables.variables.extend(unsafe { variables::names(query, source) });
                return Some(Unbound {
                    first_table,
                    first_variable,
                    scope,
                    value_facts,
                    key,
                    first_answer: self.tables.answers.len(),
                    has_bound_values: !bound.is_null(),
                    source,
                    location,
                    length,
                });
            }
        }
        None
    }

    /// # Safety
    /// `plan` was just made from the statement that is `unbound`.
    #[cold]
    unsafe fn bind_plan(&mut self, plan: &PlannedStmt, unbound: Unbound) -> Option<()> {
        let source = unbound.source;
        let mut answers = self.tables.answers.split_off(unbound.first_answer.min(self.tables.answers.len()));
        answers.dedup();
        let in_query = self.tables.in_queries.split_off(unbound.first_table.min(self.tables.in_queries.len()));
        let variables = self.tables.variables.split_off(unbound.first_variable.min(self.tables.variables.len()));
        // SAFETY: the caller's promise.
        let used = unsafe {
            self.read_planned(source, unbound.location, unbound.length);
            self.tables.of_plan(plan, &in_query, &mut self.recorder)?
        };
        let text = self.planned_text(source).clone();
        // A generic plan cannot use an index that suits only some values. On test-sized tables the server settles for
        // it, where in production it would go on planning for each call, so what it refuses proves nothing.
        let may_have_parameters = (self.running.is_some() && !self.is_in_utility(source))
            || text.shape()?.slots.iter().any(|slot| matches!(slot.kind, SlotKind::Parameter(_)));
        if may_have_parameters && !unbound.has_bound_values {
            answers.retain(|answer| answer.filter_served || answer.never_read);
        }
        let depends_on_values = used.partial_index_may_match(text.shape()?);
        let binding = Used { variables: variables.clone(), ..used }.bind(&text, answers.clone(), &self.recorder)?;
        self.use_binding(source, LastBinding { binding, scope: unbound.scope, depends_on_values });
        // SAFETY: the caller's promise.
        let (key, bytes) = unsafe {
            let key = PlanKey::of(plan, text.shape()?, unbound.value_facts);
            (key, source::statement(source, unbound.location, unbound.length))
        };
        let planning = Planning { answers, variables, binding, run: text.run() };
        self.plannings.note(key, depends_on_values.then_some(bytes), planning);
        if !depends_on_values {
            self.recorder.remember_binding(&text, unbound.key, binding);
        }
        Some(())
    }
}
