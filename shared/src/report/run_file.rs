//! The JSON report, which is also the file that a run is kept in.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::audit::{Histogram, Run, Timeline};
use crate::capture::Operation;
use crate::config::FailOn;
use crate::engine::Server;
use crate::views::{
    AnyFindingRow, BaselineRow, FindingRow, SampleRow, SchemaChangeRow, StatementRow, SuppressionRow, TestRow, Verdict,
};

const FORMAT: u64 = 1;

/// Users keep these files: a new field needs a default, and an existing one keeps its name and meaning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunFile {
    pub format: u64,
    pub verdict: Verdict,
    /// Why it is incomplete.
    pub problem: Option<String>,
    pub fail_on: FailOn,
    pub run: String,
    pub started_at: Option<jiff::Timestamp>,
    pub server: Server,
    pub version: String,
    pub calls: u64,
    pub unjudged_calls: u64,
    /// The open ones, worst first.
    pub findings: Vec<FindingRow>,
    /// Those that the baseline has, worst first.
    #[serde(default)]
    pub acknowledged: Vec<FindingRow>,
    /// The baseline's findings that did not occur.
    #[serde(default)]
    pub stale: Vec<BaselineRow>,
    pub suppressed: Vec<AnyFindingRow>,
    pub suppressions: Vec<SuppressionRow>,
    pub statements: Vec<RunStatement>,
    pub tests: Vec<RunTest>,
    /// The calls of a run that has no test. Merged runs have the first one's.
    #[serde(default)]
    pub timeline: Timeline,
    /// Each test and the id of an open finding that it met.
    pub test_findings: Vec<(String, String)>,
    pub schema_changes: Vec<SchemaChangeRow>,
    pub samples: Vec<SampleRow>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunStatement {
    #[serde(flatten)]
    pub row: StatementRow,
    /// Pairs of an upper bound in microseconds and a number of calls.
    pub histogram: Histogram,
    /// Each of its tables, with the columns that it uses. None, like the next two, in a file of release 0.1.
    pub columns: Option<BTreeMap<String, BTreeSet<String>>>,
    /// The tables that it writes to, and how.
    pub writes: Option<BTreeMap<String, Operation>>,
    /// The most calls that it made as the turns of one loop.
    pub longest_loop: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunTest {
    #[serde(flatten)]
    pub row: TestRow,
    /// Empty in a file of release 0.1.
    #[serde(default)]
    pub timeline: Timeline,
}

#[derive(Debug, thiserror::Error)]
pub enum RunFileError {
    #[error("it is empty")]
    Empty,
    #[error("it is cut short, at line {0}")]
    Truncated(usize),
    #[error("it has format {0}, and this query-audit reads format {FORMAT}: upgrade it")]
    Newer(u64),
    #[error("it is not a run file: {0}")]
    Invalid(serde_json::Error),
}

impl RunFile {
    pub fn of(run: Run) -> RunFile {
        let status = run.status();
        let (open, suppressed): (Vec<_>, Vec<_>) = run.all_findings().into_iter().partition(|row| row.reason.is_none());
        RunFile {
            format: FORMAT,
            verdict: run.verdict(),
            problem: status.problem,
            fail_on: run.own.config.fail_on,
            run: status.run,
            started_at: status.run_started_at,
            server: run.server,
            version: status.version,
            calls: status.calls,
            unjudged_calls: status.unjudged_calls,
            findings: open.into_iter().map(|row| row.finding).collect(),
            suppressed,
            suppressions: run.suppressions(),
            statements: run
                .statements()
                .into_iter()
                .map(|(row, histogram)| RunStatement {
                    row,
                    histogram,
                    columns: None,
                    writes: None,
                    longest_loop: None,
                })
                .collect(),
            tests: run.tests().into_iter().map(|row| RunTest { row, timeline: Timeline::default() }).collect(),
            timeline: Timeline::default(),
            acknowledged: Vec::new(),
            stale: Vec::new(),
            test_findings: run.test_findings().into_iter().map(|row| (row.test.to_string(), row.finding.id)).collect(),
            schema_changes: run.schema_changes,
            samples: run.samples,
        }
    }

    pub fn from_json(json: &str) -> Result<RunFile, RunFileError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u64,
        }
        let json = json.trim_start_matches('\u{feff}');
        let explain = |error: serde_json::Error| match error {
            _ if json.trim().is_empty() => RunFileError::Empty,
            _ if error.is_eof() => RunFileError::Truncated(error.line()),
            _ => RunFileError::Invalid(error),
        };
        match serde_json::from_str(json).map_err(explain)? {
            Versioned { format } if format > FORMAT => Err(RunFileError::Newer(format)),
            _ => serde_json::from_str(json).map_err(explain),
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is a string")
    }

    pub fn verdict_at(&self, fail_on: FailOn) -> Verdict {
        Verdict::of(
            self.verdict == Verdict::Incomplete,
            self.findings.iter().any(|finding| fail_on.fails(finding.severity)),
        )
    }
}
