//! Safe readings of the server's state, and ports of the C macros that pgrx lacks.
//!
//! A backend has one thread, so reading the server's globals cannot race.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char};
use std::ptr::null_mut;
use std::sync::OnceLock;

use encoding_rs::Encoding;
use pgrx::pg_sys::{self, List, Oid};
use query_audit_shared::capture::Syntax;
use query_audit_shared::engine::{Engine, Server};
use query_audit_shared::journal::CallFlags;
use query_audit_shared::recorder;

use crate::backend::OneThread;

pub const SERVER: Server = Server { engine: Engine::Postgres, version: pg_sys::PG_VERSION_NUM };
/// From 1970, where our times start, to 2000, where the server's do.
const EPOCH_MICROS: i64 = 946_684_800_000_000;

// These take no raw pointer and raise no error, so they need none of the guard that pgrx puts around each call.
unsafe extern "C" {
    safe fn GetCurrentStatementStartTimestamp() -> i64;
    safe fn IsTransactionBlock() -> bool;
    pub safe fn IsTransactionState() -> bool;
    pub safe fn GetOuterUserId() -> Oid;
    pub safe fn GetAuthenticatedUserId() -> Oid;
    pub safe fn GetUserId() -> Oid;
    safe fn GetUserIdAndSecContext(role: &mut Oid, restrictions: &mut i32);
    pub safe fn InNoForceRLSOperation() -> bool;
}

/// Reads a global of the server.
macro_rules! global {
    ($name:ident) => {{
        // SAFETY: see the top of this file. Volatile, since signal handlers set some of them.
        #[allow(unused_unsafe)]
        unsafe {
            (&raw const pgrx::pg_sys::$name).read_volatile()
        }
    }};
}
pub(crate) use global;

/// When the client's current message arrived.
pub fn message_start() -> i64 {
    GetCurrentStatementStartTimestamp() + EPOCH_MICROS
}

pub use query_audit_shared::journal::now;

pub fn call_flags() -> CallFlags {
    let prevents_lost_updates = global!(XactIsoLevel) >= pg_sys::XACT_REPEATABLE_READ as i32;
    // From 18, the server itself makes a pipeline a block at its second statement.
    const PIPELINING: i32 = 1 << 3;
    let in_transaction = IsTransactionBlock() || (SERVER.version < 180_000 && global!(MyXactFlags) & PIPELINING != 0);
    CallFlags { in_transaction, prevents_lost_updates, after_begin: in_transaction }
}

/// Who row-level security takes the current statement's role to be. Under a foreign key's cascade, no policy is forced.
#[inline(always)]
pub fn acting_role() -> u32 {
    let (mut role, mut restrictions) = (Oid::INVALID, 0);
    GetUserIdAndSecContext(&mut role, &mut restrictions);
    if restrictions & pg_sys::SECURITY_NOFORCE_RLS as i32 == 0 { role.to_u32() } else { !role.to_u32() }
}

/// Not a parallel worker, which repeats its leader's statement, nor any other process of the server's own.
pub fn is_client_backend() -> bool {
    global!(MyBackendType) == pg_sys::BackendType::B_BACKEND
}

pub fn is_cancelled() -> bool {
    global!(QueryCancelPending) != 0 || global!(ProcDiePending) != 0
}

static mut ENABLED: bool = true;

/// Every statement reads it, so it is a plain variable: pgrx's settings check the thread on each read.
pub fn define_enabled(name: &'static CStr, about: &'static CStr) {
    let context = pg_sys::GucContext::PGC_SUSET;
    // SAFETY: the strings and the variable are static.
    unsafe {
        pg_sys::DefineCustomBoolVariable(
            name.as_ptr(),
            about.as_ptr(),
            null_mut(),
            &raw mut ENABLED,
            true,
            context,
            0,
            None,
            None,
            None,
        )
    }
}

pub fn enabled() -> bool {
    // SAFETY: see the top of this file.
    unsafe { ENABLED }
}

/// The database's. Hooks see all text in it.
pub fn encoding() -> &'static Encoding {
    static ENCODING: OnceLock<&Encoding> = OnceLock::new();
    ENCODING.get_or_init(|| {
        // SAFETY: it returns a static string, and raises no error.
        let name = unsafe { CStr::from_ptr(pg_sys::GetDatabaseEncodingName()) }.to_string_lossy();
        let label = match &*name {
            "LATIN7" => "iso-8859-13".into(),
            "LATIN8" => "iso-8859-14".into(),
            "LATIN9" => "iso-8859-15".into(),
            "LATIN10" => "iso-8859-16".into(),
            "WIN866" => "ibm866".into(),
            "EUC_CN" => "gb2312".into(),
            _ => name.replace("WIN", "windows-").replace("KOI8", "koi8-").replace('_', "-"),
        };
        Encoding::for_label(label.as_bytes()).unwrap_or(encoding_rs::UTF_8)
    })
}

/// Bit 0 says that `standard_conforming_strings` has been seen off, and bit 1 on.
static STRING_MODES: OneThread<Cell<u8>> = OneThread(Cell::new(0));

/// Whether this connection has had `standard_conforming_strings` both ways. Call it before whatever may change that.
#[inline(always)]
pub fn watch_string_mode() -> bool {
    STRING_MODES.0.set(STRING_MODES.0.get() | (1 + u8::from(global!(standard_conforming_strings))));
    STRING_MODES.0.get() == 3
}

/// How to read a text that the server has parsed, perhaps under other settings than the present ones.
#[inline(always)]
pub fn as_parsed(text: &[u8]) -> (&[u8], Syntax) {
    if watch_string_mode() { recorder::as_parsed(text, syntax()) } else { (text, syntax()) }
}

pub fn syntax() -> Syntax {
    Syntax { backslash_escapes: !global!(standard_conforming_strings), encoding: encoding(), ..Syntax::new(SERVER) }
}

pub fn decode(bytes: &[u8]) -> String {
    encoding().decode_without_bom_handling(bytes).0.into_owned()
}

/// In the database's encoding. A character that it lacks becomes `&#number;`.
pub fn c_string(text: &str) -> CString {
    CString::new(encoding().encode(&text.replace('\0', "")).0).unwrap_or_default()
}

/// # Safety
/// `text` is null, or a C string that outlives the result.
pub unsafe fn bytes<'a>(text: *const c_char) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if text.is_null() { &[] } else { unsafe { CStr::from_ptr(text) }.to_bytes() }
}

/// # Safety
/// `text` is null or a C string.
pub unsafe fn string(text: *const c_char) -> String {
    // SAFETY: the caller's promise.
    decode(unsafe { bytes(text) })
}

/// Call it inside a transaction.
pub fn database_name() -> String {
    // SAFETY: it returns a C string.
    unsafe { string(pg_sys::get_database_name(pg_sys::MyDatabaseId)) }
}

/// Call it inside a transaction. Empty for a role that is gone.
pub fn role_name(role: Oid) -> String {
    // SAFETY: it returns a C string, or null.
    unsafe { string(pg_sys::GetUserNameFromId(role, true)) }
}

pub fn name(name: &pg_sys::NameData) -> String {
    // SAFETY: a name always ends in a zero byte.
    unsafe { string(name.data.as_ptr()) }
}

/// # Safety
/// `list` is null or a list that is not changed while the result is used.
unsafe fn cells<'a>(list: *const List) -> &'a [pg_sys::ListCell] {
    // SAFETY: the caller's promise.
    unsafe { list.as_ref().map_or(&[], |list| std::slice::from_raw_parts(list.elements, list.length as usize)) }
}

/// # Safety
/// `list` is null or a list of `T`s, which stay valid while the result is used.
pub unsafe fn nodes<'a, T: 'a>(list: *const List) -> impl Iterator<Item = &'a T> {
    // SAFETY: the caller's promise.
    unsafe { cells(list).iter().filter_map(|cell| cell.ptr_value.cast::<T>().as_ref()) }
}

/// # Safety
/// As for [`nodes`], and nothing else refers to them for `'a`.
pub unsafe fn nodes_mut<'a, T: 'a>(list: *const List) -> impl Iterator<Item = &'a mut T> {
    // SAFETY: the caller's promise.
    unsafe { cells(list).iter().filter_map(|cell| cell.ptr_value.cast::<T>().as_mut()) }
}

/// # Safety
/// `list` is null or a list of OIDs.
pub unsafe fn oids(list: *const List) -> Vec<Oid> {
    // SAFETY: the caller's promise.
    unsafe { cells(list).iter().map(|cell| cell.oid_value).collect() }
}

/// A row of a system cache, which is released on drop.
pub struct CachedRow {
    cache: i32,
    tuple: pg_sys::HeapTuple,
}

impl CachedRow {
    /// Call it inside a transaction, for a cache whose one key is an OID.
    pub fn find(cache: pg_sys::SysCacheIdentifier::Type, oid: Oid) -> Option<CachedRow> {
        // SAFETY: it takes no pointer.
        let tuple = unsafe { pg_sys::SearchSysCache1(cache as i32, oid.into()) };
        (!tuple.is_null()).then(|| CachedRow { cache: cache as i32, tuple })
    }

    /// # Safety
    /// `T` is the `FormData` of this cache's catalog.
    pub unsafe fn form<T>(&self) -> &T {
        // SAFETY: the tuple is pinned, and the caller names its type.
        unsafe { &*pg_sys::GETSTRUCT(self.tuple).cast::<T>() }
    }

    /// A column past the fixed part, which is valid while this row is.
    pub fn column(&self, number: u32) -> Option<pg_sys::Datum> {
        let mut is_null = false;
        // SAFETY: the tuple is pinned, and is from this cache.
        let datum = unsafe { pg_sys::SysCacheGetAttr(self.cache, self.tuple, number as i16, &mut is_null) };
        (!is_null).then_some(datum)
    }
}

impl Drop for CachedRow {
    fn drop(&mut self) {
        // SAFETY: pinned by `find`, and released once.
        unsafe { pg_sys::ReleaseSysCache(self.tuple) }
    }
}

/// An SQLSTATE as the server holds it.
pub fn packed_state(state: &[u8]) -> u32 {
    state.iter().rev().fold(0, |code, letter| code << 6 | u32::from(letter.wrapping_sub(b'0') & 0x3f))
}
