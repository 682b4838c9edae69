//! Where the library records. Preloaded by the server, it records every database. Otherwise `CREATE EXTENSION` adds
//! it to that database's `session_preload_libraries`, and `DROP EXTENSION` takes it out again.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use pgrx::pg_sys::panic::ErrorReport;
use pgrx::pg_sys::{self, Oid};
use pgrx::spi::{quote_identifier, quote_literal};
use pgrx::{PgLogLevel, PgSqlErrorCode, Spi, pg_guard};
use query_audit_shared::introspect::postgres::{LIBRARY, is_ours, libraries, loads_ours};
use query_audit_shared::journal::Loss;
use query_audit_shared::service::{Error, ErrorKind};

use crate::server::{self, global};
use crate::settings::STORE;
use crate::tables;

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

/// The `session_preload_libraries` that a setting gives this database's connections.
struct Preloads {
    /// Empty for all roles.
    role: String,
    list: String,
}

/// The database's own, and each role's that can connect to it. Of a role's two, the one for this database is first.
fn preloads() -> Vec<Preloads> {
    const QUERY: &str = "SELECT s.setrole, pg_catalog.textsend(pg_catalog.unnest(s.setconfig)) \
        FROM pg_catalog.pg_db_role_setting s LEFT JOIN pg_catalog.pg_roles r ON r.oid OPERATOR(pg_catalog.=) s.setrole \
        WHERE (s.setdatabase OPERATOR(pg_catalog.=) $1 OR (s.setdatabase OPERATOR(pg_catalog.=) 0::pg_catalog.oid AND r.rolcanlogin)) \
        AND (r.rolcanlogin AND pg_catalog.has_database_privilege(r.oid, $1, 'CONNECT')) IS NOT FALSE \
        ORDER BY s.setdatabase DESC";
    Spi::connect(|client| {
        let rows = client.select(QUERY, None, &[global!(MyDatabaseId).into()]);
        let found = rows.into_iter().flatten().filter_map(|row| {
            let (role, setting) = (row.get::<Oid>(1).ok()?, server::decode(row.get::<&[u8]>(2).ok()??));
            let list = setting.strip_prefix("session_preload_libraries=")?.to_owned();
            Some(Preloads { role: role.map(server::role_name).unwrap_or_default(), list })
        });
        found.collect()
    })
}

fn database_setting(settings: &[Preloads]) -> Option<String> {
    settings.iter().find(|setting| setting.role.is_empty()).map(|setting| setting.list.clone())
}

/// A role's list replaces the database's.
fn unrecorded_role(mut settings: Vec<Preloads>) -> Option<String> {
    settings.sort_by(|one, other| one.role.cmp(&other.role));
    settings.dedup_by(|later, first| later.role == first.role);
    settings
        .into_iter()
        .find(|setting| !setting.role.is_empty() && !loads_ours(&setting.list))
        .map(|setting| setting.role)
}

/// Sets it to the libraries of `list`, with or without ours.
fn set_database_setting(list: &str, with_ours: bool) {
    let mut names = libraries(list);
    names.retain(|name| !is_ours(name));
    names.extend(with_ours.then(|| LIBRARY.to_owned()));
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
    let current = database_setting(&preloads())
        .unwrap_or_else(|| unsafe { server::string(global!(session_preload_libraries_string)) });
    set_database_setting(&current, true);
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
    if let Some(current) = database_setting(&preloads()).filter(|_| unsafe { pg_sys::superuser() }) {
        set_database_setting(&current, false);
    }
}

/// An empty view must never stand for a database, or a role in it, that is not recorded.
pub fn require_recording() -> Result<(), Error> {
    if PRELOADED.load(Relaxed) {
        return Ok(());
    }
    let settings = preloads();
    if !ARMED.load(Relaxed) && !database_setting(&settings).is_some_and(|list| loads_ours(&list)) {
        let hint = "A copy of a database has the extension but not its setting. Run DROP EXTENSION query_audit and CREATE \
            EXTENSION query_audit here, or add query_audit to shared_preload_libraries and restart the server.";
        return Err(Error::new(ErrorKind::BadState, "query_audit is not recording in this database").hint(hint));
    }
    ARMED.store(true, Relaxed);
    let Some(role) = unrecorded_role(settings) else { return Ok(()) };
    let hint = "The role has a session_preload_libraries of its own. Add query_audit to that, or add it to \
        shared_preload_libraries and restart the server.";
    Err(Error::new(ErrorKind::BadState, format!("query_audit is not recording the role \"{role}\"")).hint(hint))
}
