//! `query_audit.baseline.json`: the findings that a team has acknowledged, and each test's counts.
//!
//! It holds no time, no database's name and nothing that depends on the order of the tests, so the same code gives the
//! same bytes on every machine.

mod store;

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

pub use store::{Loaded, acknowledged_ids, load, set};

use crate::capture::Operation;
use crate::report::{FORMAT, JsonFile, RunFile, counted};
use crate::rules::counts::QUERY_COUNT_REGRESSION;
use crate::views::{BaselineRow, FindingRow, TestRow};

/// A long statement keeps this many bytes at each end. Its text is only there for whoever reviews the file.
const STATEMENT_ENDS: (usize, usize) = (60, 180);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    pub format: u64,
    pub findings: Vec<BaselineRow>,
    pub tests: BTreeMap<Rc<str>, Counts>,
}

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

impl Baseline {
    pub fn of(run: &RunFile) -> Baseline {
        let texts: HashMap<_, _> =
            run.statements.iter().map(|each| (&each.row.fingerprint, &each.row.statement)).collect();
        let entry = |finding: &FindingRow| {
            // A finding about the schema has no statement of its own, and a finding's spelling is whichever came first.
            let text =
                finding.fingerprint.as_ref().and_then(|name| texts.get(name).copied().or(finding.statement.as_ref()));
            BaselineRow {
                rule: finding.rule.clone(),
                table_name: finding.table_name.clone(),
                column_name: finding.column_name.clone(),
                code: finding.code.clone(),
                statement: text.map(|text| abridged(text)),
                id: finding.id.clone(),
            }
        };
        // The new counts settle a regression. To acknowledge it would hide the test's next one.
        let kept = run.findings.iter().chain(&run.acknowledged).filter(|each| *each.rule != *QUERY_COUNT_REGRESSION.id);
        let mut findings: Vec<_> = kept.map(entry).collect();
        findings.sort_by(|a, b| (&a.rule, &a.table_name, &a.id).cmp(&(&b.rule, &b.table_name, &b.id)));
        let tests = run.tests.iter().map(|test| (&test.row.test, test.counts.unwrap_or(Counts::of_row(&test.row))));
        Baseline { format: FORMAT, findings, tests: Counts::by_name(tests) }
    }

    pub fn summary(&self) -> String {
        format!("{} and {}", counted(self.findings.len() as u64, "finding"), counted(self.tests.len() as u64, "test"))
    }
}

impl JsonFile for Baseline {
    const NAME: &str = "baseline";
    const MAX_BYTES: usize = 64 << 20;

    fn format(&self) -> u64 {
        self.format
    }

    fn check(&self) -> Result<(), String> {
        let bad = self.findings.iter().find(|entry| entry.number().is_none());
        bad.map_or(Ok(()), |entry| Err(format!("the id {:?} is not 16 hex digits", entry.id)))
    }
}

impl BaselineRow {
    /// Its `id`, as the audit has it.
    pub(crate) fn number(&self) -> Option<u64> {
        u64::from_str_radix(&self.id, 16).ok().filter(|_| self.id.len() == 16)
    }
}

/// Apart from how reports shorten SQL, so that a change there does not rewrite every team's file.
fn abridged(statement: &str) -> String {
    let head = statement.floor_char_boundary(STATEMENT_ENDS.0);
    let tail = statement.floor_char_boundary(statement.len().saturating_sub(STATEMENT_ENDS.1));
    if tail <= head { statement.to_owned() } else { format!("{} ... {}", &statement[..head], &statement[tail..]) }
}
