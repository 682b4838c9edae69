//! The system variables, which the server prefixes with `query_audit_`.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::atomic::AtomicBool;

use query_audit_shared::journal::ServerSettings;

use crate::abi::plugin::*;
use crate::plugin::Settings;
use crate::server::string_at;

static ENABLED: AtomicBool = AtomicBool::new(true);

// `static mut` because the server writes to all of these.
static mut CONFIG_FILE: *const c_char = null();
static mut ACCOUNT: *const c_char = null();
static mut JOURNAL_SIZE: u64 = 0;

static mut ENABLED_SETTING: Setting<bool> = Setting {
    flags: SETTING_BOOLEAN | SETTING_OPTIONAL_ARGUMENT,
    name: c"enabled".as_ptr(),
    help: c"Whether calls are recorded. A run that misses one is incomplete".as_ptr(),
    check: null(),
    update: null(),
    value: ENABLED.as_ptr(),
    default: true,
    limits: (),
};

static mut CONFIG_FILE_SETTING: Setting<*const c_char> =
    text(c"config_file", c"The path of query_audit.toml", &raw mut CONFIG_FILE, c"");

static mut ACCOUNT_SETTING: Setting<*const c_char> = text(
    c"account",
    c"The account as which the plugin creates its schema and reads the catalog",
    &raw mut ACCOUNT,
    c"root@localhost",
);

static mut JOURNAL_SIZE_SETTING: Setting<u64, [u64; 3]> = Setting {
    flags: SETTING_UNSIGNED_LONG | SETTING_READ_ONLY,
    name: c"journal_size".as_ptr(),
    help: c"The most megabytes that the journal takes".as_ptr(),
    check: null(),
    update: null(),
    value: &raw mut JOURNAL_SIZE,
    default: ServerSettings::DEFAULT_JOURNAL_MEGABYTES as u64,
    limits: [1, ServerSettings::MAX_JOURNAL_MEGABYTES as u64, 1],
};

pub static mut ALL: [*mut c_void; 5] = [
    (&raw mut ENABLED_SETTING).cast(),
    (&raw mut CONFIG_FILE_SETTING).cast(),
    (&raw mut ACCOUNT_SETTING).cast(),
    (&raw mut JOURNAL_SIZE_SETTING).cast(),
    null_mut(),
];

const fn text(
    name: &'static CStr,
    help: &'static CStr,
    value: *mut *const c_char,
    default: &'static CStr,
) -> Setting<*const c_char> {
    let (flags, name, help, default) =
        (SETTING_STRING | SETTING_READ_ONLY, name.as_ptr(), help.as_ptr(), default.as_ptr());
    Setting { flags, name, help, check: null(), update: null(), value, default, limits: () }
}

/// # Safety
/// The server is initialising the plugin.
pub unsafe fn read() -> Settings {
    // SAFETY: by then it has stored each value, and those that are read here are read-only.
    unsafe {
        Settings {
            enabled: &ENABLED,
            config_file: string_at(CONFIG_FILE),
            journal_megabytes: JOURNAL_SIZE,
            account: string_at(ACCOUNT),
        }
    }
}
