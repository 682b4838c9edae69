//! Keeps the enforced rules about several calls up to date with one connection, and asks them about its next call.

use crate::audit::Definitions;
use crate::audit::definitions::Analysed;
use crate::audit::judge::{Fault, Judge};
use crate::capture::Value;
use crate::journal::{Boundary, Journal, JournalError, Record, Ref};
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
        Foreseer { watchers: watchers.collect(), in_marked_test, ..Foreseer::default() }
    }

    pub fn note_boundary(&mut self, connection: u32, boundary: Boundary) {
        if !self.watchers.is_empty() && self.backlog.len() < 2 * LONGEST_BACKLOG {
            self.backlog.push(Step::Boundary(connection, boundary));
        }
    }

    pub fn foresee(
        &mut self,
        call: &Call,
        analysed: &Analysed,
        journal: &Journal,
        definitions: &mut Definitions,
        judge: &Judge,
    ) -> Result<Vec<Fault>, JournalError> {
        if self.watchers.is_empty() || !(analysed.has_user_table() || call.kind == CallKind::SchemaChange) {
            return Ok(Vec::new());
        }
        let step = Step::Call(Ref(call.id));
        self.backlog.pop_if(|last| *last == step);
        if !matches!(call.kind, CallKind::Nested { parent: 1.. }) || self.backlog.len() >= LONGEST_BACKLOG {
            self.catch_up(journal, definitions)?;
        }
        self.backlog.push(step);

        let mut faults = Vec::new();
        for (rule, watcher) in &mut self.watchers {
            watcher.foresee(call, &mut self.sightings);
            faults.extend(self.sightings.drain(..).map(|Sighting { problem, site, .. }| {
                Fault::of_rule(rule, &judge.in_force.config, problem, &site.statement.shape.fingerprint.to_string())
            }));
        }
        Ok(faults)
    }

    fn catch_up(&mut self, journal: &Journal, definitions: &mut Definitions) -> Result<(), JournalError> {
        for step in self.backlog.drain(..) {
            let watchers = self.watchers.iter_mut().map(|(_, watcher)| watcher);
            match step {
                Step::Boundary(connection, boundary) => {
                    watchers.for_each(|watcher| watcher.boundary(connection, boundary, &mut self.sightings));
                }
                Step::Call(place) => {
                    let (Record::Call(record), _) = journal.read(place)? else { continue };
                    let replayed = definitions.replay(journal, &record)?;
                    let call = replayed.call(place, &record, &mut self.values, self.in_marked_test)?;
                    watchers.for_each(|watcher| watcher.call(&call, &mut self.sightings));
                }
            }
            // What has run can no longer be refused.
            self.sightings.clear();
        }
        Ok(())
    }
}
