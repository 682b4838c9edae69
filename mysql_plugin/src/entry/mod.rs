//! What the server finds in the library and calls. Each entry point converts its arguments, calls safe code, and lets
//! no panic out.

mod audit;
mod declarations;
mod function;
mod settings;

use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use query_audit_shared::guard::contained;

use crate::log;
use crate::plugin::Plugin;
use crate::server::{Host, PluginHandle};

// SAFETY: only the `Rc`s of its service and its enforcer keep it from being `Send`, and they move with it: no clone
// outlives a call from the server.
unsafe impl Send for crate::connections::State {}

/// Null while the plugin is not loaded. One that was is never freed, because the SQL function outlives it.
static PLUGIN: AtomicPtr<Plugin> = AtomicPtr::new(std::ptr::null_mut());

#[inline]
fn plugin() -> Option<&'static Plugin> {
    // SAFETY: see `PLUGIN`.
    unsafe { PLUGIN.load(Acquire).as_ref() }
}

extern "C" fn init(handle: *mut c_void) -> c_int {
    let start = || -> Result<(), String> {
        let host = Host::get()?;
        if !host.is_bootstrapping() {
            // SAFETY: the handle is this call's, and `deinit` ends the thread that uses it. The server has just set
            // the settings.
            let (handle, settings) = unsafe { (PluginHandle::new(handle), settings::read()) };
            PLUGIN.store(Box::leak(Box::new(Plugin::start(host, handle, settings)?)), Release);
        }
        Ok(())
    };
    let Err(refusal) = contained(start).flatten() else { return 0 };
    log(format_args!("{refusal}"));
    crate::server::raise(&format!("query_audit: {refusal}"));
    1
}

extern "C" fn deinit(_: *mut c_void) -> c_int {
    // SAFETY: see `PLUGIN`.
    let plugin = unsafe { PLUGIN.swap(std::ptr::null_mut(), AcqRel).as_ref() };
    let _ = contained(|| plugin.map(Plugin::stop));
    0
}
