//! The servers' audit events.

use std::ffi::{c_int, c_void};

use query_audit_shared::guard::contained;
use query_audit_shared::journal::Loss;

use super::{declarations, plugin};
use crate::abi::events::{mariadb, mysql};
use crate::abi::{self, Bytes, Charset};
use crate::connections::State;
use crate::events::{Event, Place, RUNS_PREPARED, Step};
use crate::plugin::{Plugin, Scene};
use crate::server::{RawText, SIGNAL_EXCEPTION, Thd, bytes_at, note_own_thd};
use crate::session::Depth;

enum Notice<'a> {
    Statement(Event<'a>),
    /// A client is logging in, or has sent a command that runs no statement.
    Activity,
    Prepare,
    /// The client asks for rows of a server-side cursor.
    Fetch,
    /// MariaDB's statement is about to use its tables.
    TableLock,
    Connect,
    ChangeUser,
    Disconnect,
}

/// # Safety
/// `event` is one of `class`, about `thd`, which this thread is serving.
pub unsafe extern "C" fn notify_mysql(thd: abi::Thd, class: u32, event: *const c_void) -> c_int {
    use mysql::*;
    let statement = |step, depth, error, query: Bytes, charset: *const Charset| {
        // SAFETY: both are the event's, which outlives the notice.
        let text = unsafe { RawText::new(bytes_at(query.start, query.length), charset) };
        Notice::Statement(Event { step, text, error, place: Place::MySql(depth) })
    };
    // SAFETY: every event starts with its subclass.
    let notice = match (class, unsafe { *event.cast::<u32>() }) {
        (QUERY, subclass) => {
            // SAFETY: the class tells its type.
            let event = unsafe { &*event.cast::<Query>() };
            let step = if subclass & (START | NESTED_START) != 0 { Step::Start } else { Step::End };
            let depth = if subclass & (START | END) != 0 { Depth::Top } else { Depth::Nested };
            statement(step, depth, event.error, event.query, event.charset)
        }
        (COMMAND, _) => {
            // SAFETY: the class tells its type.
            let command = unsafe { (*event.cast::<Command>()).command };
            RUNS_PREPARED.set(command == COM_STMT_EXECUTE);
            match command {
                COM_STMT_PREPARE => Notice::Prepare,
                COM_STMT_FETCH => Notice::Fetch,
                _ => return 0,
            }
        }
        (GENERAL, GENERAL_ERROR) => {
            // SAFETY: the class tells its type.
            let event = unsafe { &*event.cast::<General>() };
            statement(Step::Error, Depth::Top, event.error, event.query, event.charset)
        }
        (CONNECTION, CONNECT) => Notice::Connect,
        (CONNECTION, CHANGE_USER) => Notice::ChangeUser,
        (CONNECTION, DISCONNECT) => Notice::Disconnect,
        _ => Notice::Activity,
    };
    // SAFETY: the caller vouches for it.
    unsafe { deliver(thd, notice) }.into()
}

/// # Safety
/// `event` is one of `class`. `thd` is null, or the connection that it is about and that this thread is serving.
pub unsafe extern "C" fn notify_mariadb(thd: abi::Thd, class: u32, event: *const c_void) {
    use mariadb::*;
    // SAFETY: every event starts with its subclass.
    let notice = match (class, unsafe { *event.cast::<u32>() }) {
        (GENERAL, subclass @ (GENERAL_LOG | GENERAL_ERROR | GENERAL_STATUS)) => {
            // SAFETY: the class tells its type, and it outlives the notice, with all that it points to.
            let (event, command, text) = unsafe {
                let event = &*event.cast::<General>();
                let text = RawText::new(bytes_at(event.query.start, event.query.length as usize), event.charset);
                (event, bytes_at(event.command.start, event.command.length as usize), text)
            };
            let is_prepared = command == b"Execute";
            let place = Place::MariaDb { query_id: event.query_id, is_prepared };
            let statement = |step| Notice::Statement(Event { step, text, error: event.error, place });
            match subclass {
                GENERAL_LOG if is_prepared || command == b"Query" => statement(Step::Start),
                GENERAL_LOG if command == b"Prepare" => Notice::Prepare,
                GENERAL_LOG => Notice::Activity,
                GENERAL_ERROR => statement(Step::Error),
                _ if command == b"Fetch" => Notice::Fetch,
                _ => statement(Step::End),
            }
        }
        (CONNECTION, CONNECT) => Notice::Connect,
        (CONNECTION, CHANGE_USER) => Notice::ChangeUser,
        (CONNECTION, DISCONNECT) => Notice::Disconnect,
        (TABLE, TABLE_LOCK) => Notice::TableLock,
        _ => return,
    };
    if !thd.is_null() {
        // SAFETY: the caller vouches for it.
        unsafe { deliver(thd, notice) };
    }
}

pub extern "C" fn release(thd: abi::Thd) {
    let _ = contained(|| plugin().map(|plugin| plugin.connections.release(thd.addr())));
}

/// Returns whether it refused the statement.
///
/// # Safety
/// This thread is serving `raw`.
#[inline(always)]
unsafe fn deliver(raw: abi::Thd, notice: Notice) -> bool {
    let Some(plugin) = plugin() else { return false };
    let mut is_refused = false;
    let handled = contained(
        #[inline(always)]
        || {
            if !plugin.is_set_up() && !get_ready(plugin, raw, &notice) {
                return;
            }
            // SAFETY: the caller vouches for it.
            let Some(thd) = (unsafe { Thd::new(raw, plugin.host) }) else { return };
            let (scene, connections) = (Scene { plugin, thd }, &plugin.connections);
            match notice {
                Notice::Statement(event) => drop(connections.with(scene, |state| {
                    state.follow(scene, event);
                    if state.session.awaits_dynamic_sql() {
                        plugin.host.watch_table_locks(declarations::mariadb_classes());
                    }
                    is_refused = state.session.has_refusal() && refuse_or_wait(state, scene, event);
                })),
                Notice::TableLock => drop(connections.with(scene, |state| state.session.lock_table(scene))),
                Notice::Prepare => drop(connections.with(scene, |state| state.session.prepare(scene))),
                Notice::Activity => {}
                Notice::Fetch => drop(connections.with(scene, |state| state.session.fetch())),
                Notice::Connect => connections.connect(scene),
                Notice::ChangeUser => drop(connections.with(scene, State::reset)),
                Notice::Disconnect => connections.disconnect(thd.address()),
            }
        },
    );
    if handled.is_err() {
        let _ = contained(|| plugin.store.lose(Loss::Bug));
    }
    is_refused
}

/// MariaDB tells of a client's statement before it clears the last one's error, so ours must wait for a table lock.
#[cold]
fn refuse_or_wait(state: &mut State, scene: Scene, event: Event) -> bool {
    match (event.place, state.session.depth()) {
        (Place::MariaDb { .. }, Depth::Top) => {
            scene.plugin.host.watch_table_locks(declarations::mariadb_classes());
            return false;
        }
        (Place::MariaDb { .. }, Depth::Nested) => state.session.refuse(scene, false),
        // MySQL tells of no end for it.
        (Place::MySql(_), depth) => {
            state.session.refuse(scene, false);
            state.session.end(scene, event.text, SIGNAL_EXCEPTION, depth);
        }
    }
    true
}

#[cold]
fn get_ready(plugin: &Plugin, raw: abi::Thd, notice: &Notice) -> bool {
    // A statement that is ending, such as INSTALL PLUGIN itself, may hold locks that the worker needs.
    let is_ending = matches!(notice, Notice::Statement(Event { step: Step::End, .. }) | Notice::Disconnect);
    if !note_own_thd(raw) && !is_ending {
        plugin.wait_for_set_up();
    }
    plugin.is_set_up()
}
