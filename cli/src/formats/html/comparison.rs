//! The page of a comparison.

use query_audit_shared::capture::Operation;
use query_audit_shared::compare::{
    ColumnDrift, Comparison, Delta, DiffPart, Headline, StatementChange, TableOperations, TableTime, TestChange,
};
use query_audit_shared::report::terminal::{counted, thousands};
use query_audit_shared::report::{Verdict, text};
use query_audit_shared::rows::{ChangeKind, SchemaChangeRow, State};
use query_audit_shared::rules::Severity;
use serde::Serialize;

use super::app::{App, Figure, Finding, RuleText, describe_run, rule_texts};
use crate::formats::comparison::stories::{Story, stories};
use crate::formats::comparison::{introduced, machine_note, other_changes};
use crate::formats::figures::{count_change, duration, time_change};
use crate::formats::{Format, Printable, Style};

#[derive(Serialize)]
struct Data<'a> {
    stories: Vec<Told<'a>>,
    rules: Vec<RuleText>,
    findings: Vec<Finding<'a>>,
    changes: Vec<Change<'a>>,
    tests: &'a [TestChange],
    table_time: &'a [TableTime],
    table_operations: &'a [TableOperations],
    column_drift: &'a [ColumnDrift],
    schema_changes: &'a [SchemaChangeRow],
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Told<'a> {
    headline: Option<&'a Headline>,
    finding: Option<&'a str>,
}

impl Told<'_> {
    fn of(story: Story) -> Told {
        match story {
            Story::Finding(finding, headline) => Told { headline, finding: Some(&finding.id) },
            Story::Change(headline, _) => Told { headline: Some(headline), finding: None },
        }
    }
}

/// Half the size of the JSON report's row, of which a page may have 40,000. Each pair has the baseline's first.
#[derive(Serialize)]
struct Change<'a> {
    kind: ChangeKind,
    fingerprint: &'a str,
    statement: &'a str,
    operation: Operation,
    tables: &'a str,
    calls: [u64; 2],
    rate: [f64; 2],
    rows: [Option<u64>; 2],
    total: [f64; 2],
    mean: [Option<f64>; 2],
    p95: [Option<f64>; 2],
    reliable: bool,
    diff: &'a [DiffPart],
}

impl Change<'_> {
    fn of(StatementChange { row, diff }: &StatementChange) -> Change<'_> {
        Change {
            kind: row.kind,
            fingerprint: &row.fingerprint,
            statement: &row.statement,
            operation: row.operation,
            tables: &row.tables,
            calls: [row.previous_calls, row.calls],
            rate: [row.previous_rate_per_1000, row.rate_per_1000],
            rows: [row.previous_row_count, row.row_count],
            total: [row.previous_total_ms, row.total_ms],
            mean: [row.previous_mean_ms, row.mean_ms],
            p95: [row.previous_p95_ms, row.p95_ms],
            reliable: row.reliable,
            diff,
        }
    }
}

pub fn comparison(comparison: &Comparison) -> String {
    let Comparison { baseline, candidate, new, changed, removed, persistent, .. } = comparison;
    let introduced = comparison.findings_introduced.iter().map(|row| Finding {
        row: &row.finding,
        state: if row.state == State::Open { "introduced" } else { row.state.name() },
        reason: row.reason.as_deref(),
    });
    let fixed = comparison.findings_fixed.iter().map(|row| Finding { row, state: "fixed", reason: None });
    let findings: Vec<_> = introduced.chain(fixed).collect();
    App {
        context: [baseline, candidate].map(|side| describe_run(&side.run, side.server, side.started_at)).join("  →  "),
        verdict: comparison.verdict,
        heading: heading(comparison),
        remark: comparison.problem.clone().unwrap_or_else(|| other_changes(comparison) + "."),
        figures: figures(comparison),
        fallback: comparison.render(Format::Text, Style::default()),
        data: Data {
            stories: stories(comparison).into_iter().map(Told::of).collect(),
            rules: rule_texts(&findings),
            findings,
            changes: [new, changed, removed, persistent].into_iter().flatten().map(Change::of).collect(),
            tests: &comparison.tests,
            table_time: &comparison.table_time,
            table_operations: &comparison.table_operations,
            column_drift: &comparison.column_drift,
            schema_changes: &comparison.schema_changes,
            notes: machine_note(comparison).into_iter().collect(),
        },
        modules: &[include_str!("page/changes.js"), include_str!("page/comparison.js")],
    }
    .render()
}

fn heading(comparison: &Comparison) -> String {
    let findings = introduced(comparison);
    let counts =
        [Severity::Error, Severity::Warning].map(|severity| (text::count_of(&findings, severity), severity.name()));
    let added: Vec<_> =
        counts.into_iter().filter(|&(count, _)| count > 0).map(|(count, noun)| counted(count, noun)).collect();
    match comparison.verdict {
        Verdict::Incomplete => "These runs cannot be compared".into(),
        _ if added.is_empty() => "This change adds no error or warning".into(),
        _ => format!("This change adds {}", added.join(" and ")),
    }
}

fn figures(comparison: &Comparison) -> Vec<Figure> {
    let totals = &comparison.totals;
    let counts = |name, delta: Delta<i64>| {
        let change = match delta.delta {
            0 => ("neutral", "no change".into()),
            1.. => ("rise", count_change(delta)),
            _ => ("fall", count_change(delta)),
        };
        Figure { name, value: thousands(delta.candidate as u64), change: Some(change) }
    };
    let time = Some(("neutral", time_change(totals.total_ms)));
    vec![
        counts("Calls", totals.calls),
        counts("Statements", totals.statements),
        counts("Rows", totals.row_count),
        counts("Tables", totals.tables),
        Figure { name: "Database time", value: duration(totals.total_ms.candidate), change: time },
    ]
}
