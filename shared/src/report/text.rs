//! Findings as text, for the server's own messages and for the command.

use std::collections::{BTreeMap, BTreeSet};

use super::excerpt::Excerpt;
use super::terminal::{Style, Terminal, Tone, counted, printable, width};
use crate::rows::{FindingRow, TestRow};
use crate::rules::Severity;

const UNPARSED: &str = "unparsed-statement";
pub const GUTTER: &str = "   | ";
pub(super) const SEE_THE_VIEW: &str = "see query_audit.findings";

/// Errors and warnings are shown whole; info findings are only counted.
pub(super) fn of_test(test: &TestRow, findings: &[FindingRow]) -> String {
    let mut out = Terminal::new(Style::default());
    let all: Vec<_> = findings.iter().collect();
    super::run_text::findings(&mut out, &all, usize::MAX, SEE_THE_VIEW);
    let conclusion = format!("{} in {}{}", totals(&all), counted(test.calls, "call"), unparsed(findings));
    out.verdict(test.verdict, test.problem.as_deref(), &conclusion);
    out.finish()
}

/// One line with the count and the worst of the findings that fail a run, and the first few in full.
pub fn failure(findings: &[FindingRow]) -> Option<(String, String)> {
    let headlines: Vec<_> = findings.iter().take(3).map(headline).collect();
    let message = format!("query_audit has {}: {}", counted(findings.len() as u64, "finding"), headlines.join("; "));
    (!findings.is_empty()).then(|| (printable(&message), plain(findings.iter().take(5))))
}

/// Each finding's block, without colour.
fn plain<'a>(findings: impl IntoIterator<Item = &'a FindingRow>) -> String {
    let mut out = Terminal::new(Style::default());
    findings.into_iter().for_each(|finding| block(&mut out, finding));
    out.finish().trim_end().to_owned()
}

fn label(finding: &FindingRow) -> String {
    format!("{}[{}]", finding.severity.name(), finding.rule)
}

pub fn headline(finding: &FindingRow) -> String {
    format!("{}: {}", label(finding), finding.detail)
}

/// The origin and the tests, as far as they are known.
pub fn place(finding: &FindingRow) -> Option<String> {
    let tests = finding.first_test.as_ref().map(|first| match finding.test_count {
        0 | 1 => first.to_string(),
        count => format!("{first} and {}", counted(count - 1, "more test")),
    });
    match (&finding.origin, tests) {
        (Some(origin), Some(tests)) => Some(format!("{origin} ({tests})")),
        (origin, tests) => origin.as_deref().map(str::to_owned).or(tests),
    }
}

pub fn block(out: &mut Terminal, finding: &FindingRow) {
    noted_block(out, finding, None);
}

pub fn noted_block(out: &mut Terminal, finding: &FindingRow, note: Option<&str>) {
    out.line([(Tone::Alert(finding.severity), label(finding)), (Tone::Strong, format!(": {}", finding.detail))]);
    if let Some(place) = place(finding) {
        out.line([(Tone::Faint, "  --> "), (Tone::Plain, &place)]);
    }
    statements(out, finding, GUTTER);
    note.iter().for_each(|note| out.line([(Tone::Strong, "   = note: "), (Tone::Plain, note)]));
    fix(out, finding, "   = fix: ");
    out.gap();
}

pub fn fix(out: &mut Terminal, finding: &FindingRow, label: &str) {
    let indent = " ".repeat(label.len());
    for (number, line) in finding.fix.lines().enumerate() {
        out.line([if number == 0 { (Tone::Good, label) } else { (Tone::Plain, &*indent) }, (Tone::Plain, line)]);
    }
}

/// The parent and the statement, with its faulty part underlined: by the terminal, or else with carets.
pub fn statements(out: &mut Terminal, finding: &FindingRow, gutter: &str) {
    let excerpt = if out.style.all { Excerpt::whole } else { Excerpt::short };
    if let Some(parent) = &finding.parent_statement {
        out.line([(Tone::Faint, format!("{gutter}parent  ")), (Tone::Plain, excerpt(parent, None).after)]);
    }
    let Some(statement) = &finding.statement else { return };
    let Excerpt { before, fault, after } = excerpt(statement, finding.whereabouts.span.clone());
    let count = format!("x{:<6} ", finding.occurrences);
    let indent = " ".repeat(count.len() + width(&before));
    out.line([
        (Tone::Faint, gutter),
        (Tone::Faint, &count),
        (Tone::Plain, &before),
        (Tone::Fault(finding.severity), &fault),
        (Tone::Plain, &after),
    ]);
    if !fault.is_empty() && !out.style.colour {
        out.say(Tone::Plain, format!("{gutter}{indent}{}", "^".repeat(width(&fault))));
    }
}

/// The indexes that several findings ask for, each once, and how many findings ask.
pub fn advised_indexes<'a>(findings: &[&'a FindingRow]) -> Option<(BTreeSet<&'a str>, usize)> {
    let fixes: Vec<_> = findings.iter().map(|finding| &*finding.fix).filter(|fix| fix.starts_with("CREATE ")).collect();
    (fixes.len() > 1).then(|| (fixes.iter().copied().collect(), fixes.len()))
}

pub(super) fn index_advice(out: &mut Terminal, findings: &[&FindingRow]) {
    let Some((indexes, fixed)) = advised_indexes(findings) else { return };
    out.say(Tone::Strong, format!("these indexes would fix {fixed} of the findings above:"));
    indexes.iter().for_each(|index| out.say(Tone::Plain, format!("  {index}")));
    out.gap();
}

/// As in `2 filesort, 1 select-all`.
pub(super) fn by_rule(findings: &[&FindingRow]) -> String {
    let mut counts = BTreeMap::new();
    findings.iter().for_each(|finding| *counts.entry(&finding.rule).or_insert(0) += 1);
    counts.iter().map(|(rule, count)| format!("{count} {rule}")).collect::<Vec<_>>().join(", ")
}

pub fn count_of(findings: &[&FindingRow], severity: Severity) -> u64 {
    findings.iter().filter(|finding| finding.severity == severity).count() as u64
}

/// As in `1 error, 0 warnings`.
pub fn totals(findings: &[&FindingRow]) -> String {
    [Severity::Error, Severity::Warning]
        .map(|severity| counted(count_of(findings, severity), severity.name()))
        .join(", ")
}

/// The end of a summary line, if some statements were not judged.
pub(super) fn unparsed<'a>(findings: impl IntoIterator<Item = &'a FindingRow>) -> String {
    match findings.into_iter().filter(|finding| &*finding.rule == UNPARSED).count() {
        0 => String::new(),
        count => format!("; {} could not be analysed", counted(count as u64, "statement")),
    }
}
