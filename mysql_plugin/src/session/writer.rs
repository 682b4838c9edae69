//! Writes a statement that is starting to the journal, in the way that its class asks for.

use query_audit_shared::audit::Refusal;
use query_audit_shared::capture::{Class, NOTHING_BOUND, Operation, Shape, Source, Syntax};
use query_audit_shared::journal::{self, Boundary, Context, Loss, Outcome, Ref};
use query_audit_shared::recorder::{OpenCall, Recorder, Start, Text};
use xxhash_rust::xxh3::xxh3_64;

use super::binding::{Binder, OWN_OBJECTS};
use super::prepared::PreparedModes;
use super::routines::MetRoutines;
use super::transaction::Transaction;
use super::{Arrival, Role, Running};
use crate::catalog::Change;
use crate::plugin::{Plugin, Scene};
use crate::server::Thd;

/// MySQL's own housekeeping runs as this account.
const INTERNAL_ACCOUNT: &str = "mysql.session@localhost";

pub struct Writer {
    pub recorder: Recorder,
    /// For the statement that was written last, until it is refused or ends.
    pub refusal: Option<Box<Refusal>>,
    pub routines: MetRoutines,
    pub prepared: PreparedModes,
    text: Text,
    transaction: Transaction,
    /// That of the latest statement, nested ones included.
    database: Vec<u8>,
    database_hash: u64,
    /// The recorder has that database, and the connection's account.
    has_context: bool,
    is_internal: bool,
    /// The last call and its duration, if it had no rows.
    empty_result: Option<(OpenCall, u64)>,
}

impl Writer {
    pub fn new(plugin: &Plugin) -> Writer {
        Writer {
            recorder: Recorder::new(plugin.store.clone()),
            refusal: None,
            routines: MetRoutines::default(),
            prepared: PreparedModes::default(),
            text: Text::default(),
            transaction: Transaction::default(),
            database: Vec::new(),
            database_hash: 0,
            has_context: false,
            is_internal: false,
            empty_result: None,
        }
    }

    #[inline]
    pub(super) fn write(&mut self, scene: Scene, bytes: &[u8], arrival: Arrival, parent: Option<OpenCall>) -> Running {
        let Scene { plugin, thd } = scene;
        if thd.database() != self.database || !self.has_context {
            self.follow_context(thd, parent.is_some());
        }
        if self.is_internal {
            return Running::default();
        }
        let ((bytes, syntax), source) = match arrival {
            Arrival::Text(source) => ((bytes, thd.syntax()), source),
            Arrival::Prepared => (self.prepared.reading(bytes, thd.syntax()), Source::Client),
        };
        let mut flags = thd.call_flags();
        self.recorder.read(bytes, source, &syntax, &mut self.text);
        let Some(shape) = self.text.shape() else { return Running::default() };
        self.transaction.follow(shape.class, flags.in_transaction, &mut self.recorder);
        flags.in_transaction |= self.transaction.is_open();

        let mut running = match shape.class {
            Class::Call if shape.operation != Operation::Other => Running::default(),
            Class::Call | Class::SchemaChange | Class::Own | Class::Empty => {
                look_closer(shape, source, scene, &mut self.prepared)
            }
            _ => Running::default(),
        };
        if !shape.class.is_recorded() {
            return running;
        }
        // In a routine, the same text may name variables.
        let key = self.database_hash ^ (plugin.catalog.version() << 1 | u64::from(parent.is_some()));
        let remembered = self.recorder.remembered_binding(&self.text, key);
        let binding = remembered.or_else(|| {
            Binder::new(scene, &mut self.recorder).bind(&self.text, key, parent.is_some(), &mut self.routines)
        });
        self.routines.counter.start(shape, parent.is_some());
        if binding == Some(OWN_OBJECTS) {
            running.role = Role::Own;
        } else if plugin.is_enabled() {
            // DDL is a schema change, whoever runs it.
            let parent = parent.filter(|_| shape.class != Class::SchemaChange);
            running.started_at = journal::now();
            running.shape = self.recorder.shape(&self.text).unwrap_or(Ref::NONE);
            running.call = self.begin(bytes, &syntax, binding, Start { at: running.started_at, flags, parent });
        } else {
            plugin.store.lose(Loss::SwitchedOff);
        }
        if running.role == Role::Committing {
            self.end_transaction(Boundary::Commit);
        }
        running
    }

    /// The servers write bound values into the text, so a `?` that is left has no value.
    #[inline]
    fn begin(&mut self, bytes: &[u8], syntax: &Syntax, binding: Option<Ref>, start: Start) -> Option<OpenCall> {
        let call = self.recorder.begin(&mut self.text, binding, NOTHING_BOUND, start)?;
        if self.recorder.wants_sample(&self.text) {
            self.recorder.sample(&self.text, bytes, syntax, Vec::new());
        }
        self.refusal = self.recorder.refusal(call);
        Some(call)
    }

    #[inline]
    pub(super) fn finish(&mut self, running: &Running, outcome: Outcome) {
        if let Some(call) = running.call {
            let micros = if running.started_at == 0 { 0 } else { journal::now() - running.started_at };
            let micros = micros.try_into().unwrap_or(0);
            self.recorder.finish(call, outcome, micros);
            self.empty_result = (outcome == Outcome::Rows(Some(0))).then_some((call, micros));
        }
    }

    pub fn forget_empty_result(&mut self) {
        if let Some((call, micros)) = self.empty_result.take() {
            self.recorder.finish(call, Outcome::Rows(None), micros);
        }
    }

    pub fn end_transaction(&mut self, boundary: Boundary) {
        self.transaction.end(boundary, &mut self.recorder);
    }

    /// After a statement that is no call, such as `SET autocommit = 1` or XA COMMIT.
    pub fn notice_commit(&mut self, thd: Thd) {
        if self.transaction.is_open() && !thd.call_flags().in_transaction {
            self.end_transaction(Boundary::Commit);
        }
    }

    pub fn forget_account(&mut self) {
        self.has_context = false;
    }

    /// A stored program has its own database and account, but its calls belong to the client's.
    #[cold]
    fn follow_context(&mut self, thd: Thd, is_nested: bool) {
        if thd.database() != self.database {
            (self.database, self.database_hash) = (thd.database().to_vec(), xxh3_64(thd.database()));
            self.has_context = false;
        }
        if is_nested && !self.recorder.context().account.is_empty() {
            return;
        }
        let (database, account) = (String::from_utf8_lossy(&self.database).into_owned(), thd.account().to_string());
        (self.has_context, self.is_internal) = (true, account == INTERNAL_ACCOUNT);
        let context = Context { database, role: account.clone(), account };
        if context != *self.recorder.context() {
            self.recorder.set_context(context);
        }
    }
}

/// What a statement that is not a plain query does to the connection and to the schema.
#[cold]
fn look_closer(shape: &Shape, source: Source, scene: Scene, prepared: &mut PreparedModes) -> Running {
    let (tokens, plugin) = (shape.tokens(), scene.plugin);
    let has_word = |word: &str, within: usize| tokens.iter().take(within).any(|token| token.is(word));
    if has_word("PREPARE", 1) || (has_word("EXECUTE", 1) && has_word("IMMEDIATE", 2)) {
        prepared.note(scene.thd.syntax());
    }
    let role = match shape.class {
        _ if has_word("EXECUTE", 1) => Role::StandIn,
        _ if has_word("UNINSTALL", 1) => Role::Uninstall,
        Class::Empty if source == Source::Unparsed => Role::Unread,
        Class::Own => Role::Own,
        Class::SchemaChange if !has_word("TEMPORARY", 4) => Role::Committing,
        _ => Role::Plain,
    };
    let change = Change::of(&tokens, shape.truncated);
    let change = (change.is_some() || role == Role::Unread).then(|| Box::new(plugin.catalog.expect(change)));
    Running { role, _change: change, started_at: journal::now(), ..Running::default() }
}
