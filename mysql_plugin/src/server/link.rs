//! A connection from the worker to the server that it is part of.

use std::cell::Cell;
use std::ffi::{CString, c_char, c_int, c_void};
use std::fmt;
use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering::SeqCst;

use super::{Account, Flavour, Host, MariaDb, MySql, as_charset, bytes_at, layout, string_at};
use crate::abi::services::{AS_TEXT, COM_QUERY, QueryCommand, ResultCallbacks};
use crate::abi::{self, Bytes};

/// A result's cells as text. NULL is empty.
pub type Row = Vec<String>;

#[derive(Debug)]
pub struct SqlError {
    pub number: u32,
    pub message: String,
}

impl SqlError {
    pub fn ours(message: impl Into<String>) -> SqlError {
        SqlError { number: 0, message: message.into() }
    }
}

impl fmt::Display for SqlError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.message)
    }
}

/// The server's object for this plugin.
#[derive(Clone, Copy)]
pub struct PluginHandle(*mut c_void);

// SAFETY: we only hand it back to the server, which accepts it from any thread.
unsafe impl Send for PluginHandle {}

impl PluginHandle {
    /// # Safety
    /// The server passed `handle` to the plugin's `init`, and it is not used after `deinit`.
    pub unsafe fn new(handle: *mut c_void) -> Self {
        PluginHandle(handle)
    }
}

thread_local! {
    /// Set while this thread has a link: null at first, then the connection that its events come from.
    static OWN_THD: Cell<Option<abi::Thd>> = const { Cell::new(None) };
}

/// Whether an event on this thread comes from a link. That is also how MariaDB reveals a link's connection.
pub fn note_own_thd(thd: abi::Thd) -> bool {
    OWN_THD.replace(OWN_THD.get().map(|_| thd)).is_some()
}

/// Keep one only for the length of a job, because shutdown waits for it. The thread must be our own, and
/// has one link at a time.
pub struct Link {
    host: &'static Host,
    handle: *mut c_void,
}

impl Link {
    /// On MySQL it has no privileges yet. On MariaDB it has all.
    pub fn open(host: &'static Host, plugin: PluginHandle) -> Result<Link, SqlError> {
        let refused = || SqlError::ours("the server refused a connection from the plugin");
        if !host.is_running() {
            return Err(refused());
        }
        OWN_THD.set(Some(null_mut()));
        // Dropping the link undoes each step.
        match &host.flavour {
            Flavour::MySql(MySql { sessions, .. }) => {
                // SAFETY: the plugin is loaded, and the thread is our own.
                if unsafe { (sessions.init_thread)(plugin.0) } != 0 {
                    return Err(refused());
                }
                // SAFETY: the server knows the thread.
                let link = Link { host, handle: unsafe { (sessions.open)(null_mut(), null_mut()) } };
                if link.handle.is_null() { Err(refused()) } else { Ok(link) }
            }
            Flavour::MariaDb(MariaDb { symbols, client, .. }) => {
                // Shutdown does not wait for a local connection, and would free what it is using.
                symbols.connections.fetch_add(1, SeqCst);
                // SAFETY: the thread is our own.
                unsafe { (symbols.init_thread)() };
                // SAFETY: the server knows the thread, and makes a new client.
                let link = Link { host, handle: unsafe { (client.init)(null_mut()) } };
                // SAFETY: it is that client.
                let is_open = !link.handle.is_null() && !unsafe { (client.connect)(link.handle) }.is_null();
                if is_open { Ok(link) } else { Err(refused()) }
            }
        }
    }

    pub fn act_as(&self, account: &Account) -> Result<(), SqlError> {
        let Flavour::MySql(mysql) = &self.host.flavour else { return Ok(()) };
        let unknown = || SqlError::ours(format!("there is no account {account}: set query_audit_account"));
        let [Ok(user), Ok(host)] = [&account.user, &account.host].map(|part| CString::new(part.as_str())) else {
            return Err(unknown());
        };
        let mut context = null_mut();
        // SAFETY: the session is open, and the server copies the names.
        let failed = unsafe {
            (mysql.security.of_thd)((mysql.session_info.thd)(self.handle), &mut context) != 0
                || (mysql.security.become_account)(context, user.as_ptr(), host.as_ptr(), null(), null()) != 0
        };
        if failed && self.host.checks_privileges() { Err(unknown()) } else { Ok(()) }
    }

    pub fn run(&self, sql: &str) -> Result<Vec<Row>, SqlError> {
        if !self.host.is_running() {
            return Err(SqlError::ours("the server is shutting down"));
        }
        match &self.host.flavour {
            Flavour::MySql(mysql) => self.run_on_mysql(mysql, sql),
            Flavour::MariaDb(mariadb) => self.run_on_mariadb(mariadb, sql),
        }
    }

    fn run_on_mysql(&self, mysql: &MySql, sql: &str) -> Result<Vec<Row>, SqlError> {
        let command = QueryCommand { text: Bytes { start: sql.as_ptr(), length: sql.len() }, rest: [0; 6] };
        let (mut answer, utf8): (Answer, _) = (Ok(Vec::new()), as_charset(self.host.common.utf8));
        let (callbacks, context) = (std::ptr::from_ref(&CALLBACKS).cast(), (&raw mut answer).cast());
        // SAFETY: the session is open, and the context is of the type that the callbacks take.
        let failed =
            unsafe { (mysql.commands.run)(self.handle, COM_QUERY, &command, utf8, callbacks, AS_TEXT, context) };
        if failed != 0 && answer.is_ok() {
            Err(SqlError::ours("the server ended the plugin's connection"))
        } else {
            answer
        }
    }

    fn run_on_mariadb(&self, MariaDb { client, .. }: &MariaDb, sql: &str) -> Result<Vec<Row>, SqlError> {
        // SAFETY: the client is connected, and the text is passed with its length.
        if unsafe { (client.query)(self.handle, sql.as_ptr(), sql.len()) } != 0 {
            // SAFETY: the client has an error, whose message ends with a zero.
            let (number, message) =
                unsafe { ((client.error_number)(self.handle), string_at((client.error_message)(self.handle))) };
            return Err(SqlError { number, message });
        }
        // SAFETY: the statement has succeeded.
        let result = unsafe { (client.store_result)(self.handle) };
        if result.is_null() {
            return Ok(Vec::new());
        }
        // SAFETY: the result is valid until it is freed below.
        let columns = unsafe { (client.column_count)(result) } as usize;
        let next_row = || {
            // SAFETY: as above.
            let cells = Some(unsafe { (client.fetch_row)(result) }).filter(|cells| !cells.is_null())?;
            // SAFETY: a row has just been fetched.
            let lengths = unsafe { (client.fetch_lengths)(result) };
            // SAFETY: a row has a cell and a length for each column.
            let cell = |at| String::from_utf8_lossy(unsafe { bytes_at(*cells.add(at), *lengths.add(at)) }).into_owned();
            Some((0..columns).map(cell).collect())
        };
        let rows = std::iter::from_fn(next_row).collect();
        // SAFETY: the rows are copies, and nothing uses the result again.
        unsafe { (client.free_result)(result) };
        Ok(rows)
    }

    /// On MariaDB it is known only after a statement.
    pub(super) fn thd(&self) -> Option<abi::Thd> {
        let thd = match &self.host.flavour {
            // SAFETY: the session is open.
            Flavour::MySql(mysql) => unsafe { (mysql.session_info.thd)(self.handle) },
            Flavour::MariaDb(_) => OWN_THD.get()?,
        };
        (!thd.is_null()).then_some(thd)
    }

    /// `thd` is this link's, which has a current database.
    pub(super) fn database_offset(&self, thd: abi::Thd) -> Option<usize> {
        match &self.host.flavour {
            Flavour::MySql(mysql) => {
                // SAFETY: the session is open.
                let name =
                    Some(unsafe { (mysql.session_info.database)(self.handle) }).filter(|name| name.length > 0)?;
                // SAFETY: that is a copy of the very field that is searched for.
                unsafe { layout::find_words(thd, [name.start.addr(), name.length]) }
            }
            // SAFETY: the connection is open.
            Flavour::MariaDb(mariadb) => Some(unsafe { (mariadb.symbols.database)(thd) }.addr() - thd.addr()),
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // SAFETY: this undoes `open`, on the same thread, and the handle is not used again.
        unsafe {
            match &self.host.flavour {
                Flavour::MySql(MySql { sessions, .. }) => {
                    if !self.handle.is_null() {
                        (sessions.close)(self.handle);
                    }
                    (sessions.deinit_thread)();
                }
                Flavour::MariaDb(MariaDb { symbols, client, .. }) => {
                    (client.close)(self.handle);
                    (symbols.end_thread)();
                    symbols.connections.fetch_sub(1, SeqCst);
                }
            }
        }
        OWN_THD.set(None);
    }
}

type Answer = Result<Vec<Row>, SqlError>;

static CALLBACKS: ResultCallbacks<Answer> = {
    extern "C" fn ignore() -> usize {
        0
    }
    extern "C" fn alive() -> bool {
        true
    }
    extern "C" fn start_row(answer: &mut Answer) -> c_int {
        answer.iter_mut().for_each(|rows| rows.push(Row::new()));
        0
    }
    fn cell(answer: &mut Answer, text: &[u8]) -> c_int {
        if let Some(row) = answer.as_mut().ok().and_then(|rows| rows.last_mut()) {
            row.push(String::from_utf8_lossy(text).into_owned());
        }
        0
    }
    extern "C" fn null(answer: &mut Answer) -> c_int {
        cell(answer, b"")
    }
    unsafe extern "C" fn string(answer: &mut Answer, start: *const u8, length: usize) -> c_int {
        // SAFETY: the server passes a cell's text with its length.
        cell(answer, unsafe { bytes_at(start, length) })
    }
    unsafe extern "C" fn error(answer: &mut Answer, number: u32, message: *const c_char) {
        // SAFETY: the server's messages end with a zero.
        *answer = Err(SqlError { number, message: unsafe { string_at(message) } });
    }
    ResultCallbacks {
        metadata: [ignore; 3],
        start_row,
        end_row: ignore,
        abort_row: ignore,
        capabilities: ignore,
        null,
        typed_values: [ignore; 7],
        string,
        ok: ignore,
        error,
        shutdown: ignore,
        connection_alive: alive,
    }
};
