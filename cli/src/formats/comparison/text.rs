//! A comparison for a terminal, which shows the end: the evidence first, then the headlines and the verdict.

use query_audit_shared::compare::{Comparison, DiffPart, Edit};
use query_audit_shared::report::excerpt::shortened;
use query_audit_shared::report::terminal::{Style, Terminal, Tone, thousands};
use query_audit_shared::report::{run_text, text};
use query_audit_shared::rules::Severity;

use super::{Story, conclusion, diff_parts, introduced, machine_note, sections, stories};
use crate::formats::table::{SEE_ALL, print_left_out};

/// What is shown without `--all`.
const ROWS: usize = 5;

pub fn render(comparison: &Comparison, style: Style) -> String {
    let mut out = Terminal::new(style);
    for (title, table) in sections::all(comparison, style.most(ROWS), style.all) {
        heading(&mut out, title, table.len());
        table.print(&mut out);
    }
    changed(&mut out, comparison);
    headlines(&mut out, comparison);
    sections::totals(comparison).print(&mut out);
    machine_note(comparison).iter().for_each(|note| out.line([(Tone::Strong, "note: "), (Tone::Plain, note)]));
    out.verdict(comparison.verdict, comparison.problem.as_deref(), &conclusion(comparison));
    out.finish()
}

fn heading(out: &mut Terminal, title: &str, count: usize) {
    out.line([(Tone::Strong, title), (Tone::Faint, &format!(" ({})", thousands(count as u64)))]);
}

fn changed(out: &mut Terminal, comparison: &Comparison) {
    let (changes, most) = (&comparison.changed, out.style.most(ROWS));
    if !changes.is_empty() {
        heading(out, "Changed statements", changes.len());
    }
    for change in changes.iter().take(most) {
        diff(out, "  ", &change.diff);
        let [calls, rows, mean, p95] = sections::movement(&change.row);
        let times = if change.row.reliable { format!(", mean {mean}, p95 {p95}") } else { String::new() };
        out.say(Tone::Faint, format!("    calls {calls}, rows {rows}{times}"));
    }
    print_left_out(out, changes.len().saturating_sub(most));
    out.gap();
}

/// Marked as `git diff --word-diff` marks it.
fn diff(out: &mut Terminal, gutter: &str, diff: &[DiffPart]) {
    let parts = diff_parts(diff, out.style.all).map(|(edit, text)| match edit {
        Edit::Same => (Tone::Plain, text),
        Edit::Removed => (Tone::BAD, format!("[-{text}-]")),
        Edit::Added => (Tone::Good, format!("{{+{text}+}}")),
    });
    out.line([(Tone::Faint, gutter.to_owned())].into_iter().chain(parts));
}

fn headlines(out: &mut Terminal, comparison: &Comparison) {
    let (stories, most) = (stories(comparison), out.style.most(run_text::USUAL_FINDINGS));
    for story in stories.iter().take(most) {
        match *story {
            Story::Finding(finding, headline) => {
                text::noted_block(out, finding, headline.map(|headline| &*headline.text))
            }
            Story::Change(headline, parts) => {
                let label = format!("{}[{}]", headline.severity.name(), headline.kind.name());
                out.line([(Tone::Alert(headline.severity), label), (Tone::Strong, format!(": {}", headline.text))]);
                if !parts.is_empty() {
                    diff(out, text::GUTTER, parts);
                } else if let Some(statement) = &headline.statement {
                    let statement = if out.style.all { statement.to_string() } else { shortened(statement) };
                    out.line([(Tone::Faint, text::GUTTER), (Tone::Plain, &statement)]);
                }
                out.gap();
            }
        }
    }
    print_left_out(out, stories.len().saturating_sub(most));
    let notes: Vec<_> =
        introduced(comparison).into_iter().filter(|finding| finding.severity == Severity::Info).collect();
    run_text::findings(out, &notes, 0, SEE_ALL);
    out.gap();
}
