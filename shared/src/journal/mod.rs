//! Where calls are kept: one append-only, memory-mapped file for each run, outside every transaction.
//!
//! All connections append to the one log, so its order is the order in which calls started. A writer claims its
//! place with a compare-and-swap on the record's first word, which also holds the length: the usual call takes no
//! lock and makes no system call, and a writer that is killed leaves a record to skip, not a gap.
//!
//! Calls refer to statements, tables and contexts by [`Ref`], so a reader can start anywhere in the log.

#[allow(unsafe_code)]
mod bus_error;
mod definition;
mod dictionary;
mod history;
mod log;
mod loss;
#[allow(unsafe_code)]
mod mapping;
mod marker;
mod record;
mod store;

pub use definition::{Binding, BodyUse, Context, Definition, RunName, Sample, TableUse};
pub use history::History;
pub use log::{Journal, JournalError, Ref};
pub use loss::{Loss, Losses};
pub use marker::{Databases, Marker, MarkerEvent, TestStart, WORKER_PREFIX};
pub use record::{Boundary, CallFlags, CallHead, CallRecord, Outcome, Record};
pub use store::{ServerSettings, Store, StoreLock};

/// Microseconds since 1970.
#[inline]
pub fn now() -> i64 {
    // A call reads the clock twice, and `SystemTime` would take four times the instructions.
    let time = rustix::time::clock_gettime(rustix::time::ClockId::Realtime);
    time.tv_sec * 1_000_000 + i64::from(time.tv_nsec as u32 / 1_000)
}

#[cfg(test)]
mod tests;
