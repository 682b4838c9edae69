//! All that lives from loading the plugin to unloading it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use query_audit_shared::journal::{Loss, ServerSettings, Store};

use crate::catalog::Catalog;
use crate::connections::Connections;
use crate::server::{Account, Host, PluginHandle, Thd};
use crate::worker::Worker;

/// MariaDB lists every folder of the data directory itself as a database.
const JOURNAL_FOLDER: &str = "mysql/#query_audit";

pub struct Settings {
    pub enabled: &'static AtomicBool,
    pub config_file: String,
    pub journal_megabytes: u64,
    pub account: String,
}

pub struct Plugin {
    pub host: &'static Host,
    pub store: Arc<Store>,
    pub catalog: Arc<Catalog>,
    pub connections: Connections,
    pub worker: Worker,
    enabled: &'static AtomicBool,
    is_set_up: AtomicBool,
}

/// What the handling of one event has to work with.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub plugin: &'a Plugin,
    pub thd: Thd<'a>,
}

impl Plugin {
    pub fn start(host: &'static Host, handle: PluginHandle, settings: Settings) -> Result<Plugin, String> {
        let (user, account_host) = settings
            .account
            .rsplit_once('@')
            .ok_or_else(|| format!("query_audit_account is {:?}, but must be like root@localhost", settings.account))?;
        let account = Account { user: user.to_owned(), host: account_host.to_owned() };
        let folder = host.data_directory();
        let config_file = (!settings.config_file.is_empty()).then(|| folder.join(settings.config_file));
        let for_store = move || ServerSettings {
            enabled: settings.enabled.load(Relaxed),
            journal_bytes: settings.journal_megabytes << 20,
            config_file: config_file.clone(),
        };
        Ok(Plugin {
            host,
            store: Arc::new(Store::new(folder.join(JOURNAL_FOLDER), for_store)),
            catalog: Arc::default(),
            connections: Connections::default(),
            worker: Worker::start(host, handle, account).map_err(|error| format!("cannot start a thread: {error}"))?,
            enabled: settings.enabled,
            is_set_up: AtomicBool::new(false),
        })
    }

    pub fn stop(&self) {
        self.worker.stop();
        self.connections.disconnect_all();
    }

    #[inline]
    pub fn is_enabled(&self) -> bool {
        self.enabled.load(Relaxed)
    }

    #[inline]
    pub fn is_set_up(&self) -> bool {
        self.is_set_up.load(Acquire)
    }

    /// Holds a client back until the schema exists. What the server runs as it starts, such as `init_file`, goes by.
    pub fn wait_for_set_up(&self) {
        if self.host.is_running() {
            self.worker.wait_for_set_up();
            self.is_set_up.store(true, Release);
        }
    }

    /// After UNINSTALL PLUGIN the run lacks calls, even if the plugin comes back.
    pub fn check_installed(&self) {
        if !self.host.has_plugin() {
            self.store.lose(Loss::SwitchedOff);
        }
    }
}
