//! How many calls of a statement could be the turns of one loop. A comparison asks this of a frequent new statement.
//!
//! Unlike the rule `n-plus-one`, this needs no sign of a loop. It only leaves out calls that show that they are none.

use foldhash::HashMap;

use crate::capture::{Fingerprint, Operation, Value};
use crate::model::Test;
use crate::rules::Call;
use crate::statement::Statement;

/// The journal does not say when a connection closes, so they are all forgotten when there are this many.
const CONNECTIONS: usize = 1024;

#[derive(Default)]
pub(super) struct Loops {
    connections: HashMap<u32, Stretch>,
    statements: HashMap<Fingerprint, Known>,
}

/// One connection's calls in one scope, since the last that began other work.
#[derive(Default)]
struct Stretch {
    scope: usize,
    streaks: HashMap<Fingerprint, Streak>,
}

#[derive(Default)]
struct Streak {
    turns: u64,
    last_values: Vec<Value>,
}

struct Known {
    /// The values that bound a range, as those of keyset paging do.
    range_slots: Vec<usize>,
    longest_in_tests: u64,
    longest_outside: u64,
}

impl Loops {
    pub fn add(&mut self, scope: usize, call: &Call) {
        if self.connections.len() > CONNECTIONS {
            self.connections.clear();
        }
        let (statement, shape) = (&call.site.statement, &call.site.statement.shape);
        let known = self.statements.entry(shape.fingerprint).or_insert_with(|| Known::of(statement));
        let stretch = self.connections.entry(call.connection).or_default();
        let is_same_scope = std::mem::replace(&mut stretch.scope, scope) == scope;
        let mut streak = stretch.streaks.remove(&shape.fingerprint).filter(|_| is_same_scope).unwrap_or_default();

        // What follows a write, or a list that a loop could run over, belongs to another request or fixture.
        let has_many_rows = call.rows.is_some_and(|rows| rows > 1);
        let begins_other_work = has_many_rows || !matches!(shape.operation, Operation::Select | Operation::Other);
        let was_interrupted = !stretch.streaks.is_empty();
        if (begins_other_work || !is_same_scope) && was_interrupted {
            stretch.streaks = HashMap::default();
        }

        let is_next_batch_or_page =
            call.values.iter().zip(&streak.last_values).enumerate().any(|(slot, (value, last))| {
                let is_page = has_many_rows && (value.row_count().is_some() || known.range_slots.contains(&slot));
                value.identity() != last.identity() && (value.is_varied() || is_page)
            });
        let is_next_request = has_many_rows && was_interrupted && call.values == streak.last_values;
        streak.turns = if is_next_batch_or_page || is_next_request { 1 } else { streak.turns + 1 };
        call.values.clone_into(&mut streak.last_values);
        let longest = if call.in_marked_test { &mut known.longest_in_tests } else { &mut known.longest_outside };
        *longest = streak.turns.max(*longest);
        stretch.streaks.insert(shape.fingerprint, streak);
    }

    /// A rollback ends a test that no marker names.
    pub fn interrupt(&mut self, connection: u32) {
        self.connections.remove(&connection);
    }

    pub fn longest(&self, statement: Fingerprint, outside_tests_too: bool) -> u64 {
        let known = self.statements.get(&statement);
        known.map_or(0, |known| known.longest_in_tests.max(if outside_tests_too { known.longest_outside } else { 0 }))
    }
}

impl Known {
    fn of(statement: &Statement) -> Known {
        let filters =
            statement.query.iter().flat_map(|query| query.sources.iter().flat_map(|source| query.filters(source.id)));
        let range_slots = filters.filter(|filter| filter.test == Test::Range).flat_map(|filter| filter.slots).collect();
        Known { range_slots, longest_in_tests: 0, longest_outside: 0 }
    }
}
