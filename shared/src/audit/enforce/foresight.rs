//! Keeps the enforced rules about several calls up to date with one connection, and asks them about its next call.

use super::replays::Replays;
use crate::audit::definitions::Analysed;
use crate::audit::judge::{Fault, Judge};
use crate::capture::Value;
use crate::journal::{Boundary, CallHead, Journal, JournalError, Record, Ref};
use crate::rules::{Call, CallKind, Check, Foresight, Rule, Sighting};

/// A function may run any number of statements before the client's call has an outcome.
const LONGEST_BACKLOG: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Call(Ref),
    Boundary(u32, Boundary),
}

/// For the calls of one test, or for those between two tests.
#[derive(Default)]
pub(super) struct Foreseer {
    watchers: Vec<(&'static Rule, Box<dyn Foresight>)>,
    in_marked_test: bool,
    /// Whether any of them does. If not, there is no backlog.
    looks_back: bool,
    /// What the watchers have yet to hear of. They need a call's rows, so they hear of it when the next one starts.
    backlog: Vec<Step>,
    values: Vec<Value>,
    sightings: Vec<Sighting>,
}

impl Foreseer {
    pub fn new(judge: &Judge, in_marked_test: bool) -> Foreseer {
        let is_enforced = |rule: &Rule| judge.in_force.config.enforce.iter().any(|id| id == rule.id);
        let is_needed = |rule: &Rule| {
            is_enforced(rule)
                || judge.rules.iter().any(|(other, _)| other.yields_to.contains(&rule.id) && is_enforced(other))
        };
        let watchers = judge.rules.iter().filter_map(|(rule, options)| match rule.check {
            Check::Foreseen(watch) if is_needed(rule) => Some((*rule, watch(options))),
            _ => None,
        });
        let watchers: Vec<_> = watchers.collect();
        let looks_back = watchers.iter().any(|(_, watcher)| watcher.looks_back());
        Foreseer { watchers, in_marked_test, looks_back, ..Foreseer::default() }
    }

    pub fn note_boundary(&mut self, connection: u32, boundary: Boundary) {
        if self.looks_back && self.backlog.len() < 2 * LONGEST_BACKLOG {
            self.backlog.push(Step::Boundary(connection, boundary));
        }
    }

    /// Call it after [`Foreseer::catch_up`].
    #[inline]
    pub fn foresee(&mut self, call: &Call, analysed: &Analysed, judge: &Judge) -> Vec<Fault> {
        let mut faults = Vec::new();
        if self.watchers.is_empty() || !(analysed.has_user_table() || call.kind == CallKind::SchemaChange) {
            return faults;
        }
        if self.looks_back {
            self.backlog.push(Step::Call(Ref(call.id)));
        }
        for (rule, watcher) in &mut self.watchers {
            watcher.foresee(call, &mut self.sightings);
            if !self.sightings.is_empty() {
                faults.extend(self.sightings.drain(..).map(|Sighting { problem, site, .. }| {
                    Fault::of_rule(rule, &judge.in_force.config, problem, &site.fingerprint.to_string())
                }));
            }
        }
        faults
    }

    /// Tells the watchers of what has ended before the call at `next`, which has that head.
    #[inline]
    pub fn catch_up(
        &mut self,
        (next, head): (Ref, &CallHead),
        journal: &Journal,
        replays: &mut Replays,
    ) -> Result<(), JournalError> {
        self.backlog.pop_if(|last| *last == Step::Call(next));
        if head.parent.and_then(Ref::some).is_some() && self.backlog.len() < LONGEST_BACKLOG {
            return Ok(());
        }
        let told = self.tell_watchers(journal, replays);
        self.backlog.clear();
        told
    }

    #[inline]
    fn tell_watchers(&mut self, journal: &Journal, replays: &mut Replays) -> Result<(), JournalError> {
        for &step in &self.backlog {
            let watchers = self.watchers.iter_mut().map(|(_, watcher)| watcher);
            match step {
                Step::Boundary(connection, boundary) => {
                    watchers.for_each(|watcher| watcher.boundary(connection, boundary, &mut self.sightings));
                }
                Step::Call(place) => {
                    let (Record::Call(record), _) = journal.read(place)? else { continue };
                    let call =
                        replays.of(journal, &record)?.call(place, &record, &mut self.values, self.in_marked_test)?;
                    watchers.for_each(|watcher| watcher.call(&call, &mut self.sightings));
                }
            }
            // What has run can no longer be refused.
            self.sightings.clear();
        }
        Ok(())
    }
}
