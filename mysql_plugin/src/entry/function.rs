//! The one loadable function, `query_audit_call`, behind every view and stored function. Any account can call it.

use std::ffi::c_char;

use query_audit_shared::guard::contained;

use super::plugin;
use crate::abi::plugin::{Arguments, Function, STRING_RESULT};
use crate::functions;
use crate::plugin::Scene;
use crate::server::{Thd, bytes_at, raise};

const NOT_INSTALLED: &str = "query_audit is not recording, because its plugin is not installed. \
    Run INSTALL PLUGIN query_audit SONAME 'query_audit.so'.";
const NOT_SET_UP: &str = "query_audit is not recording, because it could not start. The server's error log says why.";

/// # Safety
/// The server calls it before a statement's first `query_audit_call`.
#[unsafe(no_mangle)]
unsafe extern "C" fn query_audit_call_init(function: &mut Function, arguments: &mut Arguments, _: *mut c_char) -> bool {
    for index in 0..arguments.count as usize {
        // SAFETY: there is a type for each argument. Setting it makes the server convert the value.
        unsafe { arguments.types.add(index).write(STRING_RESULT) };
    }
    (function.maybe_null, function.constant, function.max_length) = (true, false, u32::MAX.into());
    function.state = Box::into_raw(Box::<String>::default()).cast();
    false
}

/// # Safety
/// The server calls it once for each `query_audit_call_init`.
#[unsafe(no_mangle)]
unsafe extern "C" fn query_audit_call_deinit(function: &mut Function) {
    // SAFETY: it is the box that `query_audit_call_init` made.
    drop(unsafe { Box::from_raw(function.state.cast::<String>()) });
}

/// # Safety
/// The server calls it between the two above, on the thread of the connection whose statement it is.
#[unsafe(no_mangle)]
unsafe extern "C" fn query_audit_call(
    function: &mut Function,
    arguments: &Arguments,
    _: *mut c_char,
    length: &mut usize,
    is_null: &mut u8,
    failed: &mut u8,
) -> *const u8 {
    // SAFETY: each argument is NULL or a string with its length.
    let argument = |index| unsafe {
        let value = *arguments.values.add(index);
        (!value.is_null()).then(|| bytes_at(value, *arguments.lengths.add(index)))
    };
    let answer = contained(|| {
        let plugin = plugin().filter(|plugin| plugin.host.has_plugin()).ok_or(NOT_INSTALLED)?;
        // SAFETY: the caller vouches for it.
        let thd = unsafe { Thd::current(plugin.host) }.ok_or(NOT_SET_UP)?;
        functions::call(Scene { plugin, thd }, &(0..arguments.count as usize).map(argument).collect::<Vec<_>>())
    });
    // SAFETY: it is the box that `query_audit_call_init` made. The result stays there until the next call.
    let result = unsafe { &mut *function.state.cast::<String>() };
    match answer.unwrap_or_else(|panic| Err(format!("query_audit met an internal error: {panic}"))) {
        Ok(text) => (*result, *is_null) = (text, 0),
        Err(message) => {
            raise(&message);
            (*is_null, *failed) = (1, 1);
        }
    }
    *length = result.len();
    result.as_ptr()
}
