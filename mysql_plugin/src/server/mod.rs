//! Safe wrappers around the server that we are loaded into. With `entry`, all of the plugin's `unsafe` is here.

mod charset;
mod layout;
mod link;
mod refusal;
mod thd;
mod version;

use std::ffi::{CStr, CString, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use query_audit_shared::engine::Server;

pub use self::charset::RawText;
pub use self::link::{Link, PluginHandle, Row, SqlError, note_own_thd};
pub use self::thd::{Account, Peer, Thd};
use crate::abi::{self, Bytes, services, symbols};

pub const PLUGIN_NAME: &CStr = c"query_audit";
/// The error number of SIGNAL, which every error of ours has.
pub const SIGNAL_EXCEPTION: u32 = 1644;

pub struct Host {
    pub server: Server,
    common: symbols::Common,
    flavour: Flavour,
    row_counts: Option<symbols::RowCounts>,
    found_rows: Option<symbols::FoundRows>,
    variables: layout::Variables,
    layout: OnceLock<layout::Layout>,
}

enum Flavour {
    MySql(MySql),
    MariaDb(MariaDb),
}

struct MySql {
    symbols: symbols::MySql,
    sessions: &'static services::Sessions,
    session_info: &'static services::SessionInfo,
    security: &'static services::SecurityContexts,
    commands: &'static services::Commands,
}

struct MariaDb {
    symbols: symbols::MariaDb,
    texts: Option<symbols::Texts>,
    client: &'static services::LocalClient,
}

// SAFETY: it holds addresses of functions, and of objects that the server never moves or frees. Those that change
// are read as atomics.
unsafe impl Sync for Host {}
// SAFETY: as above.
unsafe impl Send for Host {}

impl Host {
    /// The server, or why the plugin cannot run in it. Call it first while the plugin is being initialised.
    pub fn get() -> Result<&'static Host, &'static str> {
        static HOST: OnceLock<Result<Host, String>> = OnceLock::new();
        HOST.get_or_init(Host::find).as_ref().map_err(String::as_str)
    }

    fn find() -> Result<Host, String> {
        // SAFETY: the server fills this array with a string before it loads plugins.
        let version = unsafe { symbols::Basic::find().map(|basic| string_at(basic.version)) }.unwrap_or_default();
        let client = service(&services::sql_service);
        let server = version::supported(&version, client.is_some())?;
        let lacks = |name: &CStr| format!("this build of the server ({version}) lacks {}", name.to_string_lossy());
        let flavour = match client {
            Some(client) => {
                let (symbols, texts) = (symbols::MariaDb::find().map_err(lacks)?, symbols::Texts::find().ok());
                Flavour::MariaDb(MariaDb { symbols, texts, client })
            }
            None => Flavour::MySql(MySql::find().map_err(lacks)?),
        };
        let common = symbols::Common::find().map_err(lacks)?;
        let variables = layout::Variables::find(&common).map_err(lacks)?;
        // A debug build checks the object that a `Count` is called on.
        let row_counts = symbols::RowCounts::find().ok().filter(|_| !version.contains("debug"));
        let found_rows = symbols::FoundRows::find().ok().filter(|_| row_counts.is_some());
        Ok(Host { server, common, flavour, row_counts, found_rows, variables, layout: OnceLock::new() })
    }

    /// It is only making a new data directory.
    pub fn is_bootstrapping(&self) -> bool {
        self.common.bootstrapping.load(Relaxed) != 0
    }

    /// It has started, and is not shutting down.
    pub fn is_running(&self) -> bool {
        match &self.flavour {
            // SAFETY: it takes no argument, and any thread may ask.
            Flavour::MySql(mysql) => unsafe { (mysql.sessions.server_is_available)() != 0 },
            Flavour::MariaDb(MariaDb { symbols, .. }) => {
                symbols.started.load(Relaxed) != 0 && symbols.stopping.load(Relaxed) == 0
            }
        }
    }

    /// False from UNINSTALL PLUGIN on, though the server unloads the plugin only once its connections are done.
    pub fn has_plugin(&self) -> bool {
        // SAFETY: the name outlives the call, which takes the lock that it needs.
        unsafe { (self.common.plugin_is_ready)(&Bytes::of(PLUGIN_NAME), abi::plugin::AUDIT_PLUGIN) }
    }

    pub fn checks_privileges(&self) -> bool {
        self.common.without_grant_tables.load(Relaxed) == 0
    }

    pub fn ignores_case_of_tables(&self) -> bool {
        self.common.lower_case_table_names.load(Relaxed) != 0
    }

    pub fn data_directory(&self) -> PathBuf {
        // SAFETY: the server fills this array with a string before it loads plugins.
        OsStr::from_bytes(unsafe { CStr::from_ptr(self.common.data_directory) }.to_bytes()).into()
    }
}

impl MySql {
    fn find() -> Result<MySql, &'static CStr> {
        Ok(MySql {
            symbols: symbols::MySql::find()?,
            sessions: service(&services::srv_session_service).ok_or(c"srv_session_service")?,
            session_info: service(&services::srv_session_info_service).ok_or(c"srv_session_info_service")?,
            security: service(&services::security_context_service).ok_or(c"security_context_service")?,
            commands: service(&services::command_service).ok_or(c"command_service")?,
        })
    }
}

/// Makes the statement that this thread is running fail. On a thread with no connection it goes to the log.
pub fn raise(message: &str) {
    if let Ok(basic) = symbols::Basic::find() {
        // SAFETY: the server copies the message.
        unsafe { (basic.raise)(SIGNAL_EXCEPTION, c_message(message).as_ptr(), 0) };
    }
}

/// Cut here, because the server would cut it in the middle of a character.
fn c_message(message: &str) -> CString {
    let message = &message[..message.floor_char_boundary(abi::plugin::MESSAGE_BYTES - 1)];
    CString::new(message.replace('\0', " ")).unwrap_or_default()
}

fn service<Table>(word: &AtomicPtr<Table>) -> Option<&'static Table> {
    let table = word.load(Relaxed);
    // SAFETY: a word that no longer holds our version holds the address of a static table.
    (table.addr() != services::WANTED_VERSION).then(|| unsafe { &*table })
}

/// # Safety
/// `text` is null, or a string that ends with a zero.
pub unsafe fn string_at(text: *const c_char) -> String {
    // SAFETY: not null, and the caller vouches for the rest.
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned() }
}

/// # Safety
/// `start` is null, or points to `length` bytes that stay as they are for `'a`.
#[inline]
pub unsafe fn bytes_at<'a>(start: *const u8, length: usize) -> &'a [u8] {
    // SAFETY: not null, and the caller vouches for the rest.
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start, length) } }
}

impl Bytes {
    const NONE: Bytes = Bytes { start: std::ptr::null(), length: 0 };

    fn of(text: &CStr) -> Bytes {
        Bytes { start: text.as_ptr().cast(), length: text.count_bytes() }
    }
}

fn as_charset(object: &c_void) -> *const abi::Charset {
    std::ptr::from_ref(object).cast()
}
