//! Keeps what we know of a prepared statement with its plan, so that running it again reads no text at all.
//!
//! The server makes a new plan after any change to the schema or the search path, so what is kept cannot go stale.

use std::ffi::c_void;
use std::ptr::{NonNull, fn_addr_eq};

use pgrx::pg_sys::{MemoryContext, MemoryContextCallback, PortalData};
use query_audit_shared::journal::Ref;
use query_audit_shared::recorder::Text;

unsafe extern "C" {
    fn MemoryContextRegisterResetCallback(context: MemoryContext, callback: *mut MemoryContextCallback);
}

pub struct Kept {
    callback: MemoryContextCallback,
    pub text: Text,
    pub binding: Option<Ref>,
}

type Release = unsafe extern "C-unwind" fn(*mut c_void);

/// The memory of the portal's plan, if a named statement holds on to that plan for its next run.
#[inline(always)]
fn reused_plan_memory(portal: &PortalData) -> Option<MemoryContext> {
    // SAFETY: a running portal holds a reference to its plan.
    let plan = unsafe { portal.cplan.as_ref() }?;
    (plan.refcount > 1 && !portal.prepStmtName.is_null()).then_some(plan.context)
}

/// It is valid while the portal runs.
#[inline(always)]
pub fn find(portal: &PortalData) -> Option<NonNull<Kept>> {
    // SAFETY: the context lives as long as the plan, and its callbacks as long as it.
    let callback = unsafe { (*reused_plan_memory(portal)?).reset_cbs.as_ref() }?;
    NonNull::new(callback.arg.cast()).filter(|_| callback.func.is_some_and(|func| fn_addr_eq(func, release as Release)))
}

#[inline(always)]
pub fn keep(portal: &PortalData, text: &Text, binding: Option<Ref>) {
    if let Some(memory) = reused_plan_memory(portal) {
        keep_in(memory, portal, text, binding);
    }
}

#[cold]
fn keep_in(memory: MemoryContext, portal: &PortalData, text: &Text, binding: Option<Ref>) {
    // SAFETY: nothing else refers to what `find` returns. A new box is freed only by `release`, which the server
    // calls once, after it has taken the callback off its list.
    unsafe {
        if let Some(mut kept) = find(portal) {
            (kept.as_mut().text, kept.as_mut().binding) = (text.clone(), binding);
            return;
        }
        let callback = MemoryContextCallback { func: Some(release), ..Default::default() };
        let kept = Box::into_raw(Box::new(Kept { callback, text: text.clone(), binding }));
        (*kept).callback.arg = kept.cast();
        MemoryContextRegisterResetCallback(memory, &raw mut (*kept).callback);
    }
}

unsafe extern "C-unwind" fn release(kept: *mut c_void) {
    // SAFETY: see `keep_in`.
    drop(unsafe { Box::from_raw(kept.cast::<Kept>()) });
}
