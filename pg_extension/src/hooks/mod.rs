//! The hooks. A call starts in `ExecutorRun` or `ProcessUtility`, and ends when its answer goes to the client.

mod executor;
mod foreign_keys;
mod named;
mod planner;
mod prepared;
mod source;
mod textless;
mod transaction;
mod utility;
mod wire;

pub use executor::Suspended;

pub fn install() {
    // SAFETY: once, while the library loads, on the server's one thread.
    unsafe {
        planner::install();
        crate::inlined::install();
        executor::install();
        utility::install();
        transaction::install();
        wire::install();
    }
}
