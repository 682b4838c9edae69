//! Notes how a transaction block ends, whatever ended it, and who the connection is before its first statement.

use std::cell::Cell;
use std::ffi::c_void;

use pgrx::pg_sys::{self, XactEvent};
use query_audit_shared::journal::Boundary;

use crate::backend::{self, OneThread};
use crate::server::{self, global};

static IDENTIFIED: OneThread<Cell<bool>> = OneThread(Cell::new(false));

pub unsafe fn install() {
    // SAFETY: the callback lives as long as the process, and a transaction is started only where there is none.
    unsafe {
        pg_sys::RegisterXactCallback(Some(event), std::ptr::null_mut());
        // PostgreSQL 14 loads a session's libraries after the transaction of its start-up.
        if server::is_client_backend() && !server::IsTransactionState() {
            pg_sys::StartTransactionCommand();
            pg_sys::CommitTransactionCommand();
        }
    }
}

extern "C-unwind" fn event(event: XactEvent::Type, _: *mut c_void) {
    // The first statement may be a syntax error, and then the catalog cannot be read.
    if event == XactEvent::XACT_EVENT_PRE_COMMIT && !IDENTIFIED.0.get() && server::is_client_backend() {
        IDENTIFIED.0.set(true);
        backend::with(|backend| {
            backend.identify();
            Some(())
        });
    }
    if matches!(event, XactEvent::XACT_EVENT_COMMIT | XactEvent::XACT_EVENT_PREPARE | XactEvent::XACT_EVENT_ABORT) {
        backend::with(|backend| {
            backend.in_transaction.then(|| {
                backend.boundary(match event {
                    XactEvent::XACT_EVENT_ABORT if global!(proc_exit_inprogress) => Boundary::Disconnect,
                    XactEvent::XACT_EVENT_ABORT => Boundary::Rollback,
                    _ => Boundary::Commit,
                });
            })
        });
    }
}
