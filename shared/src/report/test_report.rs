//! What `end_test` returns.

use serde::Serialize;

use super::text;
use crate::audit::Run;
use crate::rows::{FindingRow, TestRow, Verdict};

#[derive(Serialize)]
pub struct TestReport {
    #[serde(flatten)]
    test: TestRow,
    findings: Vec<FindingRow>,
    /// The text to show a person.
    report: String,
}

impl TestReport {
    /// For a run that was read for one test.
    pub fn of(run: &Run) -> Option<TestReport> {
        Some(TestReport::new(run.tests().pop()?, run.findings()))
    }

    pub fn incomplete(name: &str, database: &str, problem: String) -> TestReport {
        let test = TestRow {
            test: name.into(),
            database_name: database.into(),
            verdict: Verdict::Incomplete,
            calls: 0,
            selects: 0,
            inserts: 0,
            updates: 0,
            deletes: 0,
            total_ms: 0.0,
            started_at: jiff::Timestamp::now(),
            problem: Some(problem),
        };
        TestReport::new(test, Vec::new())
    }

    fn new(test: TestRow, findings: Vec<FindingRow>) -> TestReport {
        TestReport { report: text::of_test(&test, &findings), test, findings }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every key is a string")
    }
}
