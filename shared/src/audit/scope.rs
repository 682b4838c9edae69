//! Counts and judges the calls of one test on one database, or that database's calls outside tests.

use std::rc::Rc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use indexmap::map::Entry;

use super::definitions::Analysed;
use super::judge::Judge;
use super::occurrences::Occurrences;
use super::run::Grain;
use super::statistics::Statistics;
use super::watchers::Watchers;
use crate::capture::{Fingerprint, Operation, SlotKind};
use crate::config::{self, Config, InForce};
use crate::engine::Engine;
use crate::journal::{Boundary, CallRecord};
use crate::rows::Counts;
use crate::rules::{Call, CallKind, Mutexes};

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
    pub occurrences: Occurrences,
    pub calls: Counts,
    pub calls_on_tables: Counts,
    /// Of those, the ones that are not a framework's bookkeeping.
    pub judged_calls: u64,
    /// A trigger or function used such a table.
    pub has_nested_calls: bool,
    /// A call had bound values that the server did not pass.
    pub lacks_values: bool,
    watchers: Watchers,
    mutexes: Mutexes,
}

impl Scope {
    pub fn new(place: Place, database: Rc<str>, (number, judge): (usize, &Judge), grain: Grain) -> Scope {
        let statements = (grain != Grain::Findings).then(IndexMap::default);
        Scope {
            watchers: Watchers::new(judge),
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
            occurrences: Occurrences::default(),
            calls: Counts::default(),
            calls_on_tables: Counts::default(),
            judged_calls: 0,
            has_nested_calls: false,
            lacks_values: false,
            watchers: Watchers::default(),
            mutexes: Mutexes::default(),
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
            self.calls.add(analysed.operation, 1);
            self.calls_on_tables.add(analysed.operation, analysed.has_user_table().into());
            if let Some(statements) = &mut self.statements {
                let statistics =
                    statements.entry(analysed.fingerprint).or_insert_with(|| Statistics::new(analysed.clone()));
                statistics.count(analysed, record.outcome, record.micros);
            }
        }
        let call = &Call { holds_mutex: self.mutexes.follow(call), ..*call };
        let is_ddl = call.kind == CallKind::SchemaChange;
        if is_bookkeeping(call, analysed, &self.in_force.config) {
            return;
        }
        for fault in judge.verdict(record.head.statement, analysed, call.values).iter() {
            self.occurrences.add(fault, Some(call.site), 1, call.site.started_at);
        }
        if analysed.has_user_table() || is_ddl {
            self.judged_calls += u64::from(call.kind == CallKind::Direct);
            self.has_nested_calls |= matches!(call.kind, CallKind::Nested { .. });
            self.lacks_values |= analysed.engine == Engine::MariaDb && lacks_values(call);
            self.watchers.call(call, judge, &mut self.occurrences.reporter(&self.in_force.config));
        }
    }

    pub fn take_boundary(&mut self, connection: u32, boundary: Boundary, judges: &mut [Judge]) {
        self.mutexes.boundary(connection, boundary);
        let mut report = self.occurrences.reporter(&self.in_force.config);
        self.watchers.boundary(connection, boundary, &mut judges[self.judge], &mut report);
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

    /// Lets the watchers conclude, and leaves one finding for each root cause.
    pub fn close(&mut self, ended: bool, judges: &mut [Judge]) {
        let watchers = std::mem::take(&mut self.watchers);
        watchers.finish(ended, &mut judges[self.judge], &mut self.occurrences.reporter(&self.in_force.config));
        self.occurrences.keep_root_causes();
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
    (call.kind, call.error) == (CallKind::Direct, None)
        && matches!(shape.operation, Operation::Select | Operation::Update | Operation::Delete)
        && shape
            .slots
            .iter()
            .zip(call.values)
            .any(|(slot, value)| matches!(slot.kind, SlotKind::Parameter(_)) && !value.is_known())
}
