//! Counts and judges the calls of one test on one database, or that database's calls outside tests.

use std::cmp::Reverse;
use std::rc::Rc;

use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use indexmap::map::Entry;

use super::definitions::Analysed;
use super::judge::{Fault, Judge};
use super::run::Grain;
use super::statistics::Statistics;
use crate::baseline::Counts;
use crate::capture::{Class, Fingerprint, Operation, SlotKind};
use crate::config::{self, Config, InForce};
use crate::engine::Engine;
use crate::guard::contained;
use crate::journal::{Boundary, CallRecord, Ref};
use crate::rules::tenancy::TENANT_FILTER;
use crate::rules::{Call, CallKind, Rule, Severity, Sighting, Site, Watcher};

/// One fault, met from one place in the application, in one scope.
pub(super) struct Occurrence {
    pub fault: Rc<Fault>,
    /// None for a rule about a whole test.
    pub site: Option<Site>,
    pub count: u64,
    /// The count of the largest single sighting, whose text `fault` has.
    pub largest: u64,
    pub last_seen: i64,
    /// In a summary of ended tests: the first one's marker and name, and how many its finding counts here.
    pub first_test: Option<(Ref, Rc<str>)>,
    pub ended_tests: u64,
}

impl Occurrence {
    /// The lowest gives a finding its text.
    pub fn rank(&self) -> (Option<Severity>, Reverse<u64>, i64) {
        (self.fault.severity, Reverse(self.largest), self.site.as_ref().map_or(self.last_seen, |site| site.started_at))
    }
}

/// The finding, the statement, and the origin.
type Key = (u64, Fingerprint, Option<Rc<str>>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Outside,
    Test(usize),
    /// See [`Summaries`](super::summary::Summaries).
    EndedTests,
}

pub(super) struct Scope {
    pub place: Place,
    /// Its index among the audit's judges.
    pub judge: usize,
    pub database: Rc<str>,
    pub in_force: Rc<InForce>,
    /// None unless the reader wants them.
    pub statements: Option<IndexMap<Fingerprint, Statistics, RandomState>>,
    pub occurrences: IndexMap<Key, Occurrence, RandomState>,
    pub calls: Counts,
    pub calls_on_tables: Counts,
    /// Of those, the ones that are not a framework's bookkeeping.
    pub judged_calls: u64,
    /// A trigger or function used such a table.
    pub has_nested_calls: bool,
    /// A call had bound values that the server did not pass.
    pub lacks_values: bool,
    watchers: Vec<(&'static Rule, Box<dyn Watcher>)>,
    sightings: Vec<Sighting>,
}

impl Scope {
    pub fn new(place: Place, database: Rc<str>, (number, judge): (usize, &Judge), grain: Grain) -> Scope {
        let watchers = judge.rules.iter().filter_map(|(rule, options)| Some((*rule, rule.check.watcher(options)?)));
        let statements = (grain != Grain::Findings).then(IndexMap::default);
        Scope {
            watchers: watchers.collect(),
            statements,
            ..Scope::empty(place, database, number, judge.in_force.clone())
        }
    }

    fn empty(place: Place, database: Rc<str>, judge: usize, in_force: Rc<InForce>) -> Scope {
        Scope {
            place,
            judge,
            database,
            in_force,
            statements: None,
            occurrences: IndexMap::default(),
            calls: Counts::default(),
            calls_on_tables: Counts::default(),
            judged_calls: 0,
            has_nested_calls: false,
            lacks_values: false,
            watchers: Vec::new(),
            sightings: Vec::new(),
        }
    }

    /// Of the same database and configuration. It judges nothing.
    pub fn empty_twin(&self, place: Place) -> Scope {
        Scope::empty(place, self.database.clone(), self.judge, self.in_force.clone())
    }

    /// Leaves an empty one in its place.
    pub fn take_whole(&mut self) -> Scope {
        std::mem::replace(self, self.empty_twin(Place::EndedTests))
    }

    pub fn test(&self) -> Option<usize> {
        if let Place::Test(test) = self.place { Some(test) } else { None }
    }

    pub fn statistics(&self) -> impl Iterator<Item = &Statistics> {
        self.statements.iter().flat_map(IndexMap::values)
    }

    pub fn take(&mut self, call: &Call, record: &CallRecord, analysed: &Rc<Analysed>, judges: &mut [Judge]) {
        let judge = &mut judges[self.judge];
        if call.kind == CallKind::Direct {
            let shape = &analysed.statement.shape;
            self.calls.add(shape.operation, 1);
            self.calls_on_tables.add(shape.operation, analysed.has_user_table().into());
            if let Some(statements) = &mut self.statements {
                let statistics =
                    statements.entry(shape.fingerprint).or_insert_with(|| Statistics::new(analysed.clone()));
                statistics.count(analysed, record.outcome, record.micros);
            }
        }
        let is_ddl = call.kind == CallKind::SchemaChange;
        if is_bookkeeping(call, analysed, &self.in_force.config) {
            return;
        }
        for fault in judge.verdict(record.head.statement, analysed, call.values).iter() {
            self.add(fault, Some(call.site), 1, call.site.started_at);
        }
        if analysed.has_user_table() || is_ddl {
            self.judged_calls += u64::from(call.kind == CallKind::Direct);
            self.has_nested_calls |= matches!(call.kind, CallKind::Nested { .. });
            self.lacks_values |= lacks_values(call);
            self.tell_watchers(judge, |watcher, found| watcher.call(call, found));
        }
    }

    pub fn take_boundary(&mut self, connection: u32, boundary: Boundary, judges: &mut [Judge]) {
        self.tell_watchers(&mut judges[self.judge], |watcher, found| watcher.boundary(connection, boundary, found));
    }

    pub fn add(&mut self, fault: &Rc<Fault>, site: Option<&Site>, count: u64, at: i64) {
        let key = (
            fault.id,
            site.map(|site| site.statement.shape.fingerprint).unwrap_or_default(),
            site.and_then(|site| site.origin.clone()),
        );
        let (fault, site) = (fault.clone(), site.cloned());
        self.merge(
            key,
            Occurrence { fault, site, count, largest: count, last_seen: at, first_test: None, ended_tests: 0 },
        );
    }

    #[inline]
    pub fn merge(&mut self, key: Key, other: Occurrence) {
        let own = match self.occurrences.entry(key) {
            Entry::Vacant(entry) => {
                entry.insert(other);
                return;
            }
            Entry::Occupied(entry) => entry.into_mut(),
        };
        let is_worse = other.rank() < own.rank();
        (own.count, own.ended_tests) = (own.count + other.count, own.ended_tests + other.ended_tests);
        own.last_seen = own.last_seen.max(other.last_seen);
        if other.first_test < own.first_test {
            own.first_test = other.first_test;
        }
        if is_worse {
            (own.fault, own.site, own.largest) = (other.fault, other.site, other.largest);
        }
    }

    /// Takes all of another scope but its occurrences.
    pub fn add_counts_of(&mut self, other: Scope) {
        self.calls = [self.calls, other.calls].into_iter().sum();
        self.judged_calls += other.judged_calls;
        self.has_nested_calls |= other.has_nested_calls;
        self.lacks_values |= other.lacks_values;
        for (fingerprint, statistics) in other.statements.into_iter().flatten() {
            match self.statements.get_or_insert_default().entry(fingerprint) {
                Entry::Vacant(entry) => _ = entry.insert(statistics),
                Entry::Occupied(entry) => entry.into_mut().merge(&statistics),
            }
        }
    }

    #[inline]
    fn tell_watchers(&mut self, judge: &mut Judge, tell: impl Fn(&mut dyn Watcher, &mut Vec<Sighting>)) {
        for index in 0..self.watchers.len() {
            let (rule, watcher) = &mut self.watchers[index];
            let rule: &'static Rule = rule;
            if let Err(panic) = contained(|| tell(&mut **watcher, &mut self.sightings)) {
                judge.note_panic(rule.id, &panic);
                *watcher = Box::new(Stopped);
            }
            if !self.sightings.is_empty() {
                self.add_sightings(rule);
            }
        }
    }

    fn add_sightings(&mut self, rule: &Rule) {
        for Sighting { problem, site, occurrences } in std::mem::take(&mut self.sightings) {
            let shape = &site.statement.shape;
            let fault = Fault::of_rule(rule, &self.in_force.config, problem, &shape.fingerprint.to_string());
            // To the rule about tenants, TRUNCATE and CREATE TABLE AS are calls like any other.
            let is_about_ddl = shape.class == Class::SchemaChange && rule.id != TENANT_FILTER.id;
            let fault = Fault { is_about_ddl, ..fault };
            self.add(&Rc::new(fault), Some(&site), occurrences, site.started_at);
        }
    }

    /// Lets the watchers conclude, and leaves one finding for each root cause.
    pub fn close(&mut self, ended: bool, judges: &mut [Judge]) {
        self.tell_watchers(&mut judges[self.judge], |watcher, found| watcher.finish(ended, found));
        self.watchers = Vec::new();

        let yielding = self.occurrences.iter().filter(|(_, occurrence)| !occurrence.fault.yields_to.is_empty());
        let mut echoes = HashSet::default();
        if yielding.clone().next().is_some() {
            let all =
                self.occurrences.iter().map(|(key, Occurrence { fault, .. })| (&*fault.rule, key.1, fault.table()));
            let causes: HashSet<_> = all.collect();
            let is_echo = |(key, Occurrence { fault, .. }): &(&Key, &Occurrence)| {
                fault.yields_to.iter().any(|&cause| causes.contains(&(cause, key.1, fault.table())))
            };
            echoes.extend(yielding.filter(is_echo).map(|(key, _)| key.clone()));
        }
        self.occurrences.retain(|key, occurrence| occurrence.fault.severity.is_some() && !echoes.contains(key));
    }
}

/// A framework's record of its migrations, which is not judged.
pub(super) fn is_bookkeeping(call: &Call, analysed: &Analysed, config: &Config) -> bool {
    analysed.is_bookkeeping
        && call.kind != CallKind::SchemaChange
        && !call.in_marked_test
        && config.scope != config::Scope::All
}

/// MariaDB passes bound values only while a log is on. No verdict on an INSERT depends on them.
fn lacks_values(call: &Call) -> bool {
    let shape = &call.site.statement.shape;
    shape.server.engine == Engine::MariaDb
        && (call.kind, call.error) == (CallKind::Direct, None)
        && matches!(shape.operation, Operation::Select | Operation::Update | Operation::Delete)
        && shape
            .slots
            .iter()
            .zip(call.values)
            .any(|(slot, value)| matches!(slot.kind, SlotKind::Parameter(_)) && !value.is_known())
}

/// Takes the place of a watcher that panicked.
struct Stopped;

impl Watcher for Stopped {
    fn call(&mut self, _: &Call, _: &mut Vec<Sighting>) {}
}
