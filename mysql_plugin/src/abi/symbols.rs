//! Functions and variables that the server's executable exports. None is linked, since one library has to load on
//! every server. Where servers spell one differently, all its names are listed.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

use super::{Bytes, Charset, Thd};

/// The address of the first of `names` that the server has, or else the first name.
///
/// # Safety
/// `T` is a function pointer or a reference, and it is right for each of the names.
unsafe fn find<T: Copy>(names: &[&'static CStr]) -> Result<T, &'static CStr> {
    const { assert!(size_of::<T>() == size_of::<*mut c_void>()) };
    // SAFETY: the names end with a zero.
    let mut addresses = names.iter().map(|name| unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) });
    let address = addresses.find(|address| !address.is_null()).ok_or(names[0])?;
    // SAFETY: the sizes are equal, the address is not null, and the caller vouches for the type.
    Ok(unsafe { std::mem::transmute_copy(&address) })
}

macro_rules! symbols {
    ($($(#[$about:meta])* $table:ident { $($(#[$doc:meta])* $field:ident: $type:ty = $($name:literal)|+;)* })*) => {$(
        $(#[$about])*
        pub struct $table {
            $($(#[$doc])* pub $field: $type,)*
        }

        impl $table {
            /// Fails with the name of a symbol that the server lacks.
            pub fn find() -> Result<Self, &'static CStr> {
                // SAFETY: each type is declared beside its names, from the servers' headers.
                unsafe { Ok($table { $($field: find(&[$($name),+])?,)* }) }
            }
        }
    )*};
}

type Text = *const c_char;
type Variable = *mut c_void;
/// The method behind a SQL function. It reads the thread's connection, and nothing of its object.
pub type Count = unsafe extern "C" fn(*const c_void) -> i64;

pub const OPTION_NOT_AUTOCOMMIT: i64 = 1 << 19;
pub const OPTION_BEGIN: i64 = 1 << 20;
pub const LEVEL_WARNING: c_int = 1;
pub const LEVEL_ERROR: c_int = 2;
pub const ISOLATION_SERIALIZABLE: c_int = 3;

pub const MODE_PIPES_AS_CONCAT: u64 = 1 << 1;
pub const MODE_ANSI_QUOTES: u64 = 1 << 2;
/// MariaDB only.
pub const MODE_MSSQL: u64 = 1 << 10;
pub const MODE_NO_BACKSLASH_ESCAPES: u64 = 1 << 20;

pub const PRIVILEGE_SUPER: u64 = 1 << 15;
/// What `GRANT ALL ON database.*` gives on every server: SELECT to DROP, REFERENCES to ALTER, temporary tables to
/// EXECUTE, views and routines, EVENT and TRIGGER.
pub const PRIVILEGES_OF_OWNER: u64 = 0x3f | 0x7 << 11 | 0x7 << 16 | 0xf << 21 | 0x3 << 26;

symbols! {
    /// Every version has these, so that the plugin can say why it refuses to load.
    Basic {
        version: &'static c_char = c"server_version";
        raise: unsafe extern "C" fn(error: u32, Text, flags: u64) = c"my_message_sql";
    }

    Common {
        data_directory: &'static c_char = c"mysql_real_data_home";
        lower_case_table_names: &'static AtomicU32 = c"lower_case_table_names";
        bootstrapping: &'static AtomicU8 = c"opt_bootstrap" | c"opt_initialize";
        without_grant_tables: &'static AtomicU8 = c"opt_noacl";
        utf8: &'static c_void = c"my_charset_utf8mb4_bin";
        current_thd: unsafe extern "C" fn() -> Thd = c"_current_thd" | c"_Z19thd_get_current_thdv";
        killed: unsafe extern "C" fn(Thd) -> c_int = c"thd_killed";
        options: unsafe extern "C" fn(Thd, mask: i64) -> i64 = c"thd_test_options";
        isolation: unsafe extern "C" fn(Thd) -> c_int = c"thd_tx_isolation";
        warn: unsafe extern "C" fn(Thd, level: c_int, number: u32, Text) =
            c"_Z12push_warningP3THDN13Sql_condition19enum_severity_levelEjPKc"
            | c"_Z12push_warningP3THDN21Sql_state_errno_level18enum_warning_levelEjPKc";
        /// MariaDB's lengths and result have 32 bits.
        convert: unsafe extern "C" fn(*mut u8, usize, *const Charset, *const u8, usize, *const Charset, *mut u32) -> u32 =
            c"my_convert" | c"_Z10my_convertPcmPK12CHARSET_INFOPKcmS2_Pj";
        plugin_is_ready: unsafe extern "C" fn(name: *const Bytes, kind: c_int) -> bool =
            c"_Z15plugin_is_readyRK17MYSQL_LEX_CSTRINGi" | c"_Z15plugin_is_readyPK25st_mysql_const_lex_stringi";
        find_variable: unsafe extern "C" fn(Text, usize) -> Variable = c"_Z19intern_find_sys_varPKcm";
        /// Only MariaDB's has the last argument.
        session_value: unsafe extern "C" fn(Variable, Thd, *const Bytes) -> *const u64 =
            c"_ZN7sys_var15session_var_ptrEP3THD" | c"_ZNK7sys_var17session_value_ptrEP3THDPK25st_mysql_const_lex_string";
        /// True if a privilege is lacking. They have 32 bits in later versions of MySQL.
        check_access: unsafe extern "C" fn(
            Thd, privileges: u64, database: Text, *mut u64, *mut c_void, whole_database: bool, quietly: bool,
        ) -> bool =
            c"_Z12check_accessP3THDjPKcPjP19GRANT_INTERNAL_INFObb"
            | c"_Z12check_accessP3THDmPKcPmP19GRANT_INTERNAL_INFObb"
            | c"_Z12check_accessP3THD11privilege_tPKcPS1_P22st_grant_internal_infobb";
    }

    MySql {
        raise: unsafe extern "C" fn(Thd, error: u32, state: Text, level: c_int, Text, is_fatal: bool) -> *mut c_void =
            c"_ZN3THD15raise_conditionEjPKcN13Sql_condition19enum_severity_levelES1_b";
        has_failed: unsafe extern "C" fn(Thd) -> bool = c"_Z12thd_is_errorPK3THD";
        has_role: unsafe extern "C" fn(user: Bytes, host: Bytes, role: Bytes, role_host: Bytes) -> bool =
            c"_Z15is_granted_role17MYSQL_LEX_CSTRINGS_S_S_";
        find_temporary_table: unsafe extern "C" fn(Thd, database: Text, name: Text) -> *const c_void =
            c"_Z20find_temporary_tableP3THDPKcS2_";
    }

    MariaDb {
        started: &'static AtomicU32 = c"mysqld_server_started";
        stopping: &'static AtomicU8 = c"abort_loop";
        /// Shutdown waits for this count to fall.
        connections: &'static AtomicU32 = c"_ZN9THD_count5countE";
        /// The classes of event that any plugin wants.
        audited_classes: &'static AtomicU64 = c"mysql_global_audit_mask";
        error_message: unsafe extern "C" fn(Thd) -> Text = c"thd_get_error_message";
        /// Ends the statement as `max_statement_time` does.
        time_out: unsafe extern "C" fn(Thd) = c"thd_kill_timeout";
        init_thread: unsafe extern "C" fn() -> u8 = c"my_thread_init";
        end_thread: unsafe extern "C" fn() = c"my_thread_end";
        database: unsafe extern "C" fn(Thd) -> *const Bytes = c"thd_current_db";
        user: unsafe extern "C" fn(Thd, length: *mut usize) -> *const u8 = c"thd_priv_user";
        host: unsafe extern "C" fn(Thd, length: *mut usize) -> *const u8 = c"thd_priv_host";
        /// One line that ends with the connection's state, then its statement. Any thread may ask.
        describe: unsafe extern "C" fn(Thd, buffer: *mut u8, size: u32, statement_bytes: u32) -> Text =
            c"thd_get_error_context_description";
        has_role: unsafe extern "C" fn(user: Text, host: Text, role: Text) -> bool =
            c"_Z21check_role_is_grantedPKcS0_S0_";
        /// The key is the database and the name, each followed by a zero.
        find_temporary_table: unsafe extern "C" fn(Thd, key: *const u8, length: u32) -> *const c_void =
            c"_ZN3THD31find_tmp_table_share_w_base_keyEPKcj";
    }

    /// Only MariaDB needs them: for a batch that changes its character set, and for what a routine's EXECUTE runs.
    Texts {
        charset: unsafe extern "C" fn(Thd) -> *const Charset = c"thd_charset";
        statement: unsafe extern "C" fn(Thd) -> *const Bytes = c"thd_query_string";
    }

    /// Without these, row counts are unknown.
    RowCounts {
        set_rows_sent: unsafe extern "C" fn(Thd, u64) = c"_ZN3THD18set_sent_row_countEy";
        /// `ROW_COUNT()`, which is -1 after a result.
        rows_changed: Count = c"_ZN19Item_func_row_count7val_intEv";
    }

    /// Only MariaDB before 11.4 needs it.
    FoundRows {
        rows_found: Count = c"_ZN20Item_func_found_rows7val_intEv";
    }
}
