//! The servers' C interfaces on 64-bit Linux. Declarations only: nothing here runs.

pub mod events;
pub mod plugin;
pub mod services;
pub mod symbols;

use std::ffi::{c_char, c_void};

/// The server's object for one connection.
pub type Thd = *mut c_void;

/// `LEX_CSTRING`. Some of MariaDB's events have a 32-bit length, followed by padding.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Bytes<Length = usize> {
    pub start: *const u8,
    pub length: Length,
}

/// The head of `CHARSET_INFO`.
#[repr(C)]
pub struct Charset {
    pub numbers: [u32; 4],
    pub name: *const c_char,
}
