//! This connection's recording state, and the course of its current statement.

use std::any::Any;
use std::cell::{Cell, UnsafeCell};
use std::ffi::c_char;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use pgrx::pg_sys::panic::{CaughtError, pgrx_extern_c_guard};
use pgrx::pg_sys::{Oid, ParamListInfo};
use query_audit_shared::journal::{Boundary, Context, Loss, Outcome, Ref};
use query_audit_shared::recorder::{OpenCall, Recorder, Start, Text};

use crate::hooks::Suspended;
use crate::loading::Switch;
use crate::parameters::Parameters;
use crate::plannings::Plannings;
use crate::refusal;
use crate::server::{self, global};
use crate::settings::STORE;
use crate::tables::Tables;

/// How long a connection goes on without looking whether its journal's file still exists.
const FILE_CHECK_MICROS: i64 = 20_000;

/// The client's statement, from its first hook until the server tells the client how it went.
#[derive(Clone, Copy)]
pub struct Running {
    /// None for a statement that is no call.
    pub call: Option<OpenCall>,
    pub started_at: i64,
    pub rows: u64,
    /// The text that it is part of. The queries inside a utility statement have the same.
    pub source: *const c_char,
    pub is_utility: bool,
    /// What it runs is the application's SQL, not the server's own.
    pub runs_user_code: bool,
}

pub struct Backend {
    pub recorder: Recorder,
    pub tables: Tables,
    pub plannings: Plannings,
    pub parameters: Parameters,
    /// The query that was last planned or run.
    pub query: Text,
    /// The utility statement that is running.
    pub utility: Text,
    pub running: Option<Running>,
    /// The last call in autocommit and its duration, until its commit can no longer fail.
    pub uncommitted: Option<(OpenCall, u64)>,
    /// How many statements of the client's current message have succeeded.
    pub completed: usize,
    pub suspended: Suspended,
    pub switch: Switch,
    role: Option<Oid>,
    /// As of the last [`Backend::follow`].
    message_start: i64,
    last_end: i64,
    file_checked_at: i64,
}

/// For a static that only the backend's one thread uses.
pub struct OneThread<T>(pub T);

// SAFETY: the server calls us from one thread, and we start none.
unsafe impl<T> Sync for OneThread<T> {}

static BACKEND: OneThread<UnsafeCell<Option<Backend>>> = OneThread(UnsafeCell::new(None));
static BUSY: OneThread<Cell<bool>> = OneThread(Cell::new(false));
static IN_TRANSACTION: OneThread<Cell<bool>> = OneThread(Cell::new(false));

/// Whether the journal knows of a transaction that has not ended.
#[inline(always)]
pub fn in_transaction() -> bool {
    IN_TRANSACTION.0.get()
}

/// Has the journal show the end of this transaction, though it is no block.
#[inline(always)]
pub fn mark_transaction() {
    IN_TRANSACTION.0.set(true);
}

/// Runs our part of a hook. It does nothing before [`start`] or if our own work led to the hook, and a panic only makes the run
/// incomplete. An error that the server raises meanwhile, such as a cancellation, is raised again from here.
#[inline(always)]
pub fn with<T>(work: impl FnOnce(&mut Backend) -> Option<T>) -> Option<T> {
    if BUSY.0.replace(true) {
        return None;
    }
    // SAFETY: `BUSY` makes this the only reference.
    let backend = unsafe { &mut *BACKEND.0.get() };
    let result = catch_unwind(AssertUnwindSafe(|| work(backend.as_mut()?)));
    BUSY.0.set(false);
    result.map_err(recover).ok().flatten()
}

/// Makes this process record, from its first transaction on, if it is a client's backend.
#[cold]
pub fn start() {
    if server::is_client_backend() && !BUSY.0.get() {
        // SAFETY: `BUSY` says that there is no reference.
        unsafe { *BACKEND.0.get() = Some(Backend::new()) };
        with(|backend| {
            backend.identify();
            Some(())
        });
    }
}

#[cold]
fn recover(panic: Box<dyn Any + Send>) {
    if matches!(panic.downcast_ref(), Some(CaughtError::PostgresError(_))) {
        // SAFETY: the frames that the error jumps over are a hook's, which hold nothing with a destructor.
        unsafe { pgrx_extern_c_guard(|| resume_unwind(panic)) }
    } else {
        let _ = catch_unwind(|| STORE.lose(Loss::Bug));
    }
}

impl Backend {
    fn new() -> Backend {
        Backend {
            recorder: Recorder::new(STORE.clone()),
            tables: Tables::default(),
            plannings: Plannings::default(),
            parameters: Parameters::default(),
            query: Text::default(),
            utility: Text::default(),
            running: None,
            uncommitted: None,
            completed: 0,
            suspended: Suspended::default(),
            switch: Switch::default(),
            role: None,
            message_start: 0,
            last_end: 0,
            file_checked_at: 0,
        }
    }

    /// The current run, if this connection records. Where an error is being reported, the catalog is out of bounds.
    #[inline(always)]
    pub fn follow(&mut self, may_read_catalog: bool) -> Option<u32> {
        if !self.switch.is_on(may_read_catalog) {
            return None;
        }
        if self.role != Some(server::GetOuterUserId()) && may_read_catalog && server::IsTransactionState() {
            self.identify();
        }
        self.message_start = server::message_start();
        if !(0..FILE_CHECK_MICROS).contains(&(self.message_start - self.file_checked_at)) {
            self.file_checked_at = self.message_start;
            self.recorder.check_file(self.last_end);
        }
        self.recorder.current_run()
    }

    /// Call it inside a transaction.
    #[cold]
    fn identify(&mut self) {
        let role = server::GetOuterUserId();
        let account = server::role_name(server::GetAuthenticatedUserId());
        self.recorder.set_context(Context {
            database: server::database_name(),
            account,
            role: server::role_name(role),
        });
        self.role = Some(role);
    }

    /// The statements of one message share its time of arrival, so a later one starts where the last ended.
    #[inline(always)]
    pub fn statement_start(&self) -> i64 {
        self.message_start.max(self.last_end)
    }

    /// Writes a call, before it runs.
    ///
    /// # Safety
    /// `bound` is null, or the statement's parameters.
    #[inline(always)]
    pub unsafe fn begin(
        &mut self,
        text: Which,
        binding: Option<Ref>,
        bound: ParamListInfo,
        at: i64,
        parent: Option<OpenCall>,
    ) -> Option<OpenCall> {
        let text = match text {
            Which::Query => &mut self.query,
            Which::Utility => &mut self.utility,
            Which::Kept(text) => text,
        };
        if !server::enabled() {
            text.class().is_recorded().then(|| STORE.lose(Loss::SwitchedOff));
            return None;
        }
        let flags = server::call_flags();
        if flags.in_transaction {
            mark_transaction();
        }
        // SAFETY: the caller's promise.
        let bound = unsafe { self.parameters.of(bound) };
        let call = self.recorder.begin(text, binding, bound, Start { at, flags, parent })?;
        self.enforce(call);
        Some(call)
    }

    /// Has the hook that is running refuse this call, if `enforce` says so.
    #[inline(always)]
    pub fn enforce(&mut self, call: OpenCall) {
        if let Some(refusal) = self.recorder.refusal(call) {
            refusal::hold(refusal);
        }
    }

    /// The call that a trigger or function runs under, if what it runs is to be judged.
    pub fn parent(&self) -> Option<OpenCall> {
        let is_users = self.running.is_none_or(|running| running.runs_user_code) && !global!(creating_extension);
        is_users.then(|| self.running.and_then(|running| running.call).unwrap_or_default())
    }

    /// Completes the running statement, with its error code if it failed.
    #[inline(always)]
    pub fn end(&mut self, error: Option<u32>) -> Option<()> {
        let running = self.running.take()?;
        self.last_end = server::now();
        let micros = (self.last_end - running.started_at).max(0) as u64;
        self.uncommitted = running.call.map(|call| (call, micros)).filter(|_| !in_transaction());
        self.recorder.finish(running.call?, error.map_or(Outcome::Rows(Some(running.rows)), Outcome::Error), micros);
        Some(())
    }

    /// Whatever uses our own views or functions is no call, however it names them.
    pub fn disown_statement(&mut self) {
        if let Some(call) = self.running.as_mut().and_then(|running| running.call.take()) {
            self.recorder.void(call);
        }
    }

    pub fn boundary(&mut self, boundary: Boundary) {
        IN_TRANSACTION.0.set(matches!(boundary, Boundary::Begin | Boundary::RollbackToSavepoint));
        self.recorder.boundary(boundary);
    }
}

/// Which text a call has.
pub enum Which<'a> {
    Query,
    Utility,
    Kept(&'a mut Text),
}
