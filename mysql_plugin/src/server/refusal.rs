//! Makes the running statement fail, for `enforce`.

use std::ffi::{CStr, CString};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use query_audit_shared::audit::Refusal;

use super::{Flavour, Host, SIGNAL_EXCEPTION, Thd, c_message, raise};
use crate::abi::events::mariadb::TABLE;
use crate::abi::symbols::LEVEL_ERROR;

/// How far MariaDB's diagnostics area starts before its message. The SQLSTATE is its first member.
const STATE_BEFORE_MESSAGE: usize = 26;

impl Thd<'_> {
    /// On MySQL, call it as the statement starts, and answer that event with 1. On MariaDB, call it as the statement
    /// locks a table or, in a stored program, as it starts.
    ///
    /// MariaDB also locks its statistics tables, with errors suppressed. With `may_wait`, that refuses nothing and
    /// returns false: call it again at the next lock.
    pub fn refuse(self, refusal: &Refusal, may_wait: bool) -> bool {
        let message = format!("{}. Fix: {}", refusal.message, refusal.fix);
        match &self.host.flavour {
            Flavour::MySql(mysql) => {
                let (state, message) = (CString::new(Refusal::SQLSTATE).unwrap_or_default(), c_message(&message));
                // SAFETY: the server copies both texts.
                unsafe {
                    (mysql.symbols.raise)(
                        self.raw,
                        SIGNAL_EXCEPTION,
                        state.as_ptr(),
                        LEVEL_ERROR,
                        message.as_ptr(),
                        false,
                    )
                };
            }
            Flavour::MariaDb(mariadb) => {
                raise(&message);
                // SAFETY: the bytes before the message are this connection's, and only this thread uses them. They
                // change only if they are the SQLSTATE that was just stored, which MariaDB offers no way to choose.
                // The message always ends with a zero.
                // An error alone would not stop TRUNCATE; a timeout does, and the first error is the one reported.
                unsafe {
                    let stored = (mariadb.symbols.error_message)(self.raw);
                    let state = stored.sub(STATE_BEFORE_MESSAGE).cast::<[u8; 6]>();
                    let is_earlier_refusal = (*state).starts_with(Refusal::SQLSTATE.as_bytes());
                    let is_ours = CStr::from_ptr(stored.cast()).to_bytes().starts_with(b"query_audit");
                    if may_wait && (is_earlier_refusal || !is_ours) {
                        return false;
                    }
                    if *state == *b"HY000\0" {
                        (&mut *state.cast_mut())[..5].copy_from_slice(Refusal::SQLSTATE.as_bytes());
                    }
                    (mariadb.symbols.time_out)(self.raw);
                }
            }
        }
        true
    }
}

impl Host {
    /// Has MariaDB tell of table locks from now on. They cost every statement, so it waits for the first refusal, or
    /// the first EXECUTE in a routine.
    pub fn watch_table_locks(&self, own_classes: &AtomicU64) {
        if let Flavour::MariaDb(mariadb) = &self.flavour {
            own_classes.fetch_or(1 << TABLE, Relaxed);
            mariadb.symbols.audited_classes.fetch_or(1 << TABLE, Relaxed);
        }
    }
}
