//! From occurrences to findings: suppressions apply to each occurrence, and what is left merges by id.

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::judge::Fault;
use super::occurrences::Occurrence;
use super::run::Run;
use super::scope::Scope;
use super::timestamp;
use crate::baseline::Baseline;
use crate::config::Suppression;
use crate::journal::Ref;
use crate::names::Glob;
use crate::problem::merge_index_advice;
use crate::rows::{AnyFindingRow, BaselineRow, FindingRow, State, TestFindingRow, Whereabouts};
use crate::rules::{Problem, Severity, Site};

impl Fault {
    /// Whether the suppression is meant for it, met at that site in that test.
    pub(super) fn matches(&self, suppression: &Suppression, site: Option<&Site>, test: Option<&str>) -> bool {
        let holds = |glob: &Option<Glob>, text: Option<&str>| {
            glob.as_ref().is_none_or(|glob| text.is_some_and(|text| glob.matches(text)))
        };
        let shape = site.map(|site| &site.statement.shape);
        let fingerprints = [shape.map(|shape| shape.fingerprint), shape.and_then(|shape| shape.written_fingerprint)];
        holds(&suppression.rule, Some(&self.rule))
            && holds(&suppression.code, self.problem.code)
            && suppression
                .table
                .as_ref()
                .is_none_or(|glob| self.problem.table.as_ref().is_some_and(|table| glob.matches_table(table)))
            && holds(&suppression.column, self.problem.column.as_deref())
            && holds(&suppression.origin, site.and_then(|site| site.origin.as_deref()))
            && holds(&suppression.test, test)
            && fingerprints.iter().any(|one| holds(&suppression.fingerprint, one.map(|one| one.to_string()).as_deref()))
    }
}

/// An occurrence, and where it was.
#[derive(Clone, Copy)]
pub(super) struct Met<'a> {
    pub scope: &'a Scope,
    /// With its first marker.
    test: Option<(Ref, &'a Rc<str>)>,
    pub occurrence: &'a Occurrence,
    is_in_baseline: bool,
}

impl<'a> Met<'a> {
    fn severity(&self) -> Severity {
        self.occurrence.fault.severity.unwrap_or(Severity::Info)
    }

    fn matches(&self, suppression: &Suppression) -> bool {
        self.occurrence.fault.matches(suppression, self.occurrence.site.as_ref(), self.test.map(|(_, name)| &**name))
    }

    pub fn suppressions(self) -> impl Iterator<Item = &'a Suppression> {
        self.scope.in_force.config.suppressions.iter().filter(move |suppression| self.matches(suppression))
    }

    fn state(&self) -> State {
        match (self.suppressions().next(), self.is_in_baseline) {
            (Some(_), _) => State::Suppressed,
            (None, true) => State::Acknowledged,
            (None, false) => State::Open,
        }
    }

    fn is_open(&self) -> bool {
        self.state() == State::Open
    }
}

/// Groups them by finding, worst first.
fn by_finding<'a>(all: impl Iterator<Item = Met<'a>>) -> Vec<(FindingRow, Met<'a>)> {
    let mut groups = IndexMap::<u64, Vec<Met>, RandomState>::default();
    all.for_each(|met| groups.entry(met.occurrence.fault.id).or_default().push(met));
    let mut findings: Vec<_> = groups.values().filter_map(|group| merge(group)).collect();
    findings.sort_by_cached_key(|(finding, _)| finding.rank());
    findings
}

/// The row of one finding, and the occurrence that gave it its text.
fn merge<'a>(group: &[Met<'a>]) -> Option<(FindingRow, Met<'a>)> {
    let origin = |met: &Met| met.occurrence.site.as_ref().and_then(|site| site.origin.clone());
    let worst = *group.iter().min_by_key(|met| met.occurrence.rank())?;
    let (fault, shape) = (&worst.occurrence.fault, worst.occurrence.site.as_ref().map(|site| &site.statement.shape));
    let problem = &fault.problem;
    let mut tests: Vec<_> = group.iter().filter_map(|met| met.scope.test()).collect();
    tests.sort_unstable();
    tests.dedup();
    let span = problem.span.clone().filter(|span| shape.is_some_and(|shape| shape.text.get(span.clone()).is_some()));
    let mut origins = BTreeMap::new();
    for (origin, met) in group.iter().filter_map(|met| Some((origin(met)?, met))) {
        *origins.entry(origin).or_default() += met.occurrence.count;
    }
    let row = FindingRow {
        severity: worst.severity(),
        rule: fault.rule.as_ref().into(),
        table_name: problem.table.as_ref().map(|table| table.name.clone()),
        detail: problem.detail.clone(),
        fix: problem.fix.clone(),
        statement: shape.map(|shape| shape.text.as_str().into()),
        origin: origin(&worst).or_else(|| origins.keys().next().cloned()),
        first_test: group.iter().filter_map(|met| met.test).min().map(|(_, name)| name.clone()),
        occurrences: group.iter().map(|met| met.occurrence.count).sum(),
        last_seen: timestamp(group.iter().map(|met| met.occurrence.last_seen).max()?),
        column_name: problem.column.clone(),
        code: problem.code.map(str::to_owned),
        fingerprint: shape.filter(|_| !problem.about_schema).map(|shape| shape.fingerprint.to_string()),
        id: format!("{:016x}", fault.id),
        schema_name: problem.table.as_ref().map(|table| table.schema.clone()),
        parent_statement: problem.parent.clone(),
        test_count: tests.len() as u64 + group.iter().map(|met| met.occurrence.ended_tests).sum::<u64>(),
        whereabouts: Whereabouts { span, origins },
    };
    Some((row, worst))
}

fn with_merged_advice(mut findings: Vec<(FindingRow, Met)>) -> Vec<FindingRow> {
    let advising = findings.iter_mut().filter(|(_, met)| met.occurrence.fault.problem.index.is_some());
    let (rows, mut problems): (Vec<_>, Vec<Problem>) =
        advising.map(|(row, met)| (row, met.occurrence.fault.problem.clone())).unzip();
    merge_index_advice(&mut problems.iter_mut().collect::<Vec<_>>());
    rows.into_iter().zip(problems).for_each(|(row, problem)| row.fix = problem.fix);
    findings.into_iter().map(|(row, _)| row).collect()
}

impl Run {
    fn met_in<'a>(&'a self, scope: &'a Scope) -> impl Iterator<Item = Met<'a>> {
        let test = self.test_of(scope).map(|test| (test.begin, &test.name));
        scope.occurrences.0.values().map(move |occurrence| {
            let test = test.or(occurrence.first_test.as_ref().map(|(begin, name)| (*begin, name)));
            let is_in_baseline =
                self.baseline.as_ref().is_some_and(|loaded| occurrence.ids().any(|id| loaded.ids.contains(&id)));
            Met { scope, test, occurrence, is_in_baseline }
        })
    }

    pub(super) fn met(&self) -> impl Iterator<Item = Met<'_>> {
        self.scopes.iter().flat_map(|scope| self.met_in(scope))
    }

    /// The open occurrences at or above their own database's `fail_on`.
    pub(super) fn failing_in<'a>(&'a self, scope: &'a Scope) -> impl Iterator<Item = Met<'a>> {
        self.met_in(scope)
            .filter(|met| met.scope.in_force.config.fails(&met.occurrence.fault.rule, met.severity()) && met.is_open())
    }

    pub(super) fn failing(&self) -> impl Iterator<Item = Met<'_>> {
        self.scopes.iter().flat_map(|scope| self.failing_in(scope))
    }

    /// The findings that fail the run.
    pub fn failures(&self) -> Vec<FindingRow> {
        with_merged_advice(by_finding(self.failing()))
    }

    pub fn findings(&self) -> Vec<FindingRow> {
        with_merged_advice(by_finding(self.met().filter(Met::is_open)))
    }

    pub fn test_findings(&self) -> Vec<TestFindingRow> {
        let rows = self.test_scopes().flat_map(|(test, scope)| {
            let findings = with_merged_advice(by_finding(self.met_in(scope).filter(Met::is_open)));
            findings.into_iter().map(|finding| TestFindingRow {
                test: test.name.clone(),
                database_name: scope.database.clone(),
                finding,
            })
        });
        rows.collect()
    }

    /// A finding is suppressed if all its occurrences are.
    pub fn all_findings(&self) -> Vec<AnyFindingRow> {
        let in_state = |state| by_finding(self.met().filter(move |met| met.state() == state));
        let mut rows = IndexMap::new();
        for state in [State::Open, State::Acknowledged] {
            for finding in with_merged_advice(in_state(state)) {
                rows.insert(finding.id.clone(), AnyFindingRow::unsuppressed(finding, state));
            }
        }
        for (finding, met) in in_state(State::Suppressed) {
            let reason = met.suppressions().next().map(|suppression| suppression.reason.clone());
            rows.entry(finding.id.clone()).or_insert(AnyFindingRow { finding, state: State::Suppressed, reason });
        }
        rows.into_values().collect()
    }

    /// A reader of one account's calls cannot tell what did not occur, and may not see the others' statements.
    fn whole_baseline(&self) -> impl Iterator<Item = &Baseline> {
        self.baseline.iter().filter(|_| self.is_whole).map(|loaded| &loaded.baseline)
    }

    /// The baseline's findings that did not occur.
    pub fn stale_findings(&self) -> Vec<BaselineRow> {
        let met: HashSet<_> = self.met().flat_map(|met| met.occurrence.ids()).map(Some).collect();
        let entries = self.whole_baseline().flat_map(|baseline| &baseline.findings);
        entries.filter(|entry| !met.contains(&entry.number())).cloned().collect()
    }

    /// The baseline's tests that did not run.
    pub fn stale_tests(&self) -> Vec<Rc<str>> {
        let ran: HashSet<_> = self.shown_tests().map(|(_, test)| &test.name).collect();
        let names = self.whole_baseline().flat_map(|baseline| baseline.tests.keys());
        names.filter(|name| !ran.contains(name)).cloned().collect()
    }
}
