//! Everything that is not a plain query: DDL, transaction control, cursors, COPY, CALL and the rest.

use std::cell::Cell;
use std::ffi::c_char;

use pgrx::pg_sys::{
    self, DestReceiver, NodeTag, ParamListInfo, PlannedStmt, ProcessUtilityContext, QueryCompletion, QueryEnvironment,
    TransactionStmtKind,
};
use query_audit_shared::capture::{Class, Source, Syntax};
use query_audit_shared::journal::{Boundary, Outcome};

use super::named::{self, Named};
use super::source;
use crate::backend::{self, Backend, OneThread, Running, Which};
use crate::{loading, refusal, server};

unsafe extern "C-unwind" {
    fn standard_ProcessUtility(
        plan: *mut PlannedStmt,
        source: *const c_char,
        read_only_tree: bool,
        context: ProcessUtilityContext::Type,
        bound: ParamListInfo,
        environment: *mut QueryEnvironment,
        destination: *mut DestReceiver,
        completion: *mut QueryCompletion,
    );
}

static NEXT: OneThread<Cell<pg_sys::ProcessUtility_hook_type>> = OneThread(Cell::new(None));

pub unsafe fn install() {
    // SAFETY: see `hooks::install`.
    NEXT.0.set(unsafe { (&raw mut pg_sys::ProcessUtility_hook).replace(Some(utility)) });
}

unsafe extern "C-unwind" fn utility(
    plan: *mut PlannedStmt,
    source: *const c_char,
    read_only_tree: bool,
    context: ProcessUtilityContext::Type,
    bound: ParamListInfo,
    environment: *mut QueryEnvironment,
    destination: *mut DestReceiver,
    completion: *mut QueryCompletion,
) {
    // SAFETY: the server passes a valid statement.
    let (statement, tag) = unsafe { (&*plan, (*(*plan).utilityStmt).type_) };
    let is_clients = context == ProcessUtilityContext::PROCESS_UTILITY_TOPLEVEL;
    let may_drop_us = matches!(tag, NodeTag::T_DropStmt | NodeTag::T_DropOwnedStmt) && loading::is_on_by_extension();
    let locked_out = match context {
        ProcessUtilityContext::PROCESS_UTILITY_SUBCOMMAND => None,
        // SAFETY: the arguments are the hook's.
        _ if is_clients => backend::with(|backend| unsafe { backend.start_utility(statement, source, bound) }),
        // SAFETY: as above.
        _ => backend::with(|backend| unsafe { backend.nested_utility(statement, source, false) }),
    };
    let next = NEXT.0.get().unwrap_or(standard_ProcessUtility);
    // SAFETY: this frame holds nothing with a destructor, and we pass everything on unchanged.
    unsafe {
        refusal::raise_held();
        next(plan, source, read_only_tree, context, bound, environment, destination, completion);
    }
    if is_clients && !matches!(tag, NodeTag::T_ExecuteStmt | NodeTag::T_TransactionStmt) {
        // SAFETY: it looks at the statement only for kinds that leave it in memory: a ROLLBACK, or a CALL that
        // commits, may have freed it.
        backend::with(|backend| unsafe { backend.after_utility(tag, plan, completion.as_ref()) });
    }
    if locked_out.is_some() {
        backend::with(|backend| match is_clients {
            true => backend.running?.call.map(|call| backend.enforce(call)),
            // SAFETY: COPY and TRUNCATE leave the statement in memory.
            false => unsafe { backend.nested_utility(&*plan, source, true) }.map(drop),
        });
        // SAFETY: this frame holds nothing with a destructor.
        unsafe { refusal::raise_held() };
    }
    if may_drop_us {
        loading::switch_off_if_dropped();
    }
}

/// # Safety
/// The arguments are the hook's.
unsafe fn text_of<'a>(plan: &PlannedStmt, source: *const c_char) -> (&'a [u8], Syntax) {
    // SAFETY: the caller's promise.
    server::as_parsed(unsafe { source::statement(source, plan.stmt_location, plan.stmt_len) })
}

/// Another transaction has locked the tables of a COPY or TRUNCATE. We never wait, so it is judged once it has run.
struct LockedOut;

impl Backend {
    /// # Safety
    /// The arguments are the hook's.
    unsafe fn start_utility(
        &mut self,
        plan: &PlannedStmt,
        source: *const c_char,
        bound: ParamListInfo,
    ) -> Option<LockedOut> {
        use NodeTag::*;
        server::watch_string_mode();
        // SAFETY: the caller's promise.
        let tag = unsafe { (*plan.utilityStmt).type_ };
        // EXECUTE counts as the prepared statement itself, which the executor's hook sees.
        if tag == T_ExecuteStmt {
            return None;
        }
        self.follow(true)?;
        let runs_user_code = matches!(
            tag,
            T_DoStmt
                | T_CallStmt
                | T_CopyStmt
                | T_TruncateStmt
                | T_ExplainStmt
                | T_CreateTableAsStmt
                | T_DeclareCursorStmt
                | T_FetchStmt
                | T_TransactionStmt
                | T_ConstraintsSetStmt
        );
        let started_at = self.statement_start();
        let mut running = Running { call: None, started_at, rows: 0, source, is_utility: true, runs_user_code };
        match tag {
            // SAFETY: the tag tells the node's type.
            T_TransactionStmt => match unsafe { (*plan.utilityStmt.cast::<pg_sys::TransactionStmt>()).kind } {
                TransactionStmtKind::TRANS_STMT_BEGIN | TransactionStmtKind::TRANS_STMT_START
                    if !backend::in_transaction() =>
                {
                    self.boundary(Boundary::Begin)
                }
                TransactionStmtKind::TRANS_STMT_ROLLBACK_TO if backend::in_transaction() => {
                    self.boundary(Boundary::RollbackToSavepoint)
                }
                _ => {}
            },
            T_VariableSetStmt | T_ConstraintsSetStmt => {}
            _ => {
                // SAFETY: the caller's promise.
                let (text, syntax) = unsafe { text_of(plan, source) };
                self.recorder.read(text, Source::Client, &syntax, &mut self.utility);
                // SAFETY: the caller's promise.
                running.call = unsafe { self.begin(Which::Utility, None, bound, started_at, None) };
                running.runs_user_code &= self.utility.class() != Class::Own;
            }
        }
        self.running = Some(running);
        let call = running.call.filter(|_| named::touches_rows(tag))?;
        // SAFETY: the caller's promise.
        let named = unsafe { Named::by(tag, || plan.utilityStmt) }?;
        let Some(binding) = named.bind(&self.utility, false, &mut self.tables, &mut self.recorder) else {
            return Some(LockedOut);
        };
        self.recorder.rebind(call, binding);
        self.enforce(call);
        None
    }

    /// DDL in a DO block or a function changes the schema like any other. A COPY of a table is judged as a query is.
    ///
    /// # Safety
    /// The arguments are the hook's.
    unsafe fn nested_utility(&mut self, plan: &PlannedStmt, source: *const c_char, has_run: bool) -> Option<LockedOut> {
        let parent = self.parent()?;
        self.follow(true)?;
        // SAFETY: the caller's promise.
        let (text, syntax) = unsafe { text_of(plan, source) };
        self.recorder.read(text, Source::Client, &syntax, &mut self.query);
        let is_ddl = self.query.class() == Class::SchemaChange;
        // SAFETY: the caller's promise, and null stands for no parameters.
        let call = unsafe {
            let tag = (*plan.utilityStmt).type_;
            let named = named::touches_rows(tag).then(|| Named::by(tag, || plan.utilityStmt)).flatten();
            let binding =
                match named.map(|named| named.bind(&self.query, has_run, &mut self.tables, &mut self.recorder)) {
                    Some(None) if !has_run => return Some(LockedOut),
                    binding => binding.flatten(),
                };
            let parent = if is_ddl { None } else { Some(binding.map(|_| parent)?) };
            self.begin(Which::Query, binding, std::ptr::null_mut(), server::now(), parent)?
        };
        is_ddl.then(|| self.recorder.finish(call, Outcome::Rows(Some(0)), 0));
        None
    }

    /// Notes its rows, and the table that it names, which it now holds a lock on.
    ///
    /// # Safety
    /// The statement with this tag has just succeeded.
    unsafe fn after_utility(
        &mut self,
        tag: NodeTag,
        plan: *const PlannedStmt,
        completion: Option<&QueryCompletion>,
    ) -> Option<()> {
        let running = self.running.as_mut().filter(|running| running.is_utility)?;
        let (call, is_ddl) = (running.call?, self.utility.class() == Class::SchemaChange);
        running.rows = completion.filter(|_| !is_ddl).map_or(0, |completion| completion.nprocessed);
        // SAFETY: the kinds that name a table leave the statement in memory.
        let named = unsafe { Named::by(tag, || (*plan).utilityStmt) }?;
        if is_ddl && !named::touches_rows(tag) {
            running.rows = named.has_pages().into();
        }
        let binding = named.bind(&self.utility, named::touches_rows(tag), &mut self.tables, &mut self.recorder)?;
        self.recorder.rebind(call, binding);
        Some(())
    }
}
