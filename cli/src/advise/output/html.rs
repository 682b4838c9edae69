//! The report as one page, with each statement's two plans side by side.

use super::{compared, figure, line};
use crate::advise::plan::Step;
use crate::advise::report::{Outcome, Report, ShapeReport, name_of};
use crate::formats::html::{Page, escape};

const CSS: &str = "
.plans { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(24rem, 100%), 1fr)); gap: 1rem; }
.plans > div { min-width: 0; }
.plans pre { white-space: pre; overflow-x: auto; }
.plans del, .plans ins { text-decoration: none; font-weight: 600; }
.plans del { background: rgb(220 60 60 / 0.16); }
.plans ins { background: rgb(40 170 90 / 0.2); }
.shape { margin-top: 1rem; padding: 1rem 1.25rem; }
.shape > h2 { margin-top: 0; }
";

pub fn page(report: &Report) -> String {
    let (shown, others) = report.in_order();
    let (tone, badge) = if report.problem.is_some() { ("warning", "incomplete") } else { ("good", "complete") };
    let remarks = report.problem.iter().cloned().chain(report.asides());
    let remarks: String = remarks.map(|remark| format!("<p>{}</p>", escape(&remark))).collect();
    let mut body = format!(
        "<section class='card verdict {tone}'><span class='badge'>{badge}</span><h1>{}</h1>{remarks}</section>\n",
        escape(&report.conclusion())
    );
    body.extend(shown.into_iter().map(|each| shape(report, each)));
    if !others.is_empty() {
        let row =
            |shape: &ShapeReport| [name_of(shape.outcome), shape.title(), shape.statement.clone(), shape.headline()];
        body += "<h2>Left alone</h2>";
        body += &table(["Outcome", "Name", "Statement", "Because"], others.into_iter().map(row));
    }
    let engine = report.server.map_or("", |server| server.engine.title());
    Page {
        title: "query_audit advice",
        context: &format!("Advice for {engine}"),
        body: &body,
        css: CSS,
        ..Page::default()
    }
    .render()
}

fn shape(report: &Report, shape: &ShapeReport) -> String {
    let tone = match shape.outcome {
        Outcome::Advised => "good",
        Outcome::Failed => "warning",
        _ => "info",
    };
    let pre = |lines: &[String]| format!("<pre>{}</pre>", escape(&lines.join("\n")));
    let mut html = format!(
        "<section class='card shape'><h2><span class='badge {tone}'>{}</span> {}</h2><p>{}</p>{}",
        name_of(shape.outcome),
        escape(&shape.title()),
        escape(&shape.headline()),
        pre(std::slice::from_ref(&shape.statement)),
    );
    if let Some(advice) = &shape.advice {
        html += &format!("<h3>Advice</h3>{}", pre(&report.sql(advice)));
    }
    for other in &shape.alternatives {
        html += &format!("<h3>Or, {} times as fast</h3>{}", figure(other.ratio), pre(&report.sql(&other.advice)));
    }
    let (before, after) = (&shape.plan_before, &shape.plan_after);
    let first = if after.is_empty() { "Plan" } else { "Before" };
    html += &format!(
        "<div class='plans'>{}{}</div>",
        plan(first, "del", before, after),
        plan("After", "ins", after, before)
    );

    let values = shape.values.iter().zip(1..).map(|(value, number)| {
        let made_up = if shape.synthetic_values { " (made up)" } else { "" };
        let rows = value.rows.map(|rows| rows.to_string()).unwrap_or_default();
        [value.name.clone().unwrap_or(format!("{number}{made_up}")), value.timing(), rows]
    });
    html += &table(["Value", "Time", "Rows"], values);
    let findings =
        shape.findings.iter().map(|one| [one.rule.clone(), one.fix.clone(), name_of(one.verdict), one.reason.clone()]);
    html += &table(["Finding", "Fix", "Verdict", "Because"], findings);
    html += &table(["Note", "Step"], shape.notes.iter().map(|note| [note.kind.clone(), note.detail.clone()]));
    if !shape.tried.is_empty() {
        let mut tried: Vec<_> = shape.tried.iter().collect();
        tried.sort_by(|a, b| a.ms.unwrap_or(f64::MAX).total_cmp(&b.ms.unwrap_or(f64::MAX)));
        let rows =
            tried.iter().map(|one| [one.candidate.clone(), one.ms.map(figure).unwrap_or_default(), one.reason.clone()]);
        let rows = table(["Candidate", "Fastest run, ms", "Result"], rows);
        html += &format!("<details><summary>What was tried ({})</summary>{rows}</details>", tried.len());
    }
    html + "</section>\n"
}

/// The steps that the other plan lacks are inside the element `mark`.
fn plan(title: &str, mark: &str, steps: &[Step], other: &[Step]) -> String {
    let lines = compared(steps, other).into_iter().map(|(step, is_changed)| {
        let text = escape(&line(step));
        if is_changed { format!("<{mark}>{text}</{mark}>") } else { text }
    });
    let lines = lines.collect::<Vec<_>>().join("&#10;");
    if steps.is_empty() { String::new() } else { format!("<div><h3>{title}</h3><pre>{lines}</pre></div>") }
}

/// Nothing, if there is no row.
fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let cells = |row: [String; N]| row.map(|cell| format!("<td>{}</td>", escape(&cell))).concat();
    let rows: String = rows.map(|row| format!("<tr>{}</tr>", cells(row))).collect();
    let header = header.map(|title| format!("<th>{title}</th>")).concat();
    match rows.is_empty() {
        true => rows,
        false => {
            format!("<div class='scroll'><table><thead><tr>{header}</tr></thead><tbody>{rows}</tbody></table></div>")
        }
    }
}
