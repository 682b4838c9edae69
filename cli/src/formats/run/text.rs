//! A run for a terminal.

use query_audit_shared::report::terminal::{Style, Terminal, Tone};
use query_audit_shared::report::{RunFile, run_text, text};
use query_audit_shared::rules::Severity;

use super::Report;
use crate::formats::groups::{self, GroupBy};
use crate::formats::table::SEE_ALL;

/// What is shown without `--all`.
const GROUPS: usize = 10;
const FINDINGS_OF_A_GROUP: usize = 3;
const OVERVIEW_ROWS: usize = 50;

pub fn render(report: &Report, style: Style) -> String {
    let (run, mut out) = (report.run, Terminal::new(style));
    match report.group_by {
        Some(by) => grouped(&mut out, run, by),
        None => {
            run_text::findings(&mut out, &run.findings.iter().collect::<Vec<_>>(), run_text::USUAL_FINDINGS, SEE_ALL)
        }
    }
    run_text::ending(&mut out, run);
    out.finish()
}

fn grouped(out: &mut Terminal, run: &RunFile, by: GroupBy) {
    let groups = groups::group(run, by);
    let all = out.style.all;
    for group in
        groups.iter().filter(|group| all || group.findings[0].severity != Severity::Info).take(out.style.most(GROUPS))
    {
        let totals = format!(": {}", text::totals(&group.findings));
        out.line([(Tone::Faint, "== "), (Tone::Strong, &group.title(by)), (Tone::Plain, &totals)]);
        out.gap();
        run_text::findings(out, &group.findings, FINDINGS_OF_A_GROUP, SEE_ALL);
        out.gap();
    }
    if !groups.is_empty() {
        groups::overview(&groups, by, out.style.most(OVERVIEW_ROWS)).print(out);
    }
}
