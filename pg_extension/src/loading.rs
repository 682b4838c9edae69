//! Where the library records. Preloaded by the server, it records every database. Otherwise `CREATE EXTENSION` adds
//! it to that database's `session_preload_libraries`, and `DROP EXTENSION` takes it out again.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use pgrx::pg_sys::panic::ErrorReport;
use pgrx::pg_sys::{self, Oid};
use pgrx::spi::{quote_identifier, quote_literal};
use pgrx::{PgLogLevel, PgSqlErrorCode, Spi, pg_guard};
use query_audit_shared::journal::Loss;
use query_audit_shared::service::{Error, ErrorKind};

use crate::server::{self, global};
use crate::settings::STORE;
use crate::tables;

const LIBRARY: &str = "query_audit";

static PRELOADED: AtomicBool = AtomicBool::new(false);
/// This database's new connections load the library, so recording this one gives no false sense of safety.
static ARMED: AtomicBool = AtomicBool::new(false);

pub fn note_how_loaded() {
    PRELOADED.store(global!(process_shared_preload_libraries_in_progress), Relaxed);
    ARMED.store(global!(debug_query_string).is_null(), Relaxed);
}

/// Whether this connection records.
#[derive(Default)]
pub struct Switch {
    /// Whether the extension existed at this epoch. Its views come and go with it, which changes the epoch.
    checked: Option<(u64, bool)>,
}

impl Switch {
    #[inline(always)]
    pub fn is_on(&mut self, may_read_catalog: bool) -> bool {
        PRELOADED.load(Relaxed) || self.is_on_in_database(may_read_catalog)
    }

    fn is_on_in_database(&mut self, may_read_catalog: bool) -> bool {
        if self.checked.is_none_or(|(epoch, _)| epoch != tables::epoch())
            && may_read_catalog
            && server::IsTransactionState()
        {
            self.checked = Some((tables::epoch(), extension_exists()));
        }
        ARMED.load(Relaxed) && self.checked.is_none_or(|(_, exists)| exists)
    }
}

fn extension_exists() -> bool {
    // SAFETY: inside a transaction, with a static string.
    unsafe { pg_sys::get_extension_oid(c"query_audit".as_ptr(), true) != Oid::INVALID }
}

/// For the utility hook, which has no guard of its own.
#[pg_guard]
pub extern "C-unwind" fn is_on_by_extension() -> bool {
    !PRELOADED.load(Relaxed) && extension_exists()
}

/// The database's own `session_preload_libraries`.
fn database_setting() -> Option<String> {
    const QUERY: &str = "SELECT pg_catalog.textsend(pg_catalog.unnest(s.setconfig)) FROM pg_catalog.pg_db_role_setting s \
        WHERE s.setdatabase OPERATOR(pg_catalog.=) $1 AND s.setrole OPERATOR(pg_catalog.=) 0::pg_catalog.oid";
    Spi::connect(|client| {
        let rows = client.select(QUERY, None, &[global!(MyDatabaseId).into()]).ok()?;
        let mut settings = rows.filter_map(|row| row.get::<&[u8]>(1).ok().flatten().map(server::decode));
        settings.find_map(|setting| setting.strip_prefix("session_preload_libraries=").map(str::to_owned))
    })
}

fn libraries(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(|name| name.trim().trim_matches('"')).filter(|name| !name.is_empty())
}

fn set_database_setting(names: Vec<&str>) {
    let database = quote_identifier(server::database_name());
    let list = if names.is_empty() {
        "DEFAULT".to_owned()
    } else {
        names.into_iter().map(quote_literal).collect::<Vec<_>>().join(", ")
    };
    let sql = format!("ALTER DATABASE {database} SET session_preload_libraries = {list}");
    let sql = server::c_string(&sql);
    // SAFETY: inside the connection that `connect_mut` opened, with a C string.
    Spi::connect_mut(|_| unsafe { pg_sys::SPI_execute(sql.as_ptr(), false, 0) });
}

/// What `CREATE EXTENSION` does.
pub fn switch_on() {
    if PRELOADED.load(Relaxed) {
        return;
    }
    // The database's list replaces the server's, so it must start as a copy of that.
    // SAFETY: the server's own setting, a C string.
    let current =
        database_setting().unwrap_or_else(|| unsafe { server::string(global!(session_preload_libraries_string)) });
    set_database_setting(libraries(&current).filter(|&name| name != LIBRARY).chain([LIBRARY]).collect());
    ARMED.store(true, Relaxed);

    // SAFETY: it takes no pointer.
    let others = unsafe { pg_sys::CountDBConnections(global!(MyDatabaseId)) } - 1;
    if others > 0 {
        let message = format!(
            "query_audit cannot see {others} other open connection{} to this database",
            if others == 1 { "" } else { "s" }
        );
        let hint = "Reconnect them, or add query_audit to shared_preload_libraries and restart the server.";
        ErrorReport::new(PgSqlErrorCode::ERRCODE_WARNING, message, "switch_on")
            .set_hint(hint)
            .report(PgLogLevel::WARNING);
    }
}

/// For the utility hook, after a statement that may have dropped the extension.
#[pg_guard]
pub extern "C-unwind" fn switch_off_if_dropped() {
    // SAFETY: it takes no pointer. It makes the statement's own changes visible.
    unsafe { pg_sys::CommandCounterIncrement() };
    if extension_exists() {
        return;
    }
    STORE.lose(Loss::SwitchedOff);
    // SAFETY: it takes no pointer.
    if let Some(current) = database_setting().filter(|_| unsafe { pg_sys::superuser() }) {
        set_database_setting(libraries(&current).filter(|&name| name != LIBRARY).collect());
    }
}

/// An empty view must never stand for a database that is not recorded.
pub fn require_recording() -> Result<(), Error> {
    if PRELOADED.load(Relaxed) || ARMED.load(Relaxed) {
        return Ok(());
    }
    if !database_setting().is_some_and(|list| libraries(&list).any(|name| name == LIBRARY)) {
        let hint = "A copy of a database has the extension but not its setting. Run DROP EXTENSION query_audit and CREATE \
            EXTENSION query_audit here, or add query_audit to shared_preload_libraries and restart the server.";
        return Err(Error::new(ErrorKind::BadState, "query_audit is not recording in this database").hint(hint));
    }
    ARMED.store(true, Relaxed);
    Ok(())
}
