//! How many calls of each kind a test made.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::TestRow;
use crate::capture::Operation;

/// A test's calls on the application's tables. What a driver or an ORM asks of the server on first use is left out,
/// since it falls to whichever test comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Counts {
    pub calls: u64,
    pub selects: u64,
    pub inserts: u64,
    pub updates: u64,
    pub deletes: u64,
}

impl std::iter::Sum for Counts {
    fn sum<All: Iterator<Item = Counts>>(all: All) -> Counts {
        all.fold(Counts::default(), |sum, more| Counts {
            calls: sum.calls + more.calls,
            selects: sum.selects + more.selects,
            inserts: sum.inserts + more.inserts,
            updates: sum.updates + more.updates,
            deletes: sum.deletes + more.deletes,
        })
    }
}

impl Counts {
    pub fn add(&mut self, operation: Operation, calls: u64) {
        self.calls += calls;
        match operation {
            Operation::Select => self.selects += calls,
            Operation::Insert => self.inserts += calls,
            Operation::Update => self.updates += calls,
            Operation::Delete => self.deletes += calls,
            Operation::Merge | Operation::Other => {}
        }
    }

    /// The calls with that operation, or all.
    pub fn of(&self, operation: Option<Operation>) -> u64 {
        match operation {
            None => self.calls,
            Some(Operation::Select) => self.selects,
            Some(Operation::Insert) => self.inserts,
            Some(Operation::Update) => self.updates,
            Some(Operation::Delete) => self.deletes,
            Some(Operation::Merge | Operation::Other) => 0,
        }
    }

    /// With every call: a run file of release 0.1 has no others.
    pub fn of_row(&TestRow { calls, selects, inserts, updates, deletes, .. }: &TestRow) -> Counts {
        Counts { calls, selects, inserts, updates, deletes }
    }

    /// Of the tests that share a name, the one with the most calls.
    pub fn by_name<'a>(tests: impl Iterator<Item = (&'a Rc<str>, Counts)>) -> BTreeMap<Rc<str>, Counts> {
        let mut by_name = BTreeMap::new();
        for (name, counts) in tests {
            let most = by_name.entry(name.clone()).or_insert(counts);
            *most = counts.max(*most);
        }
        by_name
    }
}
