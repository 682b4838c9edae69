//! Notes how a transaction block ends, whatever ended it, and who the connection is before its first statement.

use std::cell::Cell;
use std::ffi::c_void;

use pgrx::pg_sys::{self, XactEvent};
use query_audit_shared::journal::Boundary;

use crate::backend::{self, OneThread};
use crate::server::{self, global};

static STARTED: OneThread<Cell<bool>> = OneThread(Cell::new(false));

pub unsafe fn install() {
    // SAFETY: the callback lives as long as the process, and a transaction is started only where there is none.
    unsafe {
        pg_sys::RegisterXactCallback(Some(event), std::ptr::null_mut());
        if server::IsTransactionState() {
            start();
        } else if server::is_client_backend() {
            // PostgreSQL 14 loads a session's libraries after the transaction of its start-up.
            pg_sys::StartTransactionCommand();
            pg_sys::CommitTransactionCommand();
        }
    }
}

extern "C-unwind" fn event(event: XactEvent::Type, _: *mut c_void) {
    if backend::in_transaction() {
        end_block(event);
    } else if !STARTED.0.get() && event == XactEvent::XACT_EVENT_PRE_COMMIT {
        start();
    }
}

/// Not at the first statement: that may be a syntax error, and then the catalog cannot be read.
#[cold]
fn start() {
    if global!(MyDatabaseId) != pg_sys::Oid::INVALID {
        STARTED.0.set(true);
        backend::start();
    }
}

#[inline(never)]
fn end_block(event: XactEvent::Type) {
    let boundary = match event {
        XactEvent::XACT_EVENT_COMMIT | XactEvent::XACT_EVENT_PREPARE => Boundary::Commit,
        XactEvent::XACT_EVENT_ABORT if global!(proc_exit_inprogress) => Boundary::Disconnect,
        XactEvent::XACT_EVENT_ABORT => Boundary::Rollback,
        _ => return,
    };
    backend::with(|backend| {
        backend.boundary(boundary);
        Some(())
    });
}
