//! query_audit's PostgreSQL extension: hooks that hand each statement to the shared crate, and its SQL functions.
//!
//! A hook calls its predecessor directly, never through pgrx, and holds nothing with a destructor meanwhile. pgrx
//! would rebuild an error on its way out, and the application would lose its constraint name, context and SQLSTATE.
//! Our own work runs in [`backend::with`], which lets no panic out.

mod backend;
mod catalog;
mod definitions;
mod functions;
mod heirs;
mod hooks;
mod index_probe;
mod inlined;
mod loading;
mod parameters;
mod plannings;
mod refusal;
mod rewritten;
mod server;
mod settings;
mod tables;
mod tree;
mod used;
mod variables;

use pgrx::pg_guard;

pgrx::pg_module_magic!();

#[pg_guard]
pub extern "C-unwind" fn _PG_init() {
    settings::define();
    loading::note_how_loaded();
    tables::watch_for_changes();
    hooks::install();
}
