//! The rows of the views. Users' queries and run files hold these names: add columns at the end, and rename none.

mod columns;
mod counts;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use self::columns::rows;
pub use self::columns::{Cell, Column, ColumnType, Columns};
pub use self::counts::Counts;
use crate::capture::Operation;
use crate::problem::Severity;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Clean,
    Failed,
    Incomplete,
}

impl Verdict {
    pub fn of(incomplete: bool, failed: bool) -> Verdict {
        match (incomplete, failed) {
            (true, _) => Verdict::Incomplete,
            (false, true) => Verdict::Failed,
            (false, false) => Verdict::Clean,
        }
    }

    pub fn name(self) -> &'static str {
        ["clean", "failed", "incomplete"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    New,
    Removed,
    Changed,
    Persistent,
}

impl ChangeKind {
    pub fn name(self) -> &'static str {
        ["new", "removed", "changed", "persistent"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Open,
    /// The baseline has it.
    Acknowledged,
    Suppressed,
}

impl State {
    pub fn name(self) -> &'static str {
        ["open", "acknowledged", "suppressed"][self as usize]
    }
}

impl AnyFindingRow {
    pub(crate) fn unsuppressed(finding: FindingRow, state: State) -> AnyFindingRow {
        AnyFindingRow { finding, state, reason: (state == State::Acknowledged).then(|| "in the baseline".to_owned()) }
    }
}

impl FindingRow {
    /// The worst sorts first.
    pub(crate) fn rank(&self) -> (Severity, Reverse<u64>, Rc<str>, String) {
        (self.severity, Reverse(self.occurrences), self.rule.clone(), self.id.clone())
    }
}

/// Where a finding is, for those who draw it. The JSON has this, and the views do not.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Whereabouts {
    /// The faulty part of `statement`, in bytes.
    pub span: Option<Range<usize>>,
    /// Each of its origins, with the occurrences there.
    pub origins: BTreeMap<Rc<str>, u64>,
}

impl Columns for Whereabouts {
    fn declare(_: &'static str, _: &mut Vec<Column>) {}

    fn push(self, _: &mut Vec<Cell>) {}
}

rows! {
    FindingRow {
        severity: Severity,
        rule: Rc<str>,
        table_name: Option<String>,
        detail: String,
        fix: String,
        statement: Option<Rc<str>>,
        origin: Option<Rc<str>>,
        first_test: Option<Rc<str>>,
        occurrences: u64,
        last_seen: Timestamp,
        column_name: Option<String>,
        code: Option<String>,
        fingerprint: Option<String>,
        id: String,
        schema_name: Option<String>,
        /// The statement that led to this one, such as a loop's parent.
        parent_statement: Option<String>,
        test_count: u64,
        #[serde(flatten)]
        whereabouts: Whereabouts,
    }

    TestFindingRow {
        test: Rc<str>,
        database_name: Rc<str>,
        #[serde(flatten)]
        finding: FindingRow,
    }

    AnyFindingRow {
        #[serde(flatten)]
        finding: FindingRow,
        state: State,
        reason: Option<String>,
    }

    StatementRow {
        statement: Rc<str>,
        calls: u64,
        errors: u64,
        /// None if the server did not tell the rows of some call.
        row_count: Option<u64>,
        total_ms: f64,
        mean_ms: f64,
        p95_ms: f64,
        max_ms: f64,
        operation: Operation,
        /// Sorted, with commas between them.
        tables: Rc<str>,
        fingerprint: String,
    }

    TestStatementRow {
        test: Rc<str>,
        database_name: Rc<str>,
        #[serde(flatten)]
        statement: StatementRow,
    }

    TestRow {
        test: Rc<str>,
        database_name: Rc<str>,
        verdict: Verdict,
        calls: u64,
        selects: u64,
        inserts: u64,
        updates: u64,
        deletes: u64,
        total_ms: f64,
        started_at: Timestamp,
        /// Why it is incomplete.
        problem: Option<String>,
    }

    SchemaChangeRow {
        executed_at: Timestamp,
        statement: Rc<str>,
        table_name: Option<String>,
        test: Option<Rc<str>>,
        database_name: Rc<str>,
        schema_name: Option<String>,
        failed: bool,
    }

    /// The `previous_` columns are the earlier run's. A side that lacks the statement has 0 calls and no times.
    ChangeRow {
        kind: ChangeKind,
        /// Of a removed statement, its last text.
        statement: Rc<str>,
        previous_statement: Option<Rc<str>>,
        calls: u64,
        previous_calls: u64,
        rate_per_1000: f64,
        previous_rate_per_1000: f64,
        p95_ms: Option<f64>,
        previous_p95_ms: Option<f64>,
        p95_delta_ms: Option<f64>,
        mean_ms: Option<f64>,
        previous_mean_ms: Option<f64>,
        mean_delta_ms: Option<f64>,
        /// Both sides have enough timed calls for the two deltas to mean something.
        reliable: bool,
        total_ms: f64,
        previous_total_ms: f64,
        row_count: Option<u64>,
        previous_row_count: Option<u64>,
        operation: Operation,
        tables: Rc<str>,
        fingerprint: String,
        previous_fingerprint: Option<String>,
    }

    /// A finding as a baseline has it: nothing here depends on the machine, the database or the order of the tests.
    BaselineRow {
        rule: Rc<str>,
        table_name: Option<String>,
        column_name: Option<String>,
        code: Option<String>,
        /// With the middle of a long one left out.
        statement: Option<String>,
        id: String,
    }

    RuleRow {
        rule: String,
        severity: Severity,
        enabled: bool,
        summary: String,
    }

    SuppressionRow {
        rule: Option<String>,
        code: Option<String>,
        table: Option<String>,
        column: Option<String>,
        origin: Option<String>,
        test: Option<String>,
        fingerprint: Option<String>,
        reason: String,
        /// The occurrences that it silenced.
        matches: u64,
        config_source: String,
    }

    SampleRow {
        statement: Rc<str>,
        sample: String,
        /// A JSON array of the bound values, as text.
        parameters: String,
        database_name: Rc<str>,
        fingerprint: String,
    }

    StatusRow {
        recording: bool,
        complete: bool,
        problem: Option<String>,
        run: String,
        calls: u64,
        dropped: u64,
        journal_bytes: u64,
        config_source: String,
        version: String,
        run_started_at: Option<Timestamp>,
        /// Calls on the application's tables that `scope` left out.
        unjudged_calls: u64,
    }

    RunFileRow {
        part: u64,
        json: String,
    }
}
