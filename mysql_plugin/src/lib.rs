//! query_audit's audit plugin: one library for MySQL and MariaDB.
//!
//! There are three layers. `abi` declares the servers' interfaces. `entry` (their calls to us) and `server` (ours to
//! them) wrap those, and hold all that is `unsafe`. The rest is safe code that feeds the shared crate.
//!
//! Locking: a client's thread waits for the worker and, in `Connections::settle`, for other clients, both with a
//! time limit, and with none of our shared locks held. The worker waits only for the server.

#![deny(unsafe_code)]

#[allow(unsafe_code)]
mod abi;
mod brackets;
mod catalog;
mod connections;
#[allow(unsafe_code)]
mod entry;
mod events;
mod functions;
mod multibyte;
mod plugin;
mod schema;
#[allow(unsafe_code)]
mod server;
mod session;
mod worker;

use std::io::Write;

/// To the server's error log, which is its standard error.
fn log(message: std::fmt::Arguments) {
    let _ = std::io::stderr().write_all(format!("query_audit: {message}\n").as_bytes());
}
