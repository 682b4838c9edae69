//! The page of a run. It leaves out `samples`, so it holds no value and can be passed around.

use std::collections::HashSet;

use query_audit_shared::audit::Timeline;
use query_audit_shared::config::FailOn;
use query_audit_shared::report::terminal::{counted, thousands};
use query_audit_shared::report::{RunFile, RunTest, Verdict, run_text, text};
use query_audit_shared::rows::{SchemaChangeRow, State, StatementRow};
use serde::Serialize;

use super::app::{App, Figure, Finding, RuleText, describe_run, rule_texts};
use crate::formats::figures::duration;
use crate::formats::{Format, GroupBy, Printable, Report, Style};

#[derive(Serialize)]
struct Data<'a> {
    group_by: Option<GroupBy>,
    rules: Vec<RuleText>,
    findings: Vec<Finding<'a>>,
    statements: Vec<&'a StatementRow>,
    tests: &'a [RunTest],
    timeline: &'a Timeline,
    test_findings: &'a [(String, String)],
    schema_changes: &'a [SchemaChangeRow],
    notes: Vec<String>,
    stale: Vec<String>,
}

pub fn run(report: &Report) -> String {
    let run = report.run;
    let unsuppressed = run.all_findings().filter(|&(_, state)| state != State::Suppressed);
    let suppressed = run.suppressed.iter().map(|row| Finding {
        row: &row.finding,
        state: row.state.name(),
        reason: row.reason.as_deref(),
    });
    let findings: Vec<_> =
        unsuppressed.map(|(row, state)| Finding { row, state: state.name(), reason: None }).chain(suppressed).collect();
    let (heading, remark) = opening(run);
    App {
        context: describe_run(&run.run, run.server, run.started_at),
        verdict: run.verdict,
        heading,
        remark,
        figures: figures(run),
        fallback: report.render(Format::Text, Style::default()),
        data: Data {
            group_by: report.group_by,
            rules: rule_texts(&findings),
            findings,
            statements: run.statements.iter().map(|statement| &statement.row).collect(),
            tests: &run.tests,
            timeline: &run.timeline,
            test_findings: &run.test_findings,
            schema_changes: &run.schema_changes,
            notes: run_text::notes(run),
            stale: run.stale.iter().map(run_text::stale).collect(),
        },
        modules: &[include_str!("page/timeline.js"), include_str!("page/run_index.js"), include_str!("page/run.js")],
    }
    .render()
}

fn opening(run: &RunFile) -> (String, String) {
    if run.verdict == Verdict::Incomplete {
        return ("This run cannot be trusted".into(), run.problem.clone().unwrap_or_default());
    }
    let failing: HashSet<_> =
        run.findings.iter().filter(|it| run.fail_on.fails(it.severity)).map(|it| &it.id).collect();
    let tests: HashSet<_> =
        run.test_findings.iter().filter(|(_, id)| failing.contains(id)).map(|(test, _)| test).collect();
    let remark = match (failing.len() as u64, tests.len() as u64) {
        _ if run.fail_on == FailOn::Never => "With fail_on set to never, no finding fails the run".into(),
        (0, _) => "Nothing fails the run".into(),
        (findings, 0) => format!("The run fails on {}", counted(findings, "finding")),
        (findings, tests) => {
            format!("The run fails on {}, met in {}", counted(findings, "finding"), counted(tests, "test"))
        }
    };
    (text::totals(&run.findings.iter().collect::<Vec<_>>()), format!("{remark}{}.", run_text::asides(run)))
}

fn figures(run: &RunFile) -> Vec<Figure> {
    let statements = || run.statements.iter().map(|statement| &statement.row);
    let tables: HashSet<_> =
        statements().flat_map(|row| row.tables.split(", ")).filter(|name| !name.is_empty()).collect();
    let figures = [
        ("Tests", thousands(run.tests.len() as u64)),
        ("Calls", thousands(run.calls)),
        ("Statements", thousands(run.statements.len() as u64)),
        ("Tables", thousands(tables.len() as u64)),
        ("Database time", duration(statements().fold(0.0, |total, row| total + row.total_ms))),
    ];
    let known = figures.into_iter().skip(usize::from(run.tests.is_empty()));
    known.map(|(name, value)| Figure { name, value, change: None }).collect()
}
