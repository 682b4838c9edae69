//! How a library describes its plugin, its settings and its SQL function.

use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::AtomicU64;

use super::{Thd, events};

pub const MYSQL_INTERFACE_VERSION: c_int = 0x010B;
pub const MARIADB_INTERFACE_VERSION: c_int = 0x010F;
pub const AUDIT_PLUGIN: c_int = 5;
pub const LICENSE_BSD: c_int = 2;
pub const MATURITY_STABLE: u32 = 5;

pub type Hook = Option<extern "C" fn(plugin: *mut c_void) -> c_int>;

/// The fields that both servers' declarations start with.
#[repr(C)]
pub struct Head {
    pub kind: c_int,
    pub descriptor: *const c_void,
    pub name: *const c_char,
    pub author: *const c_char,
    pub description: *const c_char,
    pub license: c_int,
    pub init: Hook,
}

#[repr(C)]
pub struct MySqlPlugin {
    pub head: Head,
    pub check_uninstall: Hook,
    pub deinit: Hook,
    pub version: u32,
    pub status_variables: *const c_void,
    pub settings: *const *mut c_void,
    pub reserved: *const c_void,
    pub flags: u64,
}

#[repr(C)]
pub struct MariaDbPlugin {
    pub head: Head,
    pub deinit: Hook,
    pub version: u32,
    pub status_variables: *const c_void,
    pub settings: *const *mut c_void,
    pub version_text: *const c_char,
    pub maturity: u32,
}

#[repr(C)]
pub struct MySqlAudit {
    pub version: c_int,
    pub release: extern "C" fn(Thd),
    pub notify: unsafe extern "C" fn(Thd, class: u32, event: *const c_void) -> c_int,
    pub subclasses: [u64; events::mysql::CLASSES],
}

#[repr(C)]
pub struct MariaDbAudit {
    pub version: c_int,
    pub release: extern "C" fn(Thd),
    pub notify: unsafe extern "C" fn(Thd, class: u32, event: *const c_void),
    pub classes: AtomicU64,
}

pub const SETTING_BOOLEAN: c_int = 0x0001;
pub const SETTING_OPTIONAL_ARGUMENT: c_int = 0x2000;
pub const SETTING_UNSIGNED_LONG: c_int = 0x0083;
pub const SETTING_STRING: c_int = 0x0005;
pub const SETTING_READ_ONLY: c_int = 0x0200;

/// A global system variable. A number has its minimum, maximum and step as `Limits`.
#[repr(C)]
pub struct Setting<T, Limits = ()> {
    pub flags: c_int,
    pub name: *const c_char,
    pub help: *const c_char,
    pub check: *const c_void,
    pub update: *const c_void,
    pub value: *mut T,
    pub default: T,
    pub limits: Limits,
}

pub const STRING_RESULT: c_int = 0;
/// `MYSQL_ERRMSG_SIZE`, with the final zero.
pub const MESSAGE_BYTES: usize = 512;

/// The head of `UDF_INIT`.
#[repr(C)]
pub struct Function {
    pub maybe_null: bool,
    pub decimals: u32,
    pub max_length: u64,
    pub state: *mut c_void,
    pub constant: bool,
}

/// The head of `UDF_ARGS`.
#[repr(C)]
pub struct Arguments {
    pub count: u32,
    pub types: *mut c_int,
    pub values: *const *const u8,
    pub lengths: *const usize,
}
