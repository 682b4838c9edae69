//! A run as one reader sees it, and whether it can be trusted.

use std::rc::Rc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::RunStatement;
use super::details::Details;
use super::roster::Test;
use super::scope::{Place, Scope};
use super::statistics::Statistics;
use super::test_counts::judge_counts;
use super::{milliseconds, timestamp};
use crate::baseline::Loaded;
use crate::capture::Operation;
use crate::config::{self, Configs, InForce};
use crate::engine::Server;
use crate::journal::{Journal, JournalError, Loss, Losses};
use crate::names::READER_ROLE;
use crate::rows::{
    Counts, RuleRow, SampleRow, SchemaChangeRow, StatementRow, StatusRow, TestRow, TestStatementRow, Verdict,
};
use crate::rules::{self, Severity};

const NO_VALUES: &str = "MariaDB did not pass the values of a prepared statement, which it does only while a log is on: \
    run SET GLOBAL log_output = 'NONE', slow_query_log = ON, and connect again";
const AMBIGUOUS: &str = "two connections kept tests open on one database at once, so their calls cannot be told apart: \
    give each worker a database of its own, or add the `test` tag to each statement, as in /*test='name'*/";

/// How much of a run its reader needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grain {
    /// Its findings and totals.
    Findings,
    /// Also each statement's counts and times.
    Statements,
    /// Also each test.
    Tests,
}

pub struct Run {
    /// Set it before the audit.
    pub(crate) grain: Grain,
    pub server: Server,
    pub(crate) configs: Configs,
    /// The configuration of the reader's database.
    pub(crate) own: Rc<InForce>,
    /// The setting `enabled`, as the reader has it.
    pub(crate) is_enabled: bool,
    pub(crate) baseline: Option<Rc<Loaded>>,
    /// The reader sees every account's calls.
    pub(crate) is_whole: bool,
    /// Gathered only if this is set before the audit.
    pub(crate) details: Option<Details>,
    /// The run before, for a view that compares the two.
    pub(crate) previous: Option<Box<Run>>,
    name: String,
    started_at: Option<i64>,
    journal_bytes: u64,
    losses: Losses,
    /// Why the journal could not be read or judged whole.
    pub(crate) problem: Option<String>,
    /// None for a test that this reader does not see.
    tests: Vec<Option<Test>>,
    pub(super) scopes: Vec<Scope>,
    pub(super) unjudged_calls: u64,
    pub(crate) schema_changes: Vec<SchemaChangeRow>,
    pub(crate) samples: Vec<SampleRow>,
}

impl Run {
    pub fn empty(server: Server, configs: Configs, database: &str) -> Run {
        Run {
            grain: Grain::Tests,
            server,
            own: configs.of(database).clone(),
            configs,
            is_enabled: true,
            baseline: None,
            is_whole: true,
            details: None,
            previous: None,
            name: String::new(),
            started_at: None,
            journal_bytes: 0,
            losses: Losses::default(),
            problem: None,
            tests: Vec::new(),
            scopes: Vec::new(),
            unjudged_calls: 0,
            schema_changes: Vec::new(),
            samples: Vec::new(),
        }
    }

    pub(super) fn describe(&mut self, journal: &Journal) -> Result<(), JournalError> {
        (self.started_at, self.journal_bytes, self.losses) =
            (Some(journal.started_at()), journal.bytes_used(), journal.losses());
        self.name = journal.run_name()?;
        Ok(())
    }

    /// Takes the closed scopes, and applies what needs all of them: `scope`, and the rules about a test's counts.
    pub(super) fn settle(&mut self, tests: Vec<Option<Test>>, mut scopes: Vec<Scope>, has_marked_test: bool) {
        for scope in scopes.iter_mut().filter(|scope| scope.place == Place::Outside) {
            let setting = scope.in_force.config.scope;
            if setting == config::Scope::Tests || (setting == config::Scope::Auto && has_marked_test) {
                scope.occurrences.0.retain(|_, occurrence| occurrence.fault.is_about_ddl);
                self.unjudged_calls += std::mem::take(&mut scope.judged_calls);
                (scope.lacks_values, scope.has_nested_calls) = (false, false);
            }
        }
        tests.iter().flatten().for_each(|test| judge_counts(test, &mut scopes, self.baseline.as_deref()));
        (self.tests, self.scopes) = (tests, scopes);
    }

    pub(super) fn test_of(&self, scope: &Scope) -> Option<&Test> {
        self.tests[scope.test()?].as_ref()
    }

    /// The scopes that are part of a test, each with it.
    pub(super) fn test_scopes(&self) -> impl Iterator<Item = (&Test, &Scope)> {
        self.scopes.iter().filter_map(|scope| Some((self.test_of(scope)?, scope)))
    }

    fn scopes_of<'a>(&'a self, test: &'a Test) -> impl Iterator<Item = &'a Scope> + Clone {
        test.scopes.iter().map(|&scope| &self.scopes[scope])
    }

    /// Those that have a row in `tests`, each with its number.
    pub(super) fn shown_tests(&self) -> impl Iterator<Item = (usize, &Test)> {
        self.tests.iter().enumerate().filter_map(|(number, test)| Some((number, test.as_ref()?)))
    }

    pub(super) fn counts(&self, test: &Test) -> Counts {
        self.scopes_of(test).map(|scope| scope.calls_on_tables).sum()
    }

    fn loss(&self) -> Option<String> {
        let causes: Vec<_> = self.losses.causes.iter().map(|cause| cause.explanation()).collect();
        let dropped = match self.losses.dropped {
            0 => String::new(),
            1 => "1 record was dropped: ".to_owned(),
            dropped => format!("{dropped} records were dropped: "),
        };
        (!causes.is_empty()).then(|| format!("{dropped}{}", causes.join("; ")))
    }

    /// Why findings may be missing from what was recorded.
    pub fn damage(&self) -> Option<String> {
        let lacks_values = || self.scopes.iter().any(|scope| scope.lacks_values).then(|| NO_VALUES.to_owned());
        let switched_off = || (!self.is_enabled).then(|| "recording is switched off".to_owned());
        self.problem
            .clone()
            .or_else(|| self.loss())
            .or_else(switched_off)
            .or_else(|| self.configs.problem.clone())
            .or_else(lacks_values)
    }

    fn test_problem(&self, test: &Test) -> Option<String> {
        let met_loss = test.begin < self.losses.last && test.end.is_none_or(|end| self.losses.first <= end);
        let hidden = || {
            let calls = test.hidden_calls;
            (calls > 0).then(|| {
                format!("{calls} of its calls are another account's: grant {READER_ROLE} to the one that reads")
            })
        };
        (self.problem.clone())
            .or_else(|| self.loss().filter(|_| met_loss))
            .or_else(|| self.configs.problem.clone())
            .or_else(|| test.is_ambiguous().then(|| AMBIGUOUS.to_owned()))
            .or_else(|| self.scopes_of(test).any(|scope| scope.lacks_values).then(|| NO_VALUES.to_owned()))
            .or_else(hidden)
    }

    /// Why the run is incomplete.
    pub fn run_problem(&self) -> Option<String> {
        let ambiguous = self.tests.iter().flatten().find(|test| test.is_ambiguous());
        let nothing_judged = || match (self.calls(), self.unjudged_calls) {
            _ if self.scopes.iter().any(|scope| scope.judged_calls > 0 || scope.has_nested_calls) => None,
            (0, _) => Some("no call was recorded: did the tests connect to this server?".to_owned()),
            (_, 0) => Some("no call used a table of the application: did the tests connect to this server?".to_owned()),
            _ => Some("no call on a table of the application was inside a test: see `scope`".to_owned()),
        };
        self.damage()
            .or_else(|| ambiguous.map(|test| format!("in the test {:?}, {AMBIGUOUS}", test.name)))
            .or_else(nothing_judged)
    }

    fn calls(&self) -> u64 {
        self.scopes.iter().map(|scope| scope.calls.calls).sum()
    }

    pub fn verdict(&self) -> Verdict {
        Verdict::of(self.run_problem().is_some(), self.failing().next().is_some())
    }

    pub fn status(&self) -> StatusRow {
        let problem = self.run_problem();
        let is_stopped = self.losses.causes.iter().any(|cause| matches!(cause, Loss::Full | Loss::NoSpace));
        StatusRow {
            recording: self.is_enabled && self.started_at.is_some() && !is_stopped,
            complete: problem.is_none(),
            problem,
            run: self.name.clone(),
            calls: self.calls(),
            dropped: self.losses.dropped,
            journal_bytes: self.journal_bytes,
            config_source: self.own.source.clone(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            run_started_at: self.started_at.map(timestamp),
            unjudged_calls: self.unjudged_calls,
        }
    }

    pub fn tests(&self) -> Vec<TestRow> {
        let row = |test: &Test| {
            let (scopes, problem) = (self.scopes_of(test), self.test_problem(test));
            let calls = |operation| scopes.clone().map(|scope| scope.calls.of(operation)).sum();
            let used: Vec<_> = scopes.clone().filter(|scope| scope.calls.calls > 0).collect();
            TestRow {
                test: test.name.clone(),
                database_name: if let [only] = used[..] { only.database.clone() } else { test.databases.text().into() },
                verdict: Verdict::of(
                    problem.is_some(),
                    scopes.clone().any(|scope| self.failing_in(scope).next().is_some()),
                ),
                calls: calls(None),
                selects: calls(Some(Operation::Select)),
                inserts: calls(Some(Operation::Insert)),
                updates: calls(Some(Operation::Update)),
                deletes: calls(Some(Operation::Delete)),
                total_ms: milliseconds(scopes.clone().flat_map(Scope::statistics).map(|each| each.micros).sum()),
                started_at: timestamp(test.started_at),
                problem,
            }
        };
        self.tests.iter().flatten().map(row).collect()
    }

    /// The costliest first.
    pub(super) fn statistics(&self) -> impl Iterator<Item = Statistics> {
        let mut merged = IndexMap::<_, Statistics, RandomState>::default();
        for statistics in self.scopes.iter().flat_map(Scope::statistics) {
            let fingerprint = statistics.shown.statement.shape.fingerprint;
            merged.entry(fingerprint).or_insert_with(|| Statistics::new(statistics.shown.clone())).merge(statistics);
        }
        merged.sort_by(|one, a, other, b| (b.micros, one).cmp(&(a.micros, other)));
        merged.into_values()
    }

    pub fn statements(&self) -> Vec<StatementRow> {
        self.statistics().map(|statistics| statistics.row()).collect()
    }

    /// With their histograms, and no other details.
    pub(crate) fn plain_statements(&self) -> Vec<RunStatement> {
        self.statistics().map(RunStatement::from).collect()
    }

    pub fn test_statements(&self) -> Vec<TestStatementRow> {
        let rows = self.test_scopes().flat_map(|(test, scope)| {
            let row = |statistics: &Statistics| TestStatementRow {
                test: test.name.clone(),
                database_name: scope.database.clone(),
                statement: statistics.row(),
            };
            scope.statistics().map(row)
        });
        rows.collect()
    }

    pub fn rules(&self) -> Vec<RuleRow> {
        let config = &self.own.config;
        let built_in = rules::all().map(|rule| {
            let severity = config.severity(rule, None);
            let enabled = severity.is_some() && rule.engines.contains(&self.server.engine);
            RuleRow {
                rule: rule.id.to_owned(),
                severity: severity.unwrap_or(rule.severity),
                enabled,
                summary: rule.summary.to_owned(),
            }
        });
        let custom = config.custom_rules.iter().map(|rule| RuleRow {
            rule: rule.id.clone(),
            severity: rule.severity.unwrap_or(Severity::Error),
            enabled: rule.severity.is_some(),
            summary: rule.message.clone(),
        });
        built_in.chain(custom).collect()
    }
}
