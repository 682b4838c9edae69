//! What stands behind every SQL function and view, on every engine, with the rules of who may use it.

mod adapters;
mod markers;

use std::rc::Rc;
use std::sync::Arc;

use crate::audit::{AuditError, Definitions, Details, Grain, Request, Run, audit};
use crate::baseline::{self, Baseline};
use crate::config::{Config, ConfigStore};
use crate::engine::Server;
use crate::guard::{contained, on_big_stack};
use crate::journal::{Databases, Journal, JournalError, MarkerEvent, Ref, Store};
use crate::report::{self, JsonFile};
use crate::views::{self, ADMIN_ROLE, Needs, Rows};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Denied,
    BadArgument,
    /// No test is open, or the journal cannot be used.
    BadState,
    /// From `assert_clean`.
    NotClean,
    Cancelled,
    Internal,
}

/// The message is one line in lower case. The detail and the hint are whole sentences.
#[derive(Debug)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub detail: Option<String>,
    pub hint: Option<String>,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        Error { kind, message: message.into(), detail: None, hint: None }
    }

    pub fn hint(self, hint: impl Into<String>) -> Error {
        Error { hint: Some(hint.into()), ..self }
    }
}

impl From<JournalError> for Error {
    fn from(error: JournalError) -> Error {
        Error::new(ErrorKind::BadState, error.to_string())
            .hint("SELECT query_audit.start_run('name') starts a new journal.")
    }
}

/// A view's rows.
pub struct Answer {
    pub rows: Rows,
    /// Why findings may be missing, to be sent as a warning.
    pub warning: Option<String>,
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

    /// Serves one of [`views::VIEWS`].
    pub fn rows(&mut self, view: &str, caller: &Caller) -> Result<Answer, Error> {
        let view = views::find(view)
            .ok_or_else(|| Error::new(ErrorKind::BadArgument, format!("there is no view {view:?}")))?;
        if view.needs == Needs::Administrator {
            require_administrator(&format!("read {}", view.name), caller)?;
        }
        self.guarded(|service| {
            let mut run = service.empty_run(caller);
            run.grain = view.grain;
            let tells_problem = matches!(view.needs, Needs::JournalOrProblem | Needs::DetailsOrProblem);
            run.details = (view.needs == Needs::DetailsOrProblem).then(Details::default);
            if view.needs != Needs::Configuration {
                match service.audit(&mut run, None, caller)? {
                    Err(error) if tells_problem => run.problem = Some(error.to_string()),
                    audited => audited?,
                }
            }
            if view.needs == Needs::TwoRuns {
                run.previous = Some(Box::new(service.previous_run(view.grain, caller)?));
            }
            let warning = (run.damage().map(|cause| format!("the run is incomplete: {cause}")))
                .or_else(|| Some(format!("the run before is incomplete: {}", run.previous.as_ref()?.damage()?)))
                .filter(|_| matches!(view.needs, Needs::Journal | Needs::TwoRuns));
            Ok(Answer { rows: (view.rows)(run), warning })
        })
    }

    fn guarded<T>(&mut self, work: impl FnOnce(&mut Service) -> Result<T, Error>) -> Result<T, Error> {
        on_big_stack(|| {
            let result = contained(|| work(self));
            self.definitions.trim();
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

    fn empty_run(&mut self, caller: &Caller) -> Run {
        let mut run = Run::empty(caller.server, ConfigStore::load(&self.store), &caller.database);
        (run.is_enabled, run.is_whole) = (self.store.settings().enabled, caller.is_administrator || caller.is_reader);
        match baseline::load(&self.store, self.baseline.take()) {
            Ok(loaded) => (run.baseline, self.baseline) = (loaded.clone(), loaded),
            Err(error) => {
                run.configs.problem = Some(format!("the baseline was lost, so call set_baseline again: {error}"))
            }
        }
        run
    }

    /// The inner error is the journal's, which some callers report as a verdict.
    fn audit(&mut self, run: &mut Run, test: Option<Ref>, caller: &Caller) -> Result<Result<(), JournalError>, Error> {
        match self.store.journal() {
            Ok(journal) => self.audit_journal(&journal, run, test, caller),
            Err(error) => Ok(Err(error)),
        }
    }

    fn audit_journal(
        &mut self,
        journal: &Journal,
        run: &mut Run,
        test: Option<Ref>,
        caller: &Caller,
    ) -> Result<Result<(), JournalError>, Error> {
        let account = (!run.is_whole).then_some(caller.account.as_str());
        let request = Request { account, sees_samples: caller.is_administrator, test, cancelled: caller.cancelled };
        match audit(journal, &request, &mut self.definitions, run) {
            Ok(()) => Ok(Ok(())),
            Err(AuditError::Journal(error)) => Ok(Err(error)),
            Err(cancelled @ AuditError::Cancelled) => Err(Error::new(ErrorKind::Cancelled, cancelled.to_string())),
        }
    }

    /// Empty before the server's first run.
    fn previous_run(&mut self, grain: Grain, caller: &Caller) -> Result<Run, Error> {
        let unusable = |error| {
            Error::new(ErrorKind::BadState, format!("the run before this one cannot be read: {error}"))
                .hint("It is deleted when the current run needs its space. Run files can be compared at any size.")
        };
        let mut run = self.empty_run(caller);
        run.grain = grain;
        if let Some(journal) = self.store.previous_journal().map_err(unusable)? {
            self.audit_journal(&journal, &mut run, None, caller)?.map_err(unusable)?;
        }
        Ok(run)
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

    fn assert_clean(&mut self, caller: &Caller) -> Result<String, Error> {
        let mut run = self.empty_run(caller);
        if let Err(error) = self.audit(&mut run, None, caller)? {
            run.problem = Some(error.to_string());
        }
        if let Some(problem) = run.run_problem() {
            return Err(Error::new(ErrorKind::NotClean, format!("the run is incomplete: {problem}")));
        }
        match report::failure(&run.failures()) {
            None => Ok("clean".to_owned()),
            Some((message, detail)) => {
                let error = Error { detail: Some(detail), ..Error::new(ErrorKind::NotClean, message) };
                Err(error.hint("SELECT * FROM query_audit.findings lists them all."))
            }
        }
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
