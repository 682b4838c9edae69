//! A comparison for a pull request: the verdict, the totals and the headlines, with the evidence folded away.

use query_audit_shared::compare::{Comparison, DiffPart, Edit};
use query_audit_shared::report::excerpt::shortened;
use query_audit_shared::report::terminal::Tone;
use query_audit_shared::rules::Severity;

use super::{Story, conclusion, diff_parts, introduced, machine_note, sections, stories};
use crate::formats::markdown::{Document, Markdown, badge, code, prose};
use crate::formats::table::Table;

impl Document for Comparison {
    fn write(&self, out: &mut Markdown) {
        out.verdict(self.verdict, &conclusion(self), self.problem.as_deref());
        out.table(&sections::totals(self));
        out.each(&stories(self), story);
        out.folded("Changed statements", self.changed.len(), |out| {
            out.each(&self.changed, |out, change| diff(out, &change.diff));
        });
        let notes = introduced(self).into_iter().filter(|finding| finding.severity == Severity::Info);
        let notes = ("Info findings introduced", Table::of_findings(notes, out.most));
        for (title, table) in sections::all(self, out.most, out.all).into_iter().chain([notes]) {
            out.folded(title, table.len(), |out| out.table(&table));
        }
        machine_note(self).iter().for_each(|note| out.block(format!("Note: {note}.")));
    }
}

fn story(out: &mut Markdown, story: &Story) {
    match *story {
        Story::Finding(finding, headline) => out.finding(finding, headline.map(|headline| &*headline.text)),
        Story::Change(headline, parts) => {
            out.block(format!(
                "{} {}: {}",
                badge(headline.severity),
                code(headline.kind.name()),
                prose(&headline.text)
            ));
            if !parts.is_empty() {
                diff(out, parts);
            } else if let Some(statement) = &headline.statement {
                let statement = if out.all { statement.to_string() } else { shortened(statement) };
                out.fence("sql", |lines| lines.say(Tone::Plain, statement));
            }
        }
    }
}

fn diff(out: &mut Markdown, diff: &[DiffPart]) {
    out.fence("diff", |lines| {
        for (sign, absent) in [("- ", Edit::Added), ("+ ", Edit::Removed)] {
            let parts = diff_parts(diff, lines.style.all).filter(|&(edit, _)| edit != absent);
            lines.say(Tone::Plain, parts.fold(sign.to_owned(), |line, (_, text)| line + &text));
        }
    });
}
