//! The outcome of a comparison, which is also its JSON. Scripts read these names: rename none.

use std::rc::Rc;

use serde::Serialize;

use crate::config::FailOn;
use crate::engine::Server;
use crate::rows::{AnyFindingRow, ChangeRow, FindingRow, SchemaChangeRow, Verdict};
use crate::rules::Severity;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    pub format: u64,
    /// `failed` if the candidate introduces an open finding at or above `fail_on`.
    pub verdict: Verdict,
    /// Why it is incomplete: a side is empty, or is incomplete itself.
    pub problem: Option<String>,
    pub fail_on: FailOn,
    pub baseline: Side,
    pub candidate: Side,
    /// The most important first.
    pub headlines: Vec<Headline>,
    pub totals: Totals,
    /// How many times as long the candidate's machine takes over the same statement.
    pub machine_factor: f64,
    /// Worst first. Those that the candidate's own baseline file acknowledges are here too, and fail nothing.
    pub findings_introduced: Vec<AnyFindingRow>,
    pub findings_fixed: Vec<FindingRow>,
    /// These three have the most calls first.
    pub new: Vec<StatementChange>,
    pub removed: Vec<StatementChange>,
    pub changed: Vec<StatementChange>,
    /// The largest change in calls first, and then in time.
    pub persistent: Vec<StatementChange>,
    /// The tests of both runs whose calls differ, the largest change first.
    pub tests: Vec<TestChange>,
    /// The largest change first.
    pub table_time: Vec<TableTime>,
    /// These two are in the order of the tables' names.
    pub table_operations: Vec<TableOperations>,
    pub column_drift: Vec<ColumnDrift>,
    /// The DDL that only the candidate ran, each statement once, in the order in which it ran.
    pub schema_changes: Vec<SchemaChangeRow>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Side {
    pub run: String,
    pub started_at: Option<jiff::Timestamp>,
    pub server: Server,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Headline {
    pub kind: HeadlineKind,
    pub severity: Severity,
    /// One line of plain text, which may hold the user's names.
    pub text: String,
    pub evidence: Evidence,
    pub table_name: Option<String>,
    /// The statement that it is about, or the first of its DDL.
    pub statement: Option<Rc<str>>,
}

/// In the order of their rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum HeadlineKind {
    NPlusOne,
    NewFinding,
    SchemaChange,
    NewWriteTarget,
    LatencyRegression,
    TotalTime,
    ShapeChange,
}

impl HeadlineKind {
    pub fn name(self) -> &'static str {
        match self {
            HeadlineKind::NPlusOne => "n-plus-one",
            HeadlineKind::NewFinding => "new-finding",
            HeadlineKind::SchemaChange => "schema-change",
            HeadlineKind::NewWriteTarget => "new-write-target",
            HeadlineKind::LatencyRegression => "latency-regression",
            HeadlineKind::TotalTime => "total-time",
            HeadlineKind::ShapeChange => "shape-change",
        }
    }
}

/// The field of [`Comparison`] that bears a headline out, and which of its rows.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "section", rename_all = "snake_case")]
pub enum Evidence {
    New { fingerprint: String },
    Changed { fingerprint: String },
    Persistent { fingerprint: String },
    FindingsIntroduced { id: String },
    SchemaChanges { table_name: Option<String> },
    TableOperations { table_name: String },
    TableTime,
}

/// One measure, on both sides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Delta<T> {
    pub baseline: T,
    pub candidate: T,
    /// The candidate's less the baseline's.
    pub delta: T,
}

impl Delta<i64> {
    pub(super) fn of_counts([baseline, candidate]: [u64; 2]) -> Delta<i64> {
        let [baseline, candidate] = [baseline, candidate].map(|count| i64::try_from(count).unwrap_or(i64::MAX));
        Delta { baseline, candidate, delta: candidate - baseline }
    }
}

impl Delta<f64> {
    pub(super) fn of_times(milliseconds: [f64; 2]) -> Delta<f64> {
        let [baseline, candidate] = milliseconds.map(rounded);
        Delta { baseline, candidate, delta: rounded(candidate - baseline) }
    }
}

/// To three places, which for a time is the microsecond. Adding zero takes the sign off a negative one.
pub(super) fn rounded(number: f64) -> f64 {
    (number * 1000.0).round() / 1000.0 + 0.0
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Totals {
    pub statements: Delta<i64>,
    pub calls: Delta<i64>,
    pub total_ms: Delta<f64>,
    pub tables: Delta<i64>,
    /// Returned or written, by the statements whose rows the server told.
    pub row_count: Delta<i64>,
    pub tests: Delta<i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StatementChange {
    #[serde(flatten)]
    pub row: ChangeRow,
    /// Of a changed statement. Without its removed parts it spells `statement`, and without its added parts
    /// `previous_statement`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diff: Vec<DiffPart>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct DiffPart {
    pub edit: Edit,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Edit {
    Same,
    Removed,
    Added,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TestChange {
    pub test: Rc<str>,
    pub calls: Delta<i64>,
    pub selects: Delta<i64>,
    pub inserts: Delta<i64>,
    pub updates: Delta<i64>,
    pub deletes: Delta<i64>,
}

/// A statement's time counts in full for each of its tables.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TableTime {
    pub table_name: String,
    pub total_ms: Delta<f64>,
}

/// The calls that use a table, by what they do to it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TableOperations {
    pub table_name: String,
    pub presence: Presence,
    /// The candidate writes to it, and the baseline did not.
    pub new_write_target: bool,
    pub selects: Delta<i64>,
    pub inserts: Delta<i64>,
    /// With MERGE.
    pub updates: Delta<i64>,
    pub deletes: Delta<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Presence {
    New,
    Removed,
    Persistent,
}

/// The columns of a table that only one side's statements use.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ColumnDrift {
    pub table_name: String,
    pub added: Vec<String>,
    pub removed: Vec<String>,
}
