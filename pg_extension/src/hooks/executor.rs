//! Starts a call for each query that runs. `ExecutorEnd` would be too late to end it: in a transaction, the extended
//! protocol gets there only with the next statement.

use std::cell::Cell;

use pgrx::pg_sys::{self, CommandDest, PortalData, QueryDesc};
use query_audit_shared::capture::{Class, NOTHING_BOUND, Source, Syntax, Written};
use query_audit_shared::journal::Ref;
use query_audit_shared::recorder::LastBinding;

use super::{foreign_keys, prepared, source, textless};
use crate::backend::{self, Backend, OneThread, Running, Which};
use crate::plannings::PlanKey;
use crate::server::{self, global};
use crate::used::Used;
use crate::{refusal, tables};

unsafe extern "C-unwind" {
    fn standard_ExecutorRun(
        query: *mut QueryDesc,
        direction: i32,
        count: u64,
        #[cfg(not(feature = "pg18"))] once: bool,
    );
}

static NEXT: OneThread<Cell<pg_sys::ExecutorRun_hook_type>> = OneThread(Cell::new(None));

pub unsafe fn install() {
    // SAFETY: see `hooks::install`.
    NEXT.0.set(unsafe { (&raw mut pg_sys::ExecutorRun_hook).replace(Some(run)) });
}

unsafe extern "C-unwind" fn run(
    query: *mut QueryDesc,
    direction: i32,
    count: u64,
    #[cfg(not(feature = "pg18"))] once: bool,
) {
    // SAFETY: the server passes a query that is started and not yet ended.
    let is_clients = backend::with(|backend| unsafe { backend.start_query(&*query) }).is_some();
    let next = NEXT.0.get().unwrap_or(standard_ExecutorRun);
    // SAFETY: this frame holds nothing with a destructor, and we pass everything on unchanged.
    unsafe {
        refusal::raise_held();
        #[cfg(not(feature = "pg18"))]
        next(query, direction, count, once);
        #[cfg(feature = "pg18")]
        next(query, direction, count);
    }
    if is_clients {
        backend::with(|backend| {
            let running = backend.running.as_mut()?;
            // SAFETY: a query keeps its state until it is ended.
            running.rows += unsafe { (*(*query).estate).es_processed };
            (count != 0).then(|| backend.suspended.note(query, *running))
        });
    }
}

/// Calls whose rows the client fetches in pieces. Each piece is a run of its own, and all are one call.
#[derive(Default)]
pub struct Suspended(Vec<(*const QueryDesc, Running, i64)>);

impl Suspended {
    const MOST: usize = 32;

    #[cold]
    fn note(&mut self, query: *const QueryDesc, running: Running) {
        self.0.retain(|(other, ..)| *other != query);
        self.0.truncate(Suspended::MOST);
        self.0.insert(0, (query, running, server::now() - running.started_at));
    }

    #[cold]
    fn resume(&self, query: *const QueryDesc, at: i64) -> Option<Running> {
        let (_, running, micros) = self.0.iter().find(|(other, ..)| *other == query)?;
        Some(Running { started_at: at - micros, ..*running })
    }
}

/// # Safety
/// `query` is running.
#[inline(always)]
unsafe fn text_of(query: &QueryDesc) -> &[u8] {
    // SAFETY: a running query has a plan, and its text outlives it.
    unsafe { source::statement(query.sourceText, (*query.plannedstmt).stmt_location, (*query.plannedstmt).stmt_len) }
}

/// A declared cursor has the whole text that its DECLARE came in.
fn declares_a_cursor((text, syntax): (&[u8], Syntax)) -> bool {
    let tokens = Written::all(&syntax.decode(text), &Syntax { encoding: encoding_rs::UTF_8, ..syntax });
    tokens.split(|token| token.is(";")).any(|statement| statement.first().is_some_and(|verb| verb.is("DECLARE")))
}

/// When a query's plan was made.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Planned {
    /// The simple protocol's, which runs straight after its planning.
    InThisMessage,
    ForThisCall,
    AnyTime,
}

impl Backend {
    /// Returns whether this is the client's own query.
    ///
    /// # Safety
    /// `query` is about to run.
    #[inline(always)]
    unsafe fn start_query(&mut self, query: &QueryDesc) -> Option<()> {
        // SAFETY: the active portal, and a running query's destination, outlive the run.
        let (portal, destination) = unsafe { (global!(ActivePortal).as_ref(), (*query.dest).mydest) };
        // Depth cannot tell: deferred triggers run at commit, outside every hook.
        // SAFETY: a running query has a plan.
        let is_nested = destination == CommandDest::DestSPI || !unsafe { (*query.plannedstmt).canSetTag };
        let Some(portal) = portal.filter(|portal| portal.sourceText == query.sourceText && !is_nested) else {
            // SAFETY: the caller's promise.
            unsafe { self.start_nested(query) };
            return None;
        };
        // SAFETY: a portal's name is a C string.
        let is_cursor = portal.cplan.is_null() && unsafe { *portal.name } != 0;
        // A declared cursor's query belongs to its DECLARE.
        if is_cursor || self.running.is_some() {
            // SAFETY: the caller's promise.
            unsafe { self.start_functions_cursor(query) };
            return None;
        }
        if query.already_executed {
            self.follow(true)?;
            self.running = Some(self.suspended.resume(query, self.statement_start())?);
            return Some(());
        }
        // SAFETY: the caller's promise.
        unsafe { self.start_call(query, portal) }
    }

    /// # Safety
    /// `query` is about to run in `portal`.
    #[inline(always)]
    unsafe fn start_call(&mut self, query: &QueryDesc, portal: &PortalData) -> Option<()> {
        let (run, started_at) = (self.follow(true)?, self.statement_start());
        // SAFETY: what is kept with a plan is valid while its portal runs, and nothing else refers to it.
        let kept = prepared::find(portal).map(|mut kept| unsafe { kept.as_mut() });
        let has_run_before = kept.is_some();
        let kept = kept.filter(|kept| kept.text.run() == run && !self.recorder.wants_sample(&kept.text));
        let is_kept = kept.is_some();
        let (class, binding, text) = match kept {
            Some(kept) => (kept.text.class(), kept.binding, Which::Kept(&mut kept.text)),
            None => {
                let planned = match () {
                    () if portal.cplan.is_null() => Planned::InThisMessage,
                    () if has_run_before => Planned::AnyTime,
                    () => Planned::ForThisCall,
                };
                // SAFETY: the caller's promise.
                let binding = unsafe { self.read_query(query, planned) };
                prepared::keep(portal, &self.query, binding);
                (self.query.class(), binding, Which::Query)
            }
        };
        // SAFETY: the caller's promise.
        let call = unsafe { self.begin(text, binding, query.params, started_at, None) };
        // SAFETY: the caller's promise.
        let plan = unsafe { &*query.plannedstmt };
        // Whether a read's locks outlast it depends on where its pipeline ends.
        if !plan.rowMarks.is_null() && plan.commandType == pg_sys::CmdType::CMD_SELECT && !plan.hasModifyingCTE {
            backend::mark_transaction();
        }
        let runs_user_code = class != Class::Own;
        self.running =
            Some(Running { call, started_at, rows: 0, source: query.sourceText, is_utility: false, runs_user_code });
        if !is_kept && call.is_some() && self.recorder.wants_sample(&self.query) {
            // SAFETY: the caller's promise.
            let (text, parameters) = unsafe { (text_of(query), crate::parameters::as_text(query.params)) };
            self.recorder.sample(&self.query, text, &server::syntax(), parameters);
        }
        Some(())
    }

    /// Reads its text, and returns its binding.
    ///
    /// # Safety
    /// `query` is about to run.
    #[inline(never)]
    unsafe fn read_query(&mut self, query: &QueryDesc, planned: Planned) -> Option<Ref> {
        // SAFETY: the caller's promise.
        let plan = unsafe { &*query.plannedstmt };
        let is_read = self.query.source.take() == Some((query.sourceText.addr(), plan.stmt_location))
            && planned == Planned::InThisMessage
            && self.recorder.current_run() == Some(self.query.run());
        if !is_read {
            // SAFETY: the caller's promise.
            let (text, syntax) = server::as_parsed(unsafe { text_of(query) });
            self.recorder.read(text, Source::Plan, &syntax, &mut self.query);
        }
        if plan.relationOids.is_null() || !self.query.class().is_recorded() {
            return None;
        }
        match self.query.last_binding().filter(|last| is_read || last.scope == tables::scope()) {
            Some(last) if !last.depends_on_values || planned != Planned::AnyTime => Some(last.binding),
            // SAFETY: the caller's promise.
            last => unsafe { self.bind_older_plan(query, last.map(|last| last.binding)) },
        }
    }

    /// For a plan that may not be the last of its shape, or is older than the run or than our loading.
    ///
    /// # Safety
    /// `query` is about to run, and its text has been read.
    #[cold]
    unsafe fn bind_older_plan(&mut self, query: &QueryDesc, last: Option<Ref>) -> Option<Ref> {
        // Only a plan that was made without values is used again.
        let value_facts = self.recorder.value_facts(&mut self.query, NOTHING_BOUND);
        // SAFETY: the caller's promise, and the active portal outlives the run.
        let (plan, text, portal) = unsafe { (&*query.plannedstmt, text_of(query), global!(ActivePortal).as_ref()) };
        let is_cursor = portal.is_some_and(|portal| std::ptr::eq(portal.queryDesc, query));
        // SAFETY: as above.
        let key = unsafe { PlanKey::of(plan, self.query.shape()?, value_facts) };
        let mut bind = |answers, variables| {
            // SAFETY: as above.
            let used = unsafe { self.tables.of_plan(plan, &[], &mut self.recorder) }?;
            Used { variables, ..used }.bind(&self.query, answers, &self.recorder)
        };
        let Some(planning) = self.plannings.find(key, text, is_cursor) else {
            return last.or_else(|| {
                let binding = bind(Vec::new(), Vec::new())?;
                self.query.set_last_binding(LastBinding { binding, scope: tables::scope(), depends_on_values: false });
                Some(binding)
            });
        };
        if planning.run != self.query.run() {
            planning.binding = bind(planning.answers.clone(), planning.variables.clone())?;
            planning.run = self.query.run();
        }
        Some(planning.binding)
    }

    /// A cursor that a function opened and returned runs when the client fetches from it.
    ///
    /// # Safety
    /// `query` is about to run.
    #[cold]
    unsafe fn start_functions_cursor(&mut self, query: &QueryDesc) {
        // SAFETY: the caller's promise.
        let text = || server::as_parsed(unsafe { server::bytes(query.sourceText) });
        if !query.already_executed && !declares_a_cursor(text()) {
            // SAFETY: the caller's promise.
            unsafe { self.start_nested(query) };
        }
    }

    /// # Safety
    /// `query` is about to run.
    #[inline(never)]
    unsafe fn start_nested(&mut self, query: &QueryDesc) -> Option<()> {
        // SAFETY: the caller's promise.
        let plan = unsafe { &*query.plannedstmt };
        let is_covered = match plan.canSetTag {
            true => self.running.is_some_and(|running| running.source == query.sourceText),
            // A rule's action, under the text of the statement that fired it.
            false => !textless::has_text(plan.stmt_location, plan.stmt_len),
        };
        if query.already_executed || plan.relationOids.is_null() || is_covered {
            return None;
        }
        // SAFETY: the caller's promise.
        let text = unsafe { server::bytes(query.sourceText) };
        let parent =
            self.parent().filter(|_| !foreign_keys::is_for_a_write(text) && !foreign_keys::is_for_a_table(text))?;
        self.follow(true)?;
        // SAFETY: the caller's promise.
        unsafe {
            let binding = self.read_query(query, Planned::AnyTime);
            self.begin(Which::Query, binding, query.params, server::now(), Some(parent)).map(drop)
        }
    }
}
