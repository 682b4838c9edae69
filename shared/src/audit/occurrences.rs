//! What was found in one scope, and how often.

use std::cmp::Reverse;
use std::rc::Rc;

use compact_str::ToCompactString;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use indexmap::map::Entry;

use super::judge::Fault;
use crate::capture::{Class, Fingerprint};
use crate::config::Config;
use crate::journal::Ref;
use crate::rules::tenancy::TENANT_FILTER;
use crate::rules::{Rule, Severity, Sighting, Site};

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
    pub fn ids(&self) -> impl Iterator<Item = u64> + use<> {
        self.fault.ids(self.site.as_ref())
    }

    /// The lowest gives a finding its text.
    pub fn rank(&self) -> (Option<Severity>, Reverse<u64>, i64) {
        (self.fault.severity, Reverse(self.largest), self.site.as_ref().map_or(self.last_seen, |site| site.started_at))
    }
}

/// The finding, the statement, and the origin.
type Key = (u64, Fingerprint, Option<Rc<str>>);

#[derive(Default)]
pub(super) struct Occurrences(pub IndexMap<Key, Occurrence, RandomState>);

impl Occurrences {
    pub fn add(&mut self, fault: &Rc<Fault>, site: Option<&Site>, count: u64, at: i64) {
        let key = (
            fault.id,
            site.map(|site| site.fingerprint).unwrap_or_default(),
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
        let own = match self.0.entry(key) {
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

    /// Adds the sightings that it is given.
    pub fn reporter(&mut self, config: &Config) -> impl FnMut(&'static Rule, Sighting) {
        move |rule, Sighting { problem, site, occurrences }| {
            let mut fault = Fault::of_rule(rule, config, problem, &site.fingerprint.to_compact_string());
            // To the rule about tenants, TRUNCATE and CREATE TABLE AS are calls like any other.
            fault.is_about_ddl = site.statement.shape.class == Class::SchemaChange && rule.id != TENANT_FILTER.id;
            self.add(&Rc::new(fault), Some(&site), occurrences, site.started_at);
        }
    }

    /// Leaves one finding for each root cause, unless its rule is off.
    pub fn keep_root_causes(&mut self) {
        let echoes = self.echoes();
        self.0.retain(|&(id, statement, _), occurrence| {
            occurrence.fault.severity.is_some() && echoes.binary_search(&(statement, id)).is_err()
        });
    }

    /// The findings that follow from another about the same statement, each after that statement, and sorted.
    fn echoes(&self) -> Vec<(Fingerprint, u64)> {
        let faults = self.0.iter().map(|(&(id, statement, _), occurrence)| ((statement, id), &occurrence.fault));
        let mut faults: Vec<_> = faults.collect();
        faults.sort_unstable_by_key(|&(key, _)| key);
        faults.dedup_by_key(|&mut (key, _)| key);
        let by_statement = faults.chunk_by(|((one, _), _), ((other, _), _)| one == other);
        let echoes = by_statement.filter(|of_statement| of_statement.len() > 1).flat_map(|of_statement| {
            of_statement.iter().filter(|(_, fault)| of_statement.iter().any(|(_, cause)| fault.is_echo_of(cause)))
        });
        echoes.map(|&(key, _)| key).collect()
    }
}
