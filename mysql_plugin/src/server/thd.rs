//! What the server knows about a client's connection.

use std::ffi::CString;
use std::fmt;
use std::marker::PhantomData;
use std::ptr::null_mut;

use query_audit_shared::capture::Syntax;
use query_audit_shared::journal::CallFlags;

use super::layout::Layout;
use super::{Flavour, Host, MariaDb, RawText, bytes_at, c_message};
use crate::abi::symbols::*;
use crate::abi::{self, Bytes, Charset};

#[derive(Clone, Debug, Default)]
pub struct Account {
    pub user: String,
    pub host: String,
}

impl fmt::Display for Account {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}@{}", self.user, self.host)
    }
}

/// The connection that this thread is serving, for the length of one call from the server.
#[derive(Clone, Copy)]
pub struct Thd<'call> {
    pub(super) raw: abi::Thd,
    pub host: &'static Host,
    layout: &'static Layout,
    call: PhantomData<&'call ()>,
}

impl<'call> Thd<'call> {
    /// # Safety
    /// `raw` is the connection that this thread serves for all of `'call`.
    #[inline]
    pub unsafe fn new(raw: abi::Thd, host: &'static Host) -> Option<Self> {
        Some(Thd { raw, host, layout: host.layout.get()?, call: PhantomData })
    }

    /// # Safety
    /// The server is running a statement on this thread for all of `'call`.
    pub unsafe fn current(host: &'static Host) -> Option<Self> {
        // SAFETY: it reads a thread-local variable, and the caller vouches for the rest.
        unsafe { Thd::new(Some((host.common.current_thd)()).filter(|raw| !raw.is_null())?, host) }
    }

    /// Tells it from all other connections that are open.
    #[inline]
    pub fn address(self) -> usize {
        self.raw.addr()
    }

    /// Whether it is the worker's.
    pub fn is_own(self) -> bool {
        super::note_own_thd(self.raw)
    }

    /// # Safety
    /// `offset` is from the layout, for a field of type `T`.
    #[inline]
    unsafe fn field<T>(self, offset: usize) -> T {
        // SAFETY: see above. Only the connection's own thread writes these fields.
        unsafe { self.raw.byte_add(offset).cast::<T>().read() }
    }

    /// In UTF-8, and empty if there is none.
    #[inline]
    pub fn database(self) -> &'call [u8] {
        // SAFETY: the field is a `LEX_CSTRING`, which only a statement of this connection changes.
        unsafe {
            let name: Bytes = self.field(self.layout.database);
            bytes_at(name.start, name.length)
        }
    }

    #[inline]
    fn sql_mode(self) -> u64 {
        // SAFETY: the field is a set of 64 bits.
        unsafe { self.field(self.layout.sql_mode) }
    }

    #[inline]
    pub fn quotes_in_brackets(self) -> bool {
        self.sql_mode() & MODE_MSSQL != 0 && matches!(self.host.flavour, Flavour::MariaDb(_))
    }

    /// For text in UTF-8.
    #[inline]
    pub fn syntax(self) -> Syntax {
        let mode = self.sql_mode();
        Syntax {
            backslash_escapes: mode & MODE_NO_BACKSLASH_ESCAPES == 0,
            ansi_quotes: mode & MODE_ANSI_QUOTES != 0,
            pipes_as_concat: mode & MODE_PIPES_AS_CONCAT != 0,
            ..Syntax::new(self.host.server)
        }
    }

    fn texts(self) -> Option<&'static Texts> {
        let Flavour::MariaDb(mariadb) = &self.host.flavour else { return None };
        mariadb.texts.as_ref()
    }

    /// The client's, on MariaDB.
    pub fn charset(self) -> Option<&'static Charset> {
        // SAFETY: it only reads the connection, and the server never frees a character set.
        unsafe { (self.texts()?.charset)(self.raw).as_ref() }
    }

    /// The innermost one that is running, on MariaDB.
    pub fn statement(self) -> Option<RawText<'call>> {
        // SAFETY: it returns the address of a field, whose text only this thread changes.
        let bytes = unsafe { (self.texts()?.statement)(self.raw).as_ref().map(|it| bytes_at(it.start, it.length)) }?;
        Some(RawText { bytes, charset: self.charset() })
    }

    pub fn max_allowed_packet(self) -> usize {
        // SAFETY: the field is an `unsigned long`.
        unsafe { self.field(self.layout.max_allowed_packet) }
    }

    #[inline]
    pub fn call_flags(self) -> CallFlags {
        let common = &self.host.common;
        // SAFETY: it only reads the connection.
        let options = unsafe { (common.options)(self.raw, OPTION_BEGIN | OPTION_NOT_AUTOCOMMIT) };
        // SAFETY: as above.
        let prevents_lost_updates = options != 0 && unsafe { (common.isolation)(self.raw) } == ISOLATION_SERIALIZABLE;
        CallFlags { in_transaction: options != 0, prevents_lost_updates, after_begin: options & OPTION_BEGIN != 0 }
    }

    /// By the statement that has just succeeded.
    #[inline]
    pub fn rows_sent(self) -> Option<u64> {
        // SAFETY: the field is a counter of 64 bits.
        Some(unsafe { self.field(self.layout.rows_sent?) })
    }

    #[inline]
    pub fn rows_changed(self) -> Option<u64> {
        Some(self.count_by(self.host.row_counts.as_ref()?.rows_changed))
    }

    pub fn rows_found(self) -> Option<u64> {
        Some(self.count_by(self.host.found_rows.as_ref()?.rows_found))
    }

    #[inline]
    fn count_by(self, function: Count) -> u64 {
        static NO_OBJECT: [usize; 64] = [0; 64];
        // SAFETY: this thread has a connection, and the method does not look at its object.
        unsafe { function(NO_OBJECT.as_ptr().cast()) }.try_into().unwrap_or(0)
    }

    /// Whether MySQL has already raised an error for the statement.
    pub fn has_failed(self) -> bool {
        // SAFETY: it only reads the connection.
        matches!(&self.host.flavour, Flavour::MySql(mysql) if unsafe { (mysql.symbols.has_failed)(self.raw) })
    }

    /// Adds to what SHOW WARNINGS lists.
    pub fn warn(self, message: &str) {
        const SIGNAL_WARNING: u32 = 1642;
        // SAFETY: the server copies the message.
        unsafe { (self.host.common.warn)(self.raw, LEVEL_WARNING, SIGNAL_WARNING, c_message(message).as_ptr()) };
    }

    pub fn is_killed(self) -> bool {
        // SAFETY: it only reads the connection.
        unsafe { (self.host.common.killed)(self.raw) != 0 }
    }

    /// The one whose privileges apply: `CURRENT_USER()`.
    pub fn account(self) -> Account {
        let (mut user, mut host) = (Bytes::NONE, Bytes::NONE);
        match &self.host.flavour {
            // SAFETY: they only read the connection, and write to our variables.
            Flavour::MySql(mysql) => unsafe {
                let mut context = null_mut();
                if (mysql.security.of_thd)(self.raw, &mut context) == 0 {
                    (mysql.security.option)(context, c"priv_user".as_ptr(), &mut user);
                    (mysql.security.option)(context, c"priv_host".as_ptr(), &mut host);
                }
            },
            // SAFETY: as above.
            Flavour::MariaDb(mariadb) => unsafe {
                user.start = (mariadb.symbols.user)(self.raw, &mut user.length);
                host.start = (mariadb.symbols.host)(self.raw, &mut host.length);
            },
        }
        // SAFETY: the names point into the connection's security context, and are copied at once.
        let [user, host] =
            [user, host].map(|name| String::from_utf8_lossy(unsafe { bytes_at(name.start, name.length) }).into_owned());
        Account { user, host }
    }

    /// Whether the role is granted to the account, active or not.
    pub fn has_role(self, role: &str) -> bool {
        let Account { user, host } = self.account();
        let [Ok(user), Ok(host), Ok(role)] = [&user, &host, role].map(CString::new) else { return false };
        match &self.host.flavour {
            _ if !self.host.checks_privileges() => false,
            // SAFETY: the grant tables are loaded, the names outlive the call, and it takes the lock that it needs.
            Flavour::MySql(mysql) => unsafe {
                (mysql.symbols.has_role)(Bytes::of(&user), Bytes::of(&host), Bytes::of(&role), Bytes::of(c"%"))
            },
            // SAFETY: as above.
            Flavour::MariaDb(mariadb) => unsafe {
                (mariadb.symbols.has_role)(user.as_ptr(), host.as_ptr(), role.as_ptr())
            },
        }
    }

    pub fn is_superuser(self) -> bool {
        self.has_privileges(PRIVILEGE_SUPER, "mysql")
    }

    pub fn has_all_privileges_on(self, database: &str) -> bool {
        const LONGEST_NAME: usize = 64;
        (1..=LONGEST_NAME).contains(&database.chars().count()) && self.has_privileges(PRIVILEGES_OF_OWNER, database)
    }

    fn has_privileges(self, privileges: u64, database: &str) -> bool {
        let check = self.host.common.check_access;
        // SAFETY: the name outlives the call, which raises no error when told to be quiet.
        CString::new(database).is_ok_and(|name| !unsafe {
            check(self.raw, privileges, name.as_ptr(), null_mut(), null_mut(), true, true)
        })
    }

    pub fn has_temporary_table(self, database: &str, name: &str) -> bool {
        const LONGEST_NAME: usize = 192;
        if database.len().max(name.len()) > LONGEST_NAME {
            return false;
        }
        let key = format!("{database}\0{name}\0");
        let (database, name) = (key.as_ptr().cast(), key[database.len() + 1..].as_ptr().cast());
        // SAFETY: both names end with a zero and fit the server's buffer. It only walks the connection's own list.
        let table = unsafe {
            match &self.host.flavour {
                Flavour::MySql(mysql) => (mysql.symbols.find_temporary_table)(self.raw, database, name),
                Flavour::MariaDb(mariadb) => {
                    (mariadb.symbols.find_temporary_table)(self.raw, key.as_ptr(), key.len() as u32)
                }
            }
        };
        !table.is_null()
    }

    /// For other threads to look at. Only MariaDB has the need.
    pub fn peer(self) -> Option<Peer> {
        let Flavour::MariaDb(mariadb) = &self.host.flavour else { return None };
        Some(Peer { raw: self.raw, mariadb })
    }
}

/// One of MariaDB's connections, seen from another thread. It must be dropped before the server frees that
/// connection, which `connections` does when the server releases the plugin from it.
pub struct Peer {
    raw: abi::Thd,
    mariadb: &'static MariaDb,
}

// SAFETY: its one method may be called from any thread.
unsafe impl Send for Peer {}

impl Peer {
    /// False if the client certainly still waits for the answer to its statement.
    pub fn may_have_answered(&self) -> bool {
        let mut buffer = [0; 2048];
        // SAFETY: the connection is alive, and the buffer is passed with its size.
        unsafe { (self.mariadb.symbols.describe)(self.raw, buffer.as_mut_ptr(), buffer.len() as u32, 1) };
        // There is no second line, and no state, if the connection was busy changing them.
        let Some(end) = buffer.iter().position(|&byte| byte == b'\n') else { return true };
        ["Updating status", "Writing to net", "in query cache"]
            .iter()
            .any(|state| buffer[..end].ends_with(state.as_bytes()))
    }
}
