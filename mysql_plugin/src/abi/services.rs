//! Plugin services: tables of functions. The library exports a word under each service's name, holding the version
//! that it wants, and a server that has the service stores the table's address there.

use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::AtomicPtr;

use super::{Bytes, Charset, Thd};

pub const WANTED_VERSION: usize = 0x0100;

macro_rules! services {
    ($($name:ident: $table:ty;)*) => {$(
        #[unsafe(no_mangle)]
        pub static $name: AtomicPtr<$table> = AtomicPtr::new(std::ptr::without_provenance_mut(WANTED_VERSION));
    )*};
}

services! {
    srv_session_service: Sessions;
    srv_session_info_service: SessionInfo;
    security_context_service: SecurityContexts;
    command_service: Commands;
    sql_service: LocalClient;
}

type Handle = *mut c_void;
/// A function that we do not call.
type Unused = usize;

/// MySQL's sessions inside the server.
#[repr(C)]
pub struct Sessions {
    pub init_thread: unsafe extern "C" fn(plugin: Handle) -> c_int,
    pub deinit_thread: unsafe extern "C" fn(),
    pub open: unsafe extern "C" fn(on_error: Handle, context: Handle) -> Handle,
    _detach: Unused,
    pub close: unsafe extern "C" fn(Handle) -> c_int,
    pub server_is_available: unsafe extern "C" fn() -> c_int,
}

#[repr(C)]
pub struct SessionInfo {
    pub thd: unsafe extern "C" fn(Handle) -> Thd,
    _id: Unused,
    pub database: unsafe extern "C" fn(Handle) -> Bytes,
}

/// MySQL's. Each function returns 0 for success, in a `char`.
#[repr(C)]
pub struct SecurityContexts {
    pub of_thd: unsafe extern "C" fn(Thd, *mut Handle) -> c_char,
    _set_create_destroy_copy: [Unused; 4],
    pub become_account: unsafe extern "C" fn(
        Handle,
        user: *const c_char,
        host: *const c_char,
        address: *const c_char,
        database: *const c_char,
    ) -> c_char,
    pub option: unsafe extern "C" fn(Handle, name: *const c_char, *mut Bytes) -> c_char,
}

pub const COM_QUERY: c_int = 3;
pub const AS_TEXT: c_int = 1;

/// `COM_DATA`, a union, as a query with no attributes.
#[repr(C)]
pub struct QueryCommand {
    pub text: Bytes,
    pub rest: [usize; 6],
}

#[repr(C)]
pub struct Commands {
    pub run: unsafe extern "C" fn(
        session: Handle,
        command: c_int,
        *const QueryCommand,
        *const Charset,
        callbacks: *const c_void,
        representation: c_int,
        context: Handle,
    ) -> c_int,
}

/// Stands for a callback whose arguments we do not need.
pub type Ignoring = extern "C" fn() -> usize;

/// How MySQL hands over a result, into a `Context` of ours.
#[repr(C)]
pub struct ResultCallbacks<Context> {
    pub metadata: [Ignoring; 3],
    pub start_row: extern "C" fn(&mut Context) -> c_int,
    pub end_row: Ignoring,
    pub abort_row: Ignoring,
    pub capabilities: Ignoring,
    pub null: extern "C" fn(&mut Context) -> c_int,
    pub typed_values: [Ignoring; 7],
    pub string: unsafe extern "C" fn(&mut Context, *const u8, usize) -> c_int,
    pub ok: Ignoring,
    pub error: unsafe extern "C" fn(&mut Context, u32, message: *const c_char),
    pub shutdown: Ignoring,
    pub connection_alive: extern "C" fn() -> bool,
}

/// MariaDB's client library, connected to the server that it is part of.
#[repr(C)]
pub struct LocalClient {
    pub init: unsafe extern "C" fn(Handle) -> Handle,
    pub connect: unsafe extern "C" fn(Handle) -> Handle,
    _connect_elsewhere: Unused,
    pub error_number: unsafe extern "C" fn(Handle) -> u32,
    pub error_message: unsafe extern "C" fn(Handle) -> *const c_char,
    pub query: unsafe extern "C" fn(Handle, *const u8, usize) -> c_int,
    _row_counts: [Unused; 2],
    pub store_result: unsafe extern "C" fn(Handle) -> Handle,
    pub free_result: unsafe extern "C" fn(Handle),
    pub fetch_row: unsafe extern "C" fn(Handle) -> *const *const u8,
    pub close: unsafe extern "C" fn(Handle),
    _options: Unused,
    pub fetch_lengths: unsafe extern "C" fn(Handle) -> *const usize,
    _set_character_set: Unused,
    pub column_count: unsafe extern "C" fn(Handle) -> u32,
}
