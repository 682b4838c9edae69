//! One connection's statements, on their way from the server's events to the journal.

mod binding;
mod prepared;
mod routines;
mod row_count;
mod transaction;
mod writer;

use query_audit_shared::capture::{Operation, SlotKind, Source, normalise};
use query_audit_shared::engine::MYSQL_SYNTAX_ERRORS;
use query_audit_shared::journal::{Boundary, Outcome, Ref};
use query_audit_shared::recorder::OpenCall;

use self::writer::Writer;
use crate::catalog::PendingChange;
use crate::plugin::{Plugin, Scene};
use crate::server::RawText;

const DEADLOCK: u32 = 1213;
/// The server prepares the statement again, and then starts it again.
pub const NEEDS_PREPARING_AGAIN: u32 = 1615;
const ACCESS_ERRORS: [u32; 3] = [1044, 1142, 1143];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// The client sent it.
    Top,
    /// A stored program runs it.
    Nested,
}

/// How a text came to the server.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    Text(Source),
    /// It was prepared earlier, and has its values written in.
    Prepared,
}

/// A statement between its start and its end.
#[derive(Default)]
struct Running {
    role: Role,
    call: Option<OpenCall>,
    /// The call's shape, for when it turns out not to have reached its tables.
    shape: Ref,
    started_at: i64,
    _change: Option<Box<PendingChange>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Role {
    #[default]
    Plain,
    /// EXECUTE, which gives way to the statement that it runs.
    StandIn,
    /// The statement that a stored program's EXECUTE ran.
    Dynamic,
    /// Its text is read only at its end, when the server has parsed it.
    Unread,
    /// It uses query_audit's own objects, so whatever it runs is ours too.
    Own,
    /// DDL, which ends the transaction. Rules tell that from a COMMIT by its coming after the statement.
    Committing,
    Uninstall,
}

pub struct Session {
    writer: Writer,
    top: Option<Running>,
    /// Each is taken as a child of the top one. MySQL tells of no end inside a trigger, so the real depth is unknown.
    nested: Option<Running>,
}

impl Session {
    pub fn new(plugin: &Plugin) -> Session {
        Session { writer: Writer::new(plugin), top: None, nested: None }
    }

    #[inline]
    pub fn is_running(&self) -> bool {
        self.top.is_some()
    }

    /// The depth of the innermost statement, if that is an EXECUTE whose own statement has yet to start.
    #[inline]
    pub fn stand_in(&self) -> Option<Depth> {
        self.nested.as_ref().or(self.top.as_ref()).filter(|running| running.role == Role::StandIn).map(|_| self.depth())
    }

    /// That of the innermost statement.
    #[inline]
    pub fn depth(&self) -> Depth {
        if self.nested.is_some() { Depth::Nested } else { Depth::Top }
    }

    /// Whether `enforce` wants the statement that started last refused.
    #[inline]
    pub fn has_refusal(&self) -> bool {
        self.writer.refusal.is_some()
    }

    /// `may_wait` for a later table lock.
    pub fn refuse(&mut self, scene: Scene, may_wait: bool) {
        self.writer.refusal.take_if(|refusal| scene.thd.refuse(refusal, may_wait));
    }

    /// MariaDB's statement is about to use a table.
    pub fn lock_table(&mut self, scene: Scene) {
        if self.awaits_dynamic_sql() {
            self.start_dynamic_sql(scene);
        }
        self.refuse(scene, true);
    }

    /// MariaDB tells of no start for what a routine's EXECUTE runs. DDL is left to its end, since it may hold a lock
    /// that reading the catalog would wait for. A text that still has a `?` may only be in preparation.
    #[cold]
    fn start_dynamic_sql(&mut self, scene: Scene) {
        let Some(text) = scene.thd.statement() else { return };
        let shape = normalise(&text.readable(scene.thd), Source::Client, &scene.thd.syntax()).shape;
        let lacks_values = shape.slots.iter().any(|slot| matches!(slot.kind, SlotKind::Parameter(_)));
        if shape.operation != Operation::Other && !lacks_values {
            self.start(scene, text, Arrival::Prepared, Depth::Nested);
        }
    }

    /// The client prepares a statement with the binary protocol.
    pub fn prepare(&mut self, scene: Scene) {
        self.writer.prepared.note(scene.thd.syntax());
    }

    #[inline]
    pub fn awaits_dynamic_sql(&self) -> bool {
        self.nested.as_ref().is_some_and(|nested| nested.role == Role::StandIn)
    }

    #[inline]
    pub fn runs_dynamic_sql(&self) -> bool {
        self.nested.as_ref().is_some_and(|nested| nested.role == Role::Dynamic)
    }

    /// The database in which the client's statement started. A stored function changes the server's.
    pub fn database(&self) -> &str {
        &self.writer.recorder.context().database
    }

    #[inline]
    fn slot(&mut self, depth: Depth) -> &mut Option<Running> {
        if depth == Depth::Top { &mut self.top } else { &mut self.nested }
    }

    /// A statement is about to run. An empty text stands for one that is not known yet.
    #[inline]
    pub fn start(&mut self, scene: Scene, text: RawText, arrival: Arrival, depth: Depth) {
        let replaces_stand_in = self.stand_in() == Some(depth);
        if let Some(Running { call: Some(call), .. }) = self.slot(depth).take().filter(|_| replaces_stand_in) {
            self.writer.recorder.void(call);
        }
        (self.nested, self.writer.refusal) = (None, None);
        if scene.plugin.catalog.is_changing() {
            // A client that has been told that its DDL is done may already be using the table.
            scene.plugin.connections.settle(scene.thd);
        }
        let mut running = self.write(scene, text, arrival, depth);
        if replaces_stand_in && depth == Depth::Nested {
            running.role = Role::Dynamic;
        }
        *self.slot(depth) = Some(running);
    }

    #[inline]
    fn write(&mut self, scene: Scene, text: RawText, arrival: Arrival, depth: Depth) -> Running {
        let parent = match (depth, &self.top) {
            (Depth::Top, _) => None,
            (Depth::Nested, Some(Running { role: Role::Own, .. })) => return Running::default(),
            (Depth::Nested, top) => Some(top.as_ref().and_then(|top| top.call).unwrap_or_default()),
        };
        self.writer.write(scene, &text.readable(scene.thd), arrival, parent)
    }

    /// `error` is 0 for none.
    #[inline]
    pub fn end(&mut self, scene: Scene, text: RawText, error: u32, depth: Depth) {
        let running = self.slot(depth).take();
        (self.nested, self.writer.refusal) = (None, None);
        match running {
            Some(running) if error != 0 || running.role != Role::Plain => {
                self.end_unusual(scene, text, error, depth, running);
            }
            Some(Running { call: None, .. }) => self.writer.notice_commit(scene.thd),
            Some(running) if depth == Depth::Top => {
                self.writer.finish(&running, Outcome::Rows(self.writer.routines.counter.rows(scene.thd)))
            }
            _ => {}
        }
    }

    #[cold]
    fn end_unusual(&mut self, scene: Scene, text: RawText, error: u32, depth: Depth, mut running: Running) {
        // Inside a procedure, MariaDB shows what EXECUTE ran only now, unless that locked a table.
        if let Some(call) = running.call.take_if(|_| error == NEEDS_PREPARING_AGAIN || running.role == Role::StandIn) {
            self.writer.recorder.void(call);
        }
        if error == NEEDS_PREPARING_AGAIN {
            *self.slot(depth) = Some(Running { role: Role::StandIn, ..Running::default() });
            return;
        }
        let is_syntax_error = MYSQL_SYNTAX_ERRORS.contains(&error);
        if running.call.is_none() && (is_syntax_error || matches!(running.role, Role::Unread | Role::StandIn)) {
            let arrival = match running.role {
                _ if is_syntax_error => Arrival::Text(Source::SyntaxError),
                Role::StandIn if error == 0 || depth == Depth::Nested => Arrival::Prepared,
                _ => Arrival::Text(Source::Client),
            };
            running = Running { started_at: running.started_at, ..self.write(scene, text, arrival, depth) };
            self.writer.refusal = None;
        }
        if let Some(call) = running.call.filter(|_| is_syntax_error || ACCESS_ERRORS.contains(&error)) {
            // It did not reach its tables, and findings would tell of them to an account that may not see them.
            self.writer.recorder.rebind(call, running.shape);
        }
        if depth == Depth::Top {
            let outcome = if error == 0 {
                Outcome::Rows(self.writer.routines.counter.rows(scene.thd))
            } else {
                Outcome::Error(error)
            };
            self.writer.finish(&running, outcome);
        }
        if error == DEADLOCK {
            self.writer.end_transaction(Boundary::Rollback);
        }
        if running.role == Role::Uninstall {
            scene.plugin.check_installed();
        }
    }

    /// The server raised an error. A statement that fails before it starts has no other event.
    pub fn error(&mut self, scene: Scene, text: RawText, error: u32) {
        if self.top.is_none() && self.nested.is_none() && !text.bytes.is_empty() {
            self.top = Some(Running { role: Role::StandIn, ..Running::default() });
        }
        match (self.stand_in(), &self.top) {
            (Some(depth), _) => self.end(scene, text, error, depth),
            // MySQL may leave out the end. If it comes, it has the last word.
            (None, Some(top)) => self.writer.finish(top, Outcome::Error(error)),
            (None, None) => {}
        }
    }

    /// A cursor's statement ends with no row sent. Its rows come now, and cannot be counted.
    pub fn fetch(&mut self) {
        self.writer.forget_empty_result();
    }

    /// The connection has closed, or starts afresh as another account.
    pub fn reset(&mut self) {
        (self.top, self.nested, self.writer.refusal) = (None, None, None);
        self.writer.end_transaction(Boundary::Disconnect);
        self.writer.forget_account();
        self.writer.prepared = Default::default();
    }
}
