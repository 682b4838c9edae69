//! The `query_audit.*` settings, and the store that they configure.

use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use pgrx::{GucContext, GucFlags, GucRegistry, GucSetting};
use query_audit_shared::journal::{ServerSettings, Store};

use crate::server;

static JOURNAL_MEGABYTES: GucSetting<i32> = GucSetting::<i32>::new(ServerSettings::DEFAULT_JOURNAL_MEGABYTES as i32);
static CONFIG_FILE: GucSetting<Option<CString>> = GucSetting::<Option<CString>>::new(None);

/// Under the data directory. `pg_stat_tmp` survives crash recovery, and base backups leave it out.
pub static STORE: LazyLock<Arc<Store>> =
    LazyLock::new(|| Arc::new(Store::new("pg_stat_tmp/query_audit".into(), current)));

fn current() -> ServerSettings {
    let config_file = CONFIG_FILE.get().filter(|path| !path.is_empty());
    ServerSettings {
        enabled: server::enabled(),
        journal_bytes: u64::from(JOURNAL_MEGABYTES.get().unsigned_abs()) << 20,
        config_file: config_file.map(|path| PathBuf::from(OsStr::from_bytes(path.to_bytes()))),
    }
}

pub fn define() {
    server::define_enabled(c"query_audit.enabled", c"Records statements. A run that misses one is incomplete.");
    GucRegistry::define_int_guc(
        c"query_audit.journal_size",
        c"Limits the size of the journal.",
        c"It takes effect when a run starts.",
        &JOURNAL_MEGABYTES,
        1,
        ServerSettings::MAX_JOURNAL_MEGABYTES as i32,
        GucContext::Suset,
        GucFlags::UNIT_MB,
    );
    GucRegistry::define_string_guc(
        c"query_audit.config_file",
        c"Names the query_audit.toml for databases that configure() has not covered.",
        c"A relative path starts at the data directory.",
        &CONFIG_FILE,
        GucContext::Suset,
        GucFlags::default(),
    );
}
