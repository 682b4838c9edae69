//! The loop that reads a table once for each row of another.
//!
//! [`Recent`] keeps the last few shapes, of which those that returned several rows are possible parents. A SELECT
//! that [`link`]s to one starts a [`Series`], which counts its repeats and is judged when it closes.

mod candidate;
pub(super) mod key;
pub(super) mod link;
mod message;
mod recent;
pub(super) mod repeats;
mod series;
#[cfg(test)]
mod tests;

use recent::Recent;
use series::Series;

use super::footprint::{Read, Write};
use super::test_ends::TestByTest;
use crate::engine::Engine;
use crate::journal::Boundary;
use crate::rules::{Call, CallKind, Check, Foresight, Rule, RuleOption, Severity, Sighting, Watcher};

pub(super) const RULE: Rule = Rule {
    id: "n-plus-one",
    severity: Severity::Error,
    on_by_default: true,
    engines: Engine::ALL,
    summary: "A table is read once for each row of an earlier query",
    explanation: "\
A query returns some rows, and the application then sends one more query for each of them, usually because an ORM \
loads a relation lazily. With three rows in a test nobody notices. With a thousand in production the page makes a \
thousand round trips.

The finding names the first query, the *parent*. The repeats must follow it closely, on any connections of the test, \
and look up a key that its rows can supply: by a foreign key in either direction, a polymorphic pair, or a column \
named like `author_id`. Two repeats are enough when the parent had two rows, or when they come back to back for two \
rows that it refers to. With no parent, five back-to-back lookups of different keys are a warning.

It stays quiet on batches and pages, on polling, on lookups of a table that is being written (factories, \
find-or-create, reloading after an UPDATE), on the existence checks of a validation, on locking reads, on requests \
that each load the current user, and on lookups that comments place on different lines.",
    bad: "\
SELECT id, customer_id FROM orders ORDER BY id LIMIT 3;
SELECT name FROM customers WHERE id = 1;
SELECT name FROM customers WHERE id = 2;
SELECT name FROM customers WHERE id = 3;",
    good: "\
SELECT id, customer_id FROM orders ORDER BY id LIMIT 3;
SELECT id, name FROM customers WHERE id IN (1, 2, 3);",
    options: &[RuleOption {
        name: "threshold",
        default: USUAL_THRESHOLD as f64,
        meaning: "How many repeats make a loop",
    }],
    yields_to: &[],
    check: Check::Foreseen(|options| TestByTest::boxed(Loops::new(options.threshold()))),
};

const USUAL_THRESHOLD: u64 = 3;

struct Loops {
    threshold: u64,
    /// How many calls there have been.
    position: u64,
    /// The id of the latest.
    last_call: u32,
    recent: Recent,
    #[expect(clippy::vec_box, reason = "each repeat takes its series out and puts it back")]
    open: Vec<Box<Series>>,
}

impl Loops {
    fn new(threshold: u64) -> Loops {
        Loops { threshold, position: 0, last_call: 0, recent: Recent::default(), open: Vec::new() }
    }

    /// Judges and forgets each series that is over.
    #[inline]
    fn close(&mut self, found: &mut Vec<Sighting>, mut is_over: impl FnMut(&mut Series) -> bool) {
        if self.open.is_empty() {
            return;
        }
        self.open.retain_mut(|series| {
            let is_over = is_over(series);
            if is_over {
                found.extend(series.sighting());
            }
            !is_over
        });
    }

    fn read(&mut self, call: &Call, read: &Read, found: &mut Vec<Sighting>) {
        let position = self.position;
        let earlier = self.recent.place_of(call.site);
        if let Some(parent) = earlier.and_then(|place| self.recent.parent_replaced_at(place)) {
            self.close(found, |series| series.loses(|candidate| std::ptr::eq(candidate, &*parent)));
        }
        let mut running = self.open.iter().position(|series| series.is_of(call.site)).map(|at| self.open.remove(at));
        if let Some(ended) = running.take_if(|series| series.ends_before_repeat()) {
            found.extend(ended.sighting());
        }
        let mut own = running.or_else(|| Series::start(call, read, &self.recent, position, self.threshold));
        if let Some(series) = &mut own {
            series.repeat(call, read, position);
        }
        self.close(found, |series| series.ends_at_other_read(call, read, own.as_deref()));
        self.recent.push(call, earlier, position, own.as_deref().and_then(Series::as_parent));
        self.open.extend(own);
    }

    fn other(&mut self, call: &Call, writes: &[Write], found: &mut Vec<Sighting>) {
        let position = self.position;
        self.close(found, |series| series.ends_at_other_call(writes, position));
        self.recent.push(call, self.recent.place_of(call.site), position, None);
    }
}

impl Watcher for Loops {
    fn call(&mut self, call: &Call, found: &mut Vec<Sighting>) {
        match call.kind {
            CallKind::Direct => self.last_call = call.id,
            // A function that the client called only to write, as Sequelize does for find-or-create.
            CallKind::Nested { parent } if parent > self.last_call && !call.site.footprint().writes.is_empty() => {}
            _ => return,
        }
        self.position += 1;
        match call.read() {
            Some(read) => self.read(call, read, found),
            // A write that failed still shows what the lookups before it were for.
            None => self.other(call, &call.site.footprint().writes, found),
        }
    }

    fn boundary(&mut self, connection: u32, boundary: Boundary, found: &mut Vec<Sighting>) {
        if matches!(boundary, Boundary::Rollback | Boundary::Disconnect) {
            self.close(found, |series| series.ends_at_rollback(connection));
            self.recent.note_rollback(connection);
        }
    }

    fn finish(&mut self, _ended: bool, found: &mut Vec<Sighting>) {
        self.close(found, |_| true);
        self.recent = Recent::default();
    }
}

impl Foresight for Loops {
    fn foresee(&mut self, call: &Call, found: &mut Vec<Sighting>) {
        let running = self.open.iter().find(|series| call.kind == CallKind::Direct && series.is_of(call.site));
        if let Some((series, read)) = running.zip(call.read()) {
            found.extend(series.sighting_with(call, read, self.position + 1));
        }
    }
}
