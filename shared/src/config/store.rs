//! The configurations that the server holds: those set by `configure`, which outlive runs, and its own file.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::Config;
use crate::guard::on_big_stack;
use crate::journal::{Databases, JournalError, Store, StoreLock};

const FILE: &str = "configurations.json";

/// What that file holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ConfigStore {
    configured: Vec<(Databases, String)>,
    /// The server's file as it last was valid. That stays in force while the file is bad.
    last_good_file: String,
}

/// One configuration, and where it came from.
#[derive(Debug)]
pub struct InForce {
    /// None for the server's file, or the defaults.
    pub databases: Option<Databases>,
    pub source: String,
    pub config: Config,
}

/// Every configuration, as one read sees them.
#[derive(Debug)]
pub struct Configs {
    /// The most specific first. The last applies to every database.
    pub all: Vec<Rc<InForce>>,
    /// Why they may not be what the user meant.
    pub problem: Option<String>,
}

impl InForce {
    fn defaults() -> InForce {
        InForce { databases: None, source: "defaults".into(), config: Config::default() }
    }
}

impl Configs {
    pub fn defaults() -> Configs {
        Configs { all: vec![Rc::new(InForce::defaults())], problem: None }
    }

    pub fn of(&self, database: &str) -> &Rc<InForce> {
        let applies =
            |found: &&Rc<InForce>| found.databases.as_ref().is_none_or(|databases| databases.matches(database));
        self.all.iter().find(applies).expect("the last applies to every database")
    }
}

impl ConfigStore {
    fn read(store: &Store) -> Result<ConfigStore, JournalError> {
        let path = store.path(FILE);
        match std::fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(ConfigStore::default()),
            read => read.and_then(|json| Ok(serde_json::from_slice(&json)?)).map_err(JournalError::io(&path)),
        }
    }

    fn update(store: &Store, change: impl FnOnce(&mut ConfigStore)) -> Result<(), JournalError> {
        let lock: StoreLock = store.lock()?;
        let mut stored = ConfigStore::read(store).unwrap_or_default();
        change(&mut stored);
        store.replace(&lock, FILE, |mut file| file.write_all(&serde_json::to_vec(&stored)?))?;
        if stored == ConfigStore::default() {
            // With no file, every new connection has less to read.
            let _ = std::fs::remove_file(store.path(FILE));
        }
        // Recorders need to know of `samples` and `enforce`. If there is no journal to open, there are none.
        let _ = store.journal_under(&lock).inspect(|journal| journal.wake_recorders());
        Ok(())
    }

    /// A blank text removes it.
    pub fn configure(store: &Store, databases: Databases, text: &str) -> Result<(), JournalError> {
        ConfigStore::update(store, |stored| {
            stored.configured.retain(|(other, _)| *other != databases);
            stored.configured.extend((!text.trim().is_empty()).then(|| (databases, text.to_owned())));
        })
    }

    pub fn load(store: &Store) -> Configs {
        ConfigStore::resolve(ConfigStore::read(store), store)
    }

    fn resolve(stored: Result<ConfigStore, JournalError>, store: &Store) -> Configs {
        let (stored, mut problem) = match stored {
            Ok(stored) => (stored, None),
            Err(error) => (
                ConfigStore::default(),
                Some(format!("the configurations were lost, so call configure again: {error}")),
            ),
        };
        let mut fallback = InForce::defaults();
        if let Some(path) = store.settings().config_file {
            fallback.source = path.display().to_string();
            fallback.config = match read_server_file(&path) {
                Ok((text, config)) => {
                    if text != stored.last_good_file {
                        let _ = ConfigStore::update(store, |stored| stored.last_good_file = text);
                    }
                    config
                }
                Err(cause) => {
                    problem = Some(format!("the configuration file {} is bad: {cause}", fallback.source));
                    Config::parse(&stored.last_good_file).unwrap_or_default()
                }
            };
        }
        // Among equally specific patterns, the latest wins.
        let mut configured = stored.configured;
        configured.sort_by_key(|(databases, _)| databases.specificity());
        let parsed = configured.into_iter().rev().map(|(databases, text)| {
            let source = format!("configure({})", databases.text());
            let config = Config::parse(&text)
                .inspect_err(|error| problem = Some(format!("{source} is no longer valid: {error}")));
            InForce { databases: Some(databases), source, config: config.unwrap_or_default() }
        });
        let all = parsed.chain([fallback]).map(Rc::new).collect();
        Configs { all, problem }
    }

    /// That database's configuration, if it may ask something of a recorder. Every new connection asks, so a text
    /// that cannot is not parsed.
    pub fn for_recorder(store: &Store, database: &str) -> Option<Rc<InForce>> {
        let mentions = |text: &str| text.contains("samples") || text.contains("enforce");
        let stored = ConfigStore::read(store);
        let is_stored = stored.as_ref().is_ok_and(|stored| {
            mentions(&stored.last_good_file)
                || stored.configured.iter().any(|(databases, text)| mentions(text) && databases.matches(database))
        });
        let is_in_file =
            || store.settings().config_file.is_some_and(|path| read_text(&path).is_ok_and(|text| mentions(&text)));
        (is_stored || is_in_file()).then(|| on_big_stack(|| ConfigStore::resolve(stored, store).of(database).clone()))
    }
}

fn read_text(path: &Path) -> io::Result<String> {
    // Opening a pipe would wait for a writer.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    Config::read(File::open(path)?)
}

fn read_server_file(path: &Path) -> Result<(String, Config), String> {
    let text = read_text(path).map_err(|error| error.to_string())?;
    let config = Config::parse(&text).map_err(|error| error.to_string())?;
    Ok((text, config))
}
