//! The baseline that acknowledges all that a run found.

use foldhash::HashMap;

use super::{RunFile, counted};
use crate::baseline::Baseline;
use crate::json_file::FORMAT;
use crate::rows::{BaselineRow, Counts, FindingRow};
use crate::rules::counts::QUERY_COUNT_REGRESSION;

/// A long statement keeps this many bytes at each end. Its text is only there for whoever reviews the file.
const STATEMENT_ENDS: (usize, usize) = (60, 180);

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

/// Apart from how reports shorten SQL, so that a change there does not rewrite every team's file.
fn abridged(statement: &str) -> String {
    let head = statement.floor_char_boundary(STATEMENT_ENDS.0);
    let tail = statement.floor_char_boundary(statement.len().saturating_sub(STATEMENT_ENDS.1));
    if tail <= head { statement.to_owned() } else { format!("{} ... {}", &statement[..head], &statement[tail..]) }
}
