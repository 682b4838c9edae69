//! Raises the error of a call that `enforce` refuses. That is a jump, so it waits until our part of the hook is over.

use std::cell::Cell;
use std::ffi::{c_char, c_int};
use std::ops::Deref;

use query_audit_shared::audit::Refusal;

use crate::backend::OneThread;
use crate::server;

// pgrx raises only the server's own SQLSTATEs.
unsafe extern "C-unwind" {
    fn errstart(level: c_int, domain: *const c_char) -> bool;
    fn errcode(code: c_int) -> c_int;
    fn errmsg_internal(format: *const c_char, ...) -> c_int;
    fn errdetail_internal(format: *const c_char, ...) -> c_int;
    fn errhint(format: *const c_char, ...) -> c_int;
    fn errfinish(file: *const c_char, line: c_int, function: *const c_char);
}

static HELD: OneThread<Cell<Option<Box<Refusal>>>> = OneThread(Cell::new(None));

pub fn hold(refusal: Box<Refusal>) {
    HELD.0.set(Some(refusal));
}

/// For a statement that has failed by itself.
pub fn forget() {
    HELD.0.set(None);
}

/// # Safety
/// The frames between the server and this call hold nothing with a destructor.
#[inline(always)]
pub unsafe fn raise_held() {
    if HELD.0.take().map(describe).is_some() {
        // SAFETY: the caller's promise. `describe` has started the error, and dropped all that we own.
        unsafe { errfinish(c"refusal.rs".as_ptr(), line!() as c_int, c"query_audit".as_ptr()) }
    }
}

#[cold]
fn describe(refusal: impl Deref<Target = Refusal>) {
    let [message, detail, fix] = [&refusal.message, &refusal.detail, &refusal.fix].map(|text| server::c_string(text));
    // SAFETY: an error always starts. Each format takes one C string, and the server copies it.
    unsafe {
        errstart(pgrx::PgLogLevel::ERROR as c_int, std::ptr::null());
        errcode(server::packed_state(Refusal::SQLSTATE.as_bytes()) as c_int);
        errmsg_internal(c"%s".as_ptr(), message.as_ptr());
        errdetail_internal(c"%s".as_ptr(), detail.as_ptr());
        errhint(c"%s".as_ptr(), fix.as_ptr());
    }
}
