//! Audits a run for one caller: the views, and `assert_clean`.

use super::{Caller, Error, ErrorKind, Service, require_administrator};
use crate::audit::{AuditError, Details, Grain, Request, Run, audit};
use crate::config::ConfigStore;
use crate::journal::{Journal, JournalError, Ref};
use crate::views::{self, Needs, Rows};
use crate::{baseline, report};

/// A view's rows.
pub struct Answer {
    pub rows: Rows,
    /// Why findings may be missing, to be sent as a warning.
    pub warning: Option<String>,
}

impl Service {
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
            let warning =
                if matches!(view.needs, Needs::Journal | Needs::TwoRuns) { incompleteness(&run) } else { None };
            Ok(Answer { rows: (view.rows)(run), warning })
        })
    }

    pub(super) fn empty_run(&mut self, caller: &Caller) -> Run {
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
    pub(super) fn audit(
        &mut self,
        run: &mut Run,
        test: Option<Ref>,
        caller: &Caller,
    ) -> Result<Result<(), JournalError>, Error> {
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

    pub(super) fn assert_clean(&mut self, caller: &Caller) -> Result<String, Error> {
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

fn incompleteness(run: &Run) -> Option<String> {
    (run.damage().map(|cause| format!("the run is incomplete: {cause}")))
        .or_else(|| Some(format!("the run before is incomplete: {}", run.previous.as_ref()?.damage()?)))
}
