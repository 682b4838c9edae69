//! A database in which a statement can be run both ways: as it is, and with a candidate.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::scratch::Scratch;
use super::{Failure, Run, Session, Settings, Watch};
use crate::address::Address;
use crate::advise::candidates::{Candidate, Ddl};
use crate::advise::plan::{self, Plan};

/// Building an index may take this long even under a shorter `--timeout`, which is meant for statements.
const LEAST_BUILD_LIMIT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
pub enum Side<'a> {
    Default,
    /// With its settings and hints, and with whatever has been built.
    With(&'a Candidate),
}

enum Builder {
    /// PostgreSQL's: a second connection, which alone sees what its open transaction made.
    Transaction(Session),
    Scratch(Scratch),
}

pub struct Site {
    pub session: Session,
    builder: Option<Builder>,
    is_built: bool,
    timeout: Duration,
}

impl Site {
    pub fn open(address: &Address, may_build: bool, timeout: Duration, watch: &Arc<Watch>) -> Result<Site> {
        let builder = may_build.then(|| match address.is_postgres {
            true => Session::open(address, watch).map(Builder::Transaction),
            false => Scratch::open(address, watch).map(Builder::Scratch),
        });
        Ok(Site { builder: builder.transpose()?, session: Session::open(address, watch)?, is_built: false, timeout })
    }

    pub fn may_build(&self) -> bool {
        self.builder.is_some()
    }

    /// [`Site::undo`] must follow, also if this fails.
    pub fn build(&mut self, ddl: &[Ddl]) -> Result<()> {
        let (engine, limit) = (self.session.engine(), self.timeout.max(LEAST_BUILD_LIMIT));
        self.is_built = !ddl.is_empty();
        match &mut self.builder {
            _ if ddl.is_empty() => Ok(()),
            None => Err(Failure::Refused("DDL is not allowed".into()).into()),
            Some(Builder::Transaction(session)) => session.hold_ddl(&Ddl::script(ddl, engine), limit),
            Some(Builder::Scratch(scratch)) => scratch.build(ddl, limit),
        }
    }

    pub fn undo(&mut self) -> Result<()> {
        match self.builder.as_mut().filter(|_| std::mem::take(&mut self.is_built)) {
            None => Ok(()),
            Some(Builder::Transaction(session)) => session.drop_ddl(),
            Some(Builder::Scratch(scratch)) => scratch.undo(),
        }
    }

    pub fn run(&mut self, side: Side, text: &str, limit: Duration) -> Result<Run> {
        let (session, sql, settings) = self.prepare(side, "", text)?;
        session.run(&sql, &settings, limit)
    }

    pub fn plan(&mut self, side: Side, text: &str) -> Result<Plan> {
        self.explain(side, text, false, self.timeout)
    }

    /// The default plan, with the rows that each step really gave. This runs the statement.
    pub fn profile(&mut self, text: &str, limit: Duration) -> Result<Plan> {
        let (estimated, engine) = (self.plan(Side::Default, text)?, self.session.engine());
        Ok(plan::with_actual_rows(estimated, self.explain(Side::Default, text, true, limit)?, engine))
    }

    fn explain(&mut self, side: Side, text: &str, runs: bool, limit: Duration) -> Result<Plan> {
        let engine = self.session.engine();
        let (session, sql, settings) = self.prepare(side, plan::explain(engine, runs), text)?;
        plan::read(&session.explain(&sql, &settings, limit)?, engine, runs)
    }

    /// The connection that sees this side, and what to send on it.
    fn prepare(&mut self, side: Side, verb: &str, text: &str) -> Result<(&mut Session, String, Settings)> {
        let (sql, settings) = match side {
            Side::Default => (format!("{verb}{text}"), Settings::new()),
            Side::With(candidate) => {
                let sql = candidate.apply(verb, text, &self.session.syntax);
                let sql = sql.ok_or(Failure::Refused("the hint has no place in this text".into()))?;
                (sql, candidate.settings.clone())
            }
        };
        let sees_ddl = matches!(side, Side::With(_));
        match self.builder.as_mut().filter(|_| self.is_built) {
            Some(Builder::Transaction(session)) if sees_ddl => return Ok((session, sql, settings)),
            Some(Builder::Scratch(scratch)) => scratch.show(sees_ddl, self.timeout.max(LEAST_BUILD_LIMIT))?,
            _ => {}
        }
        Ok((&mut self.session, sql, settings))
    }

    pub fn check_nothing_is_left(&mut self) -> Result<()> {
        if let Some(Builder::Transaction(session)) = &mut self.builder {
            session.check_nothing_is_left()?;
        }
        self.session.check_nothing_is_left()
    }
}
