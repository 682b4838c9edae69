//! Counts and judges the calls of one test on one database, or that database's calls outside tests.

use std::rc::Rc;

use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::definitions::Analysed;
use super::judge::{Fault, Judge};
use super::statistics::Statistics;
use crate::capture::{Class, Fingerprint, Operation, SlotKind};
use crate::config::{self, Config, InForce};
use crate::engine::Engine;
use crate::guard::contained;
use crate::journal::{Boundary, CallRecord};
use crate::rules::tenancy::TENANT_FILTER;
use crate::rules::{Call, CallKind, Rule, Sighting, Site, Watcher};

/// One fault, met from one place in the application, in one scope.
pub(super) struct Occurrence {
    pub fault: Rc<Fault>,
    /// None for a rule about a whole test.
    pub site: Option<Site>,
    pub count: u64,
    /// The count of the largest single sighting, whose text `fault` has.
    pub largest: u64,
    pub last_seen: i64,
}

/// The finding, the statement, and the origin.
type Key = (u64, Fingerprint, Option<Rc<str>>);

pub(super) struct Scope {
    pub test: Option<usize>,
    pub database: Rc<str>,
    pub in_force: Rc<InForce>,
    pub statements: IndexMap<Fingerprint, Statistics, RandomState>,
    pub occurrences: IndexMap<Key, Occurrence, RandomState>,
    /// Calls on the application's tables.
    pub judged_calls: u64,
    /// A trigger or function used such a table.
    pub has_nested_calls: bool,
    /// A call had bound values that the server did not pass.
    pub lacks_values: bool,
    watchers: Vec<(&'static Rule, Box<dyn Watcher>)>,
    sightings: Vec<Sighting>,
}

impl Scope {
    pub fn new(test: Option<usize>, database: Rc<str>, judge: &Judge) -> Scope {
        let watchers = judge.rules.iter().filter_map(|(rule, options)| Some((*rule, rule.check.watcher(options)?)));
        Scope {
            test,
            database,
            in_force: judge.in_force.clone(),
            statements: IndexMap::default(),
            occurrences: IndexMap::default(),
            judged_calls: 0,
            has_nested_calls: false,
            lacks_values: false,
            watchers: watchers.collect(),
            sightings: Vec::new(),
        }
    }

    pub fn take(&mut self, call: &Call, record: &CallRecord, analysed: &Rc<Analysed>, judge: &mut Judge) {
        if call.kind == CallKind::Direct {
            let statistics = self.statements.entry(analysed.statement.shape.fingerprint);
            statistics.or_insert_with(|| Statistics::new(analysed.clone())).count(
                analysed,
                record.outcome,
                record.micros,
            );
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

    pub fn take_boundary(&mut self, connection: u32, boundary: Boundary, judge: &mut Judge) {
        self.tell_watchers(judge, |watcher, found| watcher.boundary(connection, boundary, found));
    }

    /// The calls with that operation, or all.
    pub fn calls(&self, operation: Option<Operation>) -> u64 {
        let wanted = |statistics: &&Statistics| {
            operation.is_none_or(|wanted| wanted == statistics.shown.statement.shape.operation)
        };
        self.statements.values().filter(wanted).map(|statistics| statistics.calls).sum()
    }

    pub fn add(&mut self, fault: &Rc<Fault>, site: Option<&Site>, count: u64, at: i64) {
        let key = (
            fault.id,
            site.map(|site| site.statement.shape.fingerprint).unwrap_or_default(),
            site.and_then(|site| site.origin.clone()),
        );
        let new = || Occurrence { fault: fault.clone(), site: site.cloned(), count: 0, largest: count, last_seen: at };
        let occurrence = self.occurrences.entry(key).or_insert_with(new);
        if (fault.severity, occurrence.largest) < (occurrence.fault.severity, count) {
            (occurrence.fault, occurrence.site, occurrence.largest) = (fault.clone(), site.cloned(), count);
        }
        occurrence.count += count;
        occurrence.last_seen = occurrence.last_seen.max(at);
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
    pub fn close(&mut self, ended: bool, judge: &mut Judge) {
        self.tell_watchers(judge, |watcher, found| watcher.finish(ended, found));
        self.watchers = Vec::new();

        let table = |occurrence: &Occurrence| occurrence.fault.table().map(str::to_owned);
        let causes =
            self.occurrences.iter().map(|(key, occurrence)| (occurrence.fault.rule.clone(), key.1, table(occurrence)));
        let causes: HashSet<(Rc<str>, Fingerprint, Option<String>)> = causes.collect();
        self.occurrences.retain(|key, occurrence| {
            let is_echo = occurrence
                .fault
                .yields_to
                .iter()
                .any(|&cause| causes.contains(&(cause.into(), key.1, table(occurrence))));
            occurrence.fault.severity.is_some() && !is_echo
        });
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
