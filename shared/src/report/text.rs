//! The text report. Errors and warnings are shown whole; info findings are only counted.

use std::collections::{BTreeMap, BTreeSet};

use super::RunFile;
use crate::rules::Severity;
use crate::views::{FindingRow, SuppressionRow, TestRow};

const UNPARSED: &str = "unparsed-statement";
/// A longer select list is shown as `...`, and a longer statement is cut.
const SELECT_LIST_CHARS: usize = 40;
const STATEMENT_CHARS: usize = 400;

pub fn text(run: &RunFile) -> String {
    let mut lines = body(&run.findings);
    lines.extend(run.suppressions.iter().filter(|suppression| suppression.matches == 0).map(unused));
    if run.unjudged_calls > 0 {
        lines.push(format!("note: {} outside tests counted but not judged", counted(run.unjudged_calls, "call")));
    }
    lines.extend(run.problem.iter().map(|problem| format!("incomplete: {problem}")));
    let tests =
        if run.tests.is_empty() { String::new() } else { format!("{}, ", counted(run.tests.len() as u64, "test")) };
    let suppressed =
        if run.suppressed.is_empty() { String::new() } else { format!("; {} suppressed", run.suppressed.len()) };
    lines.push(format!(
        "{} in {tests}{}{suppressed}{}",
        totals(&run.findings),
        counted(run.calls, "call"),
        unparsed(&run.findings)
    ));
    printable(&lines)
}

pub(super) fn of_test(test: &TestRow, findings: &[FindingRow]) -> String {
    let mut lines = body(findings);
    lines.extend(test.problem.iter().map(|problem| format!("incomplete: {problem}")));
    lines.push(format!("{} in {}{}", totals(findings), counted(test.calls, "call"), unparsed(findings)));
    printable(&lines)
}

/// One line with the count and the worst of the findings that fail a run, and the first few in full.
pub fn failure(findings: &[FindingRow]) -> Option<(String, String)> {
    let headlines: Vec<_> = findings.iter().take(3).map(headline).collect();
    let message = format!("query_audit has {}: {}", counted(findings.len() as u64, "finding"), headlines.join("; "));
    let detail: Vec<_> = findings.iter().take(5).flat_map(block).collect();
    (!findings.is_empty())
        .then(|| (printable(&[message]).trim_end().to_owned(), printable(&detail).trim_end().to_owned()))
}

fn body(findings: &[FindingRow]) -> Vec<String> {
    let (notes, serious): (Vec<_>, Vec<_>) = findings.iter().partition(|finding| finding.severity == Severity::Info);
    let mut lines: Vec<_> = serious.iter().copied().flat_map(block).collect();
    lines.extend(index_advice(&serious));
    let mut by_rule = BTreeMap::new();
    notes.iter().for_each(|finding| *by_rule.entry(&finding.rule).or_insert(0) += 1);
    if !by_rule.is_empty() {
        let counts: Vec<_> = by_rule.iter().map(|(rule, count)| format!("{count} {rule}")).collect();
        lines.push(format!("info: {} (see query_audit.findings, or --format json)", counts.join(", ")));
    }
    lines
}

/// The indexes that several findings ask for, each once, to be pasted together.
fn index_advice(findings: &[&FindingRow]) -> Vec<String> {
    let fixes: Vec<_> = findings.iter().map(|finding| &finding.fix).filter(|fix| fix.starts_with("CREATE ")).collect();
    if fixes.len() < 2 {
        return Vec::new();
    }
    let statements: BTreeSet<_> = fixes.iter().map(|fix| format!("  {fix}")).collect();
    let heading = format!("these indexes would fix {} of the findings above:", fixes.len());
    [heading].into_iter().chain(statements).chain([String::new()]).collect()
}

fn headline(finding: &FindingRow) -> String {
    format!("{}[{}]: {}", finding.severity.name(), finding.rule, finding.detail)
}

fn block(finding: &FindingRow) -> Vec<String> {
    let tests = finding.first_test.as_ref().map(|first| match finding.test_count {
        0 | 1 => first.to_string(),
        count => format!("{first} and {}", counted(count - 1, "more test")),
    });
    let place = match (&finding.origin, tests) {
        (Some(origin), Some(tests)) => Some(format!("{origin} ({tests})")),
        (origin, tests) => origin.as_deref().map(str::to_owned).or(tests),
    };
    let mut lines = vec![headline(finding)];
    lines.extend(place.map(|place| format!("  --> {place}")));
    lines.extend(finding.parent_statement.iter().map(|parent| format!("   | parent  {}", shortened(parent))));
    lines.extend(
        finding.statement.iter().map(|statement| format!("   | x{:<6} {}", finding.occurrences, shortened(statement))),
    );
    let prefixes = std::iter::once("   = fix:").chain(std::iter::repeat("         "));
    lines.extend(prefixes.zip(finding.fix.lines()).map(|(prefix, line)| format!("{prefix} {line}")));
    lines.push(String::new());
    lines
}

fn shortened(statement: &str) -> String {
    let long_list = statement.strip_prefix("SELECT ").and_then(|rest| rest.split_once(" FROM ")).filter(|(list, _)| {
        list.len() > SELECT_LIST_CHARS
            && list.matches('(').count() == list.matches(')').count()
            && !list.contains("SELECT")
    });
    let mut short = long_list.map_or_else(|| statement.to_owned(), |(_, rest)| format!("SELECT ... FROM {rest}"));
    if let Some((cut, _)) = short.char_indices().nth(STATEMENT_CHARS) {
        short.replace_range(cut.., " ...");
    }
    short
}

fn unused(suppression: &SuppressionRow) -> String {
    let SuppressionRow { rule, code, table, column, origin, test, fingerprint, .. } = suppression;
    let keys = [
        ("rule", rule),
        ("code", code),
        ("table", table),
        ("column", column),
        ("origin", origin),
        ("test", test),
        ("fingerprint", fingerprint),
    ];
    let given: Vec<_> = keys.iter().filter_map(|(key, glob)| Some(format!("{key} = {:?}", glob.as_ref()?))).collect();
    format!("note: a suppression matched nothing: {} ({})", given.join(", "), suppression.reason)
}

fn totals(findings: &[FindingRow]) -> String {
    let count = |severity| findings.iter().filter(|finding| finding.severity == severity).count() as u64;
    format!("{}, {}", counted(count(Severity::Error), "error"), counted(count(Severity::Warning), "warning"))
}

fn unparsed(findings: &[FindingRow]) -> String {
    match findings.iter().filter(|finding| &*finding.rule == UNPARSED).count() {
        0 => String::new(),
        count => format!("; {} could not be analysed", counted(count as u64, "statement")),
    }
}

/// As in `9,310 calls`.
pub fn counted(count: u64, noun: &str) -> String {
    let mut digits = count.to_string();
    (1..digits.len()).rev().skip(2).step_by(3).for_each(|at| digits.insert(at, ','));
    format!("{digits} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A line break or terminal escape in a user's name must stay text, and cannot pass for a line of ours.
fn printable(lines: &[String]) -> String {
    let mut text = String::new();
    for line in lines {
        line.chars().for_each(|letter| {
            if letter.is_control() { text.extend(letter.escape_default()) } else { text.push(letter) }
        });
        text.push('\n');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_have_separators_and_plurals() {
        let counts = [1, 999, 9310, 1_234_567].map(|count| counted(count, "call"));
        assert_eq!(counts, ["1 call", "999 calls", "9,310 calls", "1,234,567 calls"]);
    }

    #[test]
    fn only_a_long_plain_select_list_is_left_out() {
        assert_eq!(shortened(&format!("SELECT {}a FROM t", "column, ".repeat(9))), "SELECT ... FROM t");
        let nested = format!("SELECT {}(SELECT a FROM u) FROM t", "column, ".repeat(9));
        assert_eq!(shortened(&nested), nested);
    }

    #[test]
    fn control_characters_stay_text() {
        assert_eq!(printable(&["a\n::error\x1b[2J".to_owned()]), "a\\n::error\\u{1b}[2J\n");
    }
}
