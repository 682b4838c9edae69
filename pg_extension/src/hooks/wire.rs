//! Watches the messages that go to the client. They tell how a call ended before the client learns it, triggers and
//! commit included, and they are the only sign of a statement that failed before any hook.
//!
//! `PqCommMethods` is an exported pointer, not an official hook. Its struct is the same from 14 to 18.

use std::cell::Cell;

use query_audit_shared::capture::{Source, split_statements};
use query_audit_shared::journal::Outcome;

use crate::backend::{self, Backend, OneThread, Running, Which};
use crate::refusal;
use crate::server::{self, global};

type PutMessage = unsafe extern "C-unwind" fn(u8, *const u8, usize) -> i32;

/// `PQcommMethods` of libpq/libpq.h, which pgrx does not bind.
#[repr(C)]
#[derive(Clone, Copy)]
struct Methods {
    before: [usize; 4],
    put_message: PutMessage,
    after: usize,
}

unsafe extern "C" {
    static mut PqCommMethods: *const Methods;
}

static NEXT: OneThread<Cell<PutMessage>> = OneThread(Cell::new(put_message));
/// Who takes each kind of message, so that a row pays only for one jump.
static BY_KIND: OneThread<[Cell<PutMessage>; 256]> = OneThread([const { Cell::new(put_message as PutMessage) }; 256]);

pub unsafe fn install() {
    // SAFETY: see `hooks::install`. The server's pointer is never null, and ours is never freed.
    unsafe {
        NEXT.0.set((*PqCommMethods).put_message);
        PqCommMethods = Box::leak(Box::new(Methods { put_message, ..*PqCommMethods }));
    }
    for (kind, put) in (0..=u8::MAX).zip(&BY_KIND.0) {
        put.set(match kind {
            COMMAND_COMPLETE | PORTAL_SUSPENDED => put_success,
            READY_FOR_QUERY => put_ready,
            ERROR => put_error,
            _ => NEXT.0.get(),
        });
    }
}

const COMMAND_COMPLETE: u8 = b'C';
const PORTAL_SUSPENDED: u8 = b's';
const READY_FOR_QUERY: u8 = b'Z';
const ERROR: u8 = b'E';

unsafe extern "C-unwind" fn put_message(kind: u8, body: *const u8, length: usize) -> i32 {
    // SAFETY: the server passes `length` bytes, and each of these passes them on unchanged.
    unsafe { BY_KIND.0[usize::from(kind)].get()(kind, body, length) }
}

unsafe extern "C-unwind" fn put_success(kind: u8, body: *const u8, length: usize) -> i32 {
    backend::with(|backend| {
        (backend.completed, backend.query.source) = (backend.completed + 1, None);
        backend.end(None)
    });
    // SAFETY: see `put_message`.
    unsafe { NEXT.0.get()(kind, body, length) }
}

unsafe extern "C-unwind" fn put_ready(kind: u8, body: *const u8, length: usize) -> i32 {
    backend::with(|backend| {
        (backend.running, backend.uncommitted, backend.completed) = (None, None, 0);
        Some(())
    });
    // SAFETY: see `put_message`.
    unsafe { NEXT.0.get()(kind, body, length) }
}

#[cold]
unsafe extern "C-unwind" fn put_error(kind: u8, body: *const u8, length: usize) -> i32 {
    // SAFETY: see `put_message`. An error's message has a body.
    unsafe {
        backend::with(|backend| backend.fail(std::slice::from_raw_parts(body, length)));
        refusal::forget();
        NEXT.0.get()(kind, body, length)
    }
}

impl Backend {
    /// Of the error, only its SQLSTATE is kept: the message may quote a value.
    fn fail(&mut self, error: &[u8]) -> Option<()> {
        let field = |name: u8| error.split(|&byte| byte == 0).find_map(|field| field.strip_prefix(&[name]));
        let state = field(b'C').unwrap_or_default();
        let code = server::packed_state(state);
        self.tables.answers.clear();
        self.tables.in_queries.clear();
        self.tables.variables.clear();
        self.query.source = None;
        if self.running.is_none() {
            // SAFETY: it is null, or the text of the message that is being served.
            let message = unsafe { server::bytes(global!(debug_query_string)) };
            if message.is_empty() {
                // In the extended protocol, a deferred constraint fails at Sync, after the call's own success.
                let (call, micros) = self
                    .uncommitted
                    .take()
                    .filter(|_| !matches!(state, [b'2', b'6', ..] | [b'3', b'4', ..] | [b'5', b'7', ..]))?;
                self.recorder.finish(call, Outcome::Error(code), micros);
                return None;
            }
            let position = field(b'P').and_then(|digits| str::from_utf8(digits).ok()?.parse().ok());
            self.start_failed(message, position, if state == b"42601" { Source::SyntaxError } else { Source::Client });
        }
        self.end(Some(code))
    }

    /// `position` counts characters from 1.
    fn start_failed(&mut self, message: &[u8], position: Option<usize>, source: Source) -> Option<()> {
        self.follow(false)?;
        let is_parsed = source != Source::SyntaxError;
        let (message, syntax) = if is_parsed { server::as_parsed(message) } else { (message, server::syntax()) };
        let statements = split_statements(message, &syntax);
        let failed = match position {
            Some(position) => {
                let (mut characters, mut counted) = (0, 0);
                statements.iter().find(|statement| {
                    characters += syntax
                        .decode(&message[std::mem::replace(&mut counted, statement.end)..statement.end])
                        .chars()
                        .count();
                    position <= characters + 1
                })
            }
            None => statements.get(self.completed),
        };
        // In a text that does not parse, a semicolon may be part of a value whose quotes are broken.
        let failed = failed.or(statements.last())?.clone();
        let has_quotes = |text: &[u8]| text.contains(&b'\'') || text.contains(&b'$');
        let is_unsure = !is_parsed && has_quotes(&message[..failed.start]) && has_quotes(&message[failed.clone()]);
        self.recorder.read(if is_unsure { message } else { &message[failed] }, source, &syntax, &mut self.query);
        let started_at = self.statement_start();
        // SAFETY: null stands for no parameters.
        let call = unsafe { self.begin(Which::Query, None, std::ptr::null_mut(), started_at, None) };
        self.running = Some(Running {
            call,
            started_at,
            rows: 0,
            source: std::ptr::null(),
            is_utility: false,
            runs_user_code: false,
        });
        Some(())
    }
}
