//! A run for a pull request: the verdict first, then what to fix, and the rest folded away.

use query_audit_shared::report::run_text::{conclusion, notes, stale};
use query_audit_shared::report::terminal::Tone;
use query_audit_shared::report::text;
use query_audit_shared::rows::FindingRow;
use query_audit_shared::rules::Severity;

use super::Report;
use crate::formats::groups;
use crate::formats::markdown::{Document, Markdown, code, prose};
use crate::formats::table::{Cell, Table};

impl Document for Report<'_> {
    fn write(&self, out: &mut Markdown) {
        let run = self.run;
        out.verdict(run.verdict, &conclusion(run), run.problem.as_deref());
        match self.group_by {
            None => findings(out, &run.findings.iter().collect::<Vec<_>>()),
            Some(by) => {
                let groups = groups::group(run, by);
                out.table(&groups::overview(&groups, by, out.most));
                for group in groups.iter().take(out.most) {
                    out.block(format!("### {}: {}", code(&group.title(by)), text::totals(&group.findings)));
                    findings(out, &group.findings);
                }
            }
        }
        let (acknowledged, suppressed) = (&run.acknowledged, run.suppressed.iter().map(|row| &row.finding));
        let gone = Table::of(&["finding"], &run.stale, out.most, |row| vec![Cell::Name(stale(row))]);
        for (title, table) in [
            ("Acknowledged", Table::of_findings(acknowledged, out.most)),
            ("Suppressed", Table::of_findings(suppressed, out.most)),
            ("In the baseline, but not in this run", gone),
        ] {
            out.folded(title, table.len(), |out| out.table(&table));
        }
        out.each(&notes(run), |out, note| out.block(format!("Note: {}", prose(note))));
    }
}

fn findings(out: &mut Markdown, findings: &[&FindingRow]) {
    let (notes, serious): (Vec<_>, Vec<_>) =
        findings.iter().copied().partition(|finding| finding.severity == Severity::Info);
    out.each(&serious, |out, finding: &&FindingRow| out.finding(finding, None));
    if let Some((indexes, fixed)) = text::advised_indexes(&serious[..serious.len().min(out.most)]) {
        out.block(format!("These indexes would fix {fixed} of the findings above:"));
        out.fence("sql", |lines| indexes.iter().for_each(|index| lines.say(Tone::Plain, index)));
    }
    out.folded("Info", notes.len(), |out| out.table(&Table::of_findings(notes.iter().copied(), out.most)));
}
