//! Audit events. Each lists its fields only up to the last one that we read.

use super::{Bytes, Charset};

pub mod mysql {
    use super::{Bytes, Charset};

    pub const INTERFACE_VERSION: i32 = 0x0401;
    pub const CLASSES: usize = 13;

    pub const GENERAL: u32 = 0;
    pub const GENERAL_ERROR: u32 = 1 << 1;

    pub const CONNECTION: u32 = 1;
    pub const CONNECT: u32 = 1 << 0;
    pub const DISCONNECT: u32 = 1 << 1;
    pub const CHANGE_USER: u32 = 1 << 2;
    pub const PRE_AUTHENTICATE: u32 = 1 << 3;

    pub const COMMAND: u32 = 8;
    pub const COMMAND_START: u32 = 1 << 0;
    pub const COM_STMT_PREPARE: u32 = 22;
    pub const COM_STMT_EXECUTE: u32 = 23;
    pub const COM_STMT_FETCH: u32 = 28;

    pub const QUERY: u32 = 9;
    pub const START: u32 = 1 << 0;
    pub const NESTED_START: u32 = 1 << 1;
    pub const END: u32 = 1 << 2;
    pub const NESTED_END: u32 = 1 << 3;

    #[repr(C)]
    pub struct General {
        pub subclass: u32,
        pub error: u32,
        pub connection_id: u64,
        pub user: Bytes,
        pub command: Bytes,
        pub query: Bytes,
        pub charset: *const Charset,
    }

    #[repr(C)]
    pub struct Command {
        pub subclass: u32,
        pub error: u32,
        pub connection_id: u64,
        pub command: u32,
    }

    #[repr(C)]
    pub struct Query {
        pub subclass: u32,
        pub error: u32,
        pub connection_id: u64,
        pub sql_command: i32,
        pub query: Bytes,
        pub charset: *const Charset,
    }
}

pub mod mariadb {
    use super::{Bytes, Charset};

    /// A server accepts its own version and later minor ones. From 0x0302 (10.11 and 11) to 0x0304, the events
    /// differ only after the fields below.
    pub const INTERFACE_VERSION: i32 = 0x0304;

    pub const GENERAL: u32 = 0;
    pub const GENERAL_LOG: u32 = 0;
    pub const GENERAL_ERROR: u32 = 1;
    pub const GENERAL_STATUS: u32 = 3;

    pub const CONNECTION: u32 = 1;
    pub const CONNECT: u32 = 0;
    pub const DISCONNECT: u32 = 1;
    pub const CHANGE_USER: u32 = 2;

    pub const TABLE: u32 = 15;
    pub const TABLE_LOCK: u32 = 0;

    #[repr(C)]
    pub struct General {
        pub subclass: u32,
        pub error: u32,
        pub connection_id: u64,
        pub user: Bytes<u32>,
        pub command: Bytes<u32>,
        pub query: Bytes<u32>,
        pub charset: *const Charset,
        pub time: u64,
        pub rows: u64,
        pub query_id: u64,
    }
}
