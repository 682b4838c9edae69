//! The data that each server looks up in the library. It is `static mut` because the servers write to some of it.

use std::ffi::{c_int, c_void};
use std::ptr::null;
use std::sync::atomic::AtomicU64;

use super::{audit, deinit, init, settings};
use crate::abi::events::{mariadb, mysql};
use crate::abi::plugin::*;
use crate::server::PLUGIN_NAME;

/// The server shows it as major and minor, a byte each.
const VERSION: u32 = number(env!("CARGO_PKG_VERSION_MAJOR")) << 8 | number(env!("CARGO_PKG_VERSION_MINOR"));

const fn number(text: &str) -> u32 {
    match u32::from_str_radix(text, 10) {
        Ok(number) => number,
        Err(_) => panic!("a version is made of numbers"),
    }
}

/// The server builds an event only if some plugin asks for it, so a usual statement costs three.
static mut MYSQL_AUDIT: MySqlAudit = MySqlAudit {
    version: mysql::INTERFACE_VERSION,
    release: audit::release,
    notify: audit::notify_mysql,
    subclasses: {
        use mysql::*;
        let mut wanted = [0; CLASSES];
        wanted[GENERAL as usize] = GENERAL_ERROR as u64;
        wanted[CONNECTION as usize] = (PRE_AUTHENTICATE | CONNECT | DISCONNECT | CHANGE_USER) as u64;
        wanted[COMMAND as usize] = COMMAND_START as u64;
        wanted[QUERY as usize] = (START | NESTED_START | END | NESTED_END) as u64;
        wanted
    },
};

static mut MARIADB_AUDIT: MariaDbAudit = MariaDbAudit {
    version: mariadb::INTERFACE_VERSION,
    release: audit::release,
    notify: audit::notify_mariadb,
    classes: AtomicU64::new(1 << mariadb::GENERAL | 1 << mariadb::CONNECTION),
};

/// The classes of event that MariaDB sends us.
pub(super) fn mariadb_classes() -> &'static AtomicU64 {
    let descriptor = &raw const MARIADB_AUDIT;
    // SAFETY: the field is atomic, and the server only reads it.
    unsafe { &(*descriptor).classes }
}

const fn head(descriptor: *const c_void) -> Head {
    Head {
        kind: AUDIT_PLUGIN,
        descriptor,
        name: PLUGIN_NAME.as_ptr(),
        author: c"The query_audit authors".as_ptr(),
        description: c"Finds N+1 loops, missing indexes and dangerous SQL in a test suite".as_ptr(),
        license: LICENSE_BSD,
        init: Some(init),
    }
}

/// A list of declarations ends with one that is all zeros.
#[repr(C)]
struct OnePlugin<Declaration>(Declaration, std::mem::MaybeUninit<Declaration>);

#[unsafe(no_mangle)]
static _mysql_plugin_interface_version_: c_int = MYSQL_INTERFACE_VERSION;
#[unsafe(no_mangle)]
static _mysql_sizeof_struct_st_plugin_: c_int = size_of::<MySqlPlugin>() as c_int;
#[unsafe(no_mangle)]
static mut _mysql_plugin_declarations_: OnePlugin<MySqlPlugin> = OnePlugin(
    MySqlPlugin {
        head: head((&raw const MYSQL_AUDIT).cast()),
        check_uninstall: None,
        deinit: Some(deinit),
        version: VERSION,
        status_variables: null(),
        settings: (&raw const settings::ALL).cast(),
        reserved: null(),
        flags: 0,
    },
    std::mem::MaybeUninit::zeroed(),
);

#[unsafe(no_mangle)]
static _maria_plugin_interface_version_: c_int = MARIADB_INTERFACE_VERSION;
#[unsafe(no_mangle)]
static _maria_sizeof_struct_st_plugin_: c_int = size_of::<MariaDbPlugin>() as c_int;
#[unsafe(no_mangle)]
static mut _maria_plugin_declarations_: OnePlugin<MariaDbPlugin> = OnePlugin(
    MariaDbPlugin {
        head: head((&raw const MARIADB_AUDIT).cast()),
        deinit: Some(deinit),
        version: VERSION,
        status_variables: null(),
        settings: (&raw const settings::ALL).cast(),
        version_text: concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast(),
        maturity: MATURITY_STABLE,
    },
    std::mem::MaybeUninit::zeroed(),
);
