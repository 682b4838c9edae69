//! What stands behind every SQL function and view, on every engine, with the rules of who may use it.

mod adapters;
mod error;
#[allow(unsafe_code)]
mod heap;
mod markers;
mod reading;

use std::rc::Rc;
use std::sync::Arc;

pub use error::{Error, ErrorKind};
pub use reading::Answer;

use crate::audit::Definitions;
use crate::baseline::{self, Baseline};
use crate::config::{Config, ConfigStore};
use crate::engine::Server;
use crate::guard::{contained, on_big_stack};
use crate::journal::{Databases, MarkerEvent, Store};
use crate::json_file::JsonFile;
use crate::names::ADMIN_ROLE;
use crate::views;

/// Longer names of tests, runs and databases are refused.
const MAX_NAME_BYTES: usize = 4096;

/// Who is asking.
pub struct Caller<'a> {
    pub server: Server,
    /// Empty for a MySQL connection that has not chosen one.
    pub database: String,
    /// Compared with the account and the role of each call's [`Context`](crate::journal::Context).
    pub account: String,
    /// An administrator of the server, or a member of `query_audit_admin`.
    pub is_administrator: bool,
    /// A member of `query_audit_reader`.
    pub is_reader: bool,
    /// Whether the caller owns the database that [`Service::database_at_stake`] names.
    pub owns_database: bool,
    /// Asked for every record, on another stack, so it must be quick and must not call into the server.
    pub cancelled: &'a dyn Fn() -> bool,
}

/// One for each connection that uses the SQL interface. Dropping it gives up the tests that it left open.
pub struct Service {
    store: Arc<Store>,
    definitions: Definitions,
    baseline: Option<Rc<baseline::Loaded>>,
    own_tests: Vec<markers::OwnTest>,
}

impl Drop for Service {
    fn drop(&mut self) {
        on_big_stack(|| self.definitions = Definitions::default());
    }
}

impl Service {
    pub fn new(store: Arc<Store>) -> Service {
        Service { store, definitions: Definitions::default(), baseline: None, own_tests: Vec::new() }
    }

    /// The one database that a call of this function would act on, if there is one.
    pub fn database_at_stake(function: &str, arguments: &[Option<String>], current: &str) -> Option<String> {
        match target(function, arguments, current) {
            Ok(Databases::Named(name)) => Some(name),
            _ => None,
        }
    }

    /// Serves one of [`views::FUNCTIONS`].
    pub fn call(&mut self, function: &str, arguments: &[Option<String>], caller: &Caller) -> Result<String, Error> {
        self.guarded(|service| service.dispatch(function, arguments, caller))
    }

    fn guarded<T>(&mut self, work: impl FnOnce(&mut Service) -> Result<T, Error>) -> Result<T, Error> {
        on_big_stack(|| {
            let result = contained(|| work(self));
            if self.definitions.trim() {
                heap::release_free_pages();
            }
            result.unwrap_or_else(|panic| {
                Err(Error::new(ErrorKind::Internal, format!("query_audit met an internal error: {panic}")))
            })
        })
    }

    fn dispatch(&mut self, function: &str, arguments: &[Option<String>], caller: &Caller) -> Result<String, Error> {
        let declared =
            views::FUNCTIONS.iter().find(|known| known.name == function && known.parameters.len() == arguments.len());
        let declared = declared
            .ok_or_else(|| Error::new(ErrorKind::BadArgument, format!("there is no such function {function:?}")))?;
        for (parameter, argument) in declared.parameters.iter().zip(arguments) {
            let fault = match argument {
                None => "NULL",
                Some(_) if ["toml", "json"].contains(parameter) => continue,
                Some(name) if name.is_empty() => "empty",
                Some(name) if name.len() > MAX_NAME_BYTES => "longer than 4096 bytes",
                Some(_) => continue,
            };
            return Err(Error::new(
                ErrorKind::BadArgument,
                format!("the {parameter} of {function} must not be {fault}"),
            ));
        }
        let last = arguments.last().and_then(Option::as_deref).unwrap_or_default();
        let owned = || {
            let databases = target(function, arguments, &caller.database)?;
            let is_owner = caller.owns_database && matches!(databases, Databases::Named(_));
            let denied = Error::new(
                ErrorKind::Denied,
                format!("permission denied to call {function} for {:?}", databases.text()),
            );
            let hint = format!("It needs the owner of that one database, an administrator, or the role {ADMIN_ROLE}.");
            if is_owner || caller.is_administrator { Ok(databases) } else { Err(denied.hint(hint)) }
        };
        match function.trim_end_matches("_in") {
            "begin_test" => self.begin_test(owned()?, None, last, caller),
            "begin_worker_test" => self.begin_test(owned()?, arguments[1].as_deref(), last, caller),
            "configure_test" => self.configure_test(&owned()?, last, caller),
            "end_test" => self.end_test(&owned()?, caller),
            "configure" => self.configure(owned()?, last, caller),
            "reset" => self.reset(owned()?),
            other => {
                require_administrator(&format!("call {}", other.replace("check_administrator", "save_run")), caller)?;
                match other {
                    "join_run" => self.join_run(last),
                    "run_report" => self.run_report(caller),
                    "assert_clean" => self.assert_clean(caller),
                    "set_baseline" => self.set_baseline(last),
                    "start_run" => Ok(self.store.start_run(last)?.run_name()?),
                    _ => Ok(caller.account.clone()),
                }
            }
        }
    }

    /// A blank text removes it.
    fn set_baseline(&self, json: &str) -> Result<String, Error> {
        let refuse = |error| Error::new(ErrorKind::BadArgument, format!("invalid baseline: {error}"));
        let parsed = (!json.trim().is_empty()).then(|| Baseline::parse(json.as_bytes())).transpose().map_err(refuse)?;
        baseline::set(&self.store, parsed.as_ref())?;
        Ok(parsed.unwrap_or_default().summary())
    }

    fn configure(&self, databases: Databases, text: &str, caller: &Caller) -> Result<String, Error> {
        let refuse = |error| Error::new(ErrorKind::BadArgument, format!("invalid configuration: {error}"));
        if Config::parse(text).map_err(refuse)?.samples > 0 {
            require_administrator("set samples", caller)?;
        }
        let name = databases.text().to_owned();
        ConfigStore::configure(&self.store, databases, text)?;
        Ok(name)
    }

    fn reset(&self, databases: Databases) -> Result<String, Error> {
        let (lock, name) = (self.store.lock()?, databases.text().to_owned());
        let journal = self.store.journal_under(&lock)?;
        let open = journal.open_tests()?.into_iter().map(|(test, _)| test).collect();
        let full = || {
            Error::new(ErrorKind::BadState, "the journal is full")
                .hint("SELECT query_audit.start_run('name') starts a new one.")
        };
        journal.append_marker(&lock, MarkerEvent::Reset(databases), open).ok_or_else(full)?;
        Ok(name)
    }
}

fn target(function: &str, arguments: &[Option<String>], current: &str) -> Result<Databases, Error> {
    match arguments {
        [Some(pattern), ..] if function.ends_with("_in") => Ok(Databases::parse(pattern)),
        _ if current.is_empty() => Err(Error::new(ErrorKind::BadState, "no database is selected")
            .hint(format!("Choose one, or call {function}_in."))),
        _ => Ok(Databases::Named(current.to_owned())),
    }
}

fn require_administrator(action: &str, caller: &Caller) -> Result<(), Error> {
    let denied = Error::new(ErrorKind::Denied, format!("permission denied to {action}"));
    if caller.is_administrator {
        Ok(())
    } else {
        Err(denied.hint(format!("It needs an administrator, or the role {ADMIN_ROLE}.")))
    }
}
