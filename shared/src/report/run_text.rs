//! A whole run as text. A terminal shows the end, so the verdict comes last.

use super::terminal::{Style, Terminal, Tone, counted, thousands};
use super::{RunFile, text};
use crate::rows::{BaselineRow, FindingRow, SuppressionRow};
use crate::rules::Severity;

/// The findings that are shown whole, unless all are asked for.
pub const USUAL_FINDINGS: usize = 25;

/// As the server gives it to an adapter.
pub fn plain(run: &RunFile) -> String {
    let mut out = Terminal::new(Style::default());
    findings(&mut out, &run.findings.iter().collect::<Vec<_>>(), USUAL_FINDINGS, text::SEE_THE_VIEW);
    ending(&mut out, run);
    out.finish()
}

/// The first `most` errors and warnings whole, and a count of all else, with a `hint` of where to see that.
pub fn findings(out: &mut Terminal, findings: &[&FindingRow], most: usize, hint: &str) {
    let (mut shown, notes): (Vec<_>, Vec<_>) =
        findings.iter().copied().partition(|finding| out.style.all || finding.severity != Severity::Info);
    let more = shown.split_off(out.style.most(most).min(shown.len()));
    shown.iter().for_each(|finding| text::block(out, finding));
    text::index_advice(out, &shown);
    for (label, hidden) in [(format!("{} more: ", thousands(more.len() as u64)), more), ("info: ".into(), notes)] {
        if !hidden.is_empty() {
            out.line([
                (Tone::Strong, label),
                (Tone::Plain, text::by_rule(&hidden)),
                (Tone::Faint, format!(" ({hint})")),
            ]);
        }
    }
}

/// All that follows the open findings.
pub fn ending(out: &mut Terminal, run: &RunFile) {
    if out.style.all {
        for finding in &run.acknowledged {
            out.say(Tone::Faint, format!("acknowledged: {}", text::headline(finding)));
        }
        for row in &run.suppressed {
            let reason = row.reason.as_deref().unwrap_or_default();
            out.say(Tone::Faint, format!("suppressed: {} ({reason})", text::headline(&row.finding)));
        }
    }
    for row in run.stale.iter().take(out.style.most(5)) {
        out.line([(Tone::Good, "no longer occurs: "), (Tone::Plain, &stale(row))]);
    }
    notes(run).iter().for_each(|note| out.line([(Tone::Strong, "note: "), (Tone::Plain, note)]));
    out.verdict(run.verdict, run.problem.as_deref(), &conclusion(run));
}

pub fn stale(row: &BaselineRow) -> String {
    let names: Vec<_> = [&row.table_name, &row.column_name].into_iter().flatten().map(String::as_str).collect();
    let subject = if names.is_empty() { String::new() } else { format!(" on \"{}\"", names.join(".")) };
    let statement = row.statement.as_ref().map(|statement| format!(": {statement}")).unwrap_or_default();
    format!("{}{subject}{statement}", row.rule)
}

/// What a reader should know besides the findings.
pub fn notes(run: &RunFile) -> Vec<String> {
    let mut notes: Vec<_> =
        run.suppressions.iter().filter(|suppression| suppression.matches == 0).map(unused).collect();
    let missing =
        [(run.stale.len(), "finding"), (run.stale_tests.len(), "test")].into_iter().filter(|&(count, _)| count > 0);
    let missing: Vec<_> = missing.map(|(count, noun)| counted(count as u64, noun)).collect();
    if !missing.is_empty() {
        let missing = missing.join(" and ");
        notes.push(format!(
            "this run lacks {missing} of the baseline: after a whole run, \"query-audit baseline\" updates it"
        ));
    }
    if run.unjudged_calls > 0 {
        notes.push(format!("{} outside tests counted but not judged", counted(run.unjudged_calls, "call")));
    }
    notes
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
    format!("a suppression matched nothing: {} ({})", given.join(", "), suppression.reason)
}

/// As in `1 error, 0 warnings in 212 tests, 9,310 calls`.
pub fn conclusion(run: &RunFile) -> String {
    let tests =
        if run.tests.is_empty() { String::new() } else { format!("{}, ", counted(run.tests.len() as u64, "test")) };
    let totals = text::totals(&run.findings.iter().collect::<Vec<_>>());
    format!("{totals} in {tests}{}{}", counted(run.calls, "call"), asides(run))
}

/// What the verdict does not count, each after a semicolon.
pub fn asides(run: &RunFile) -> String {
    let states = [(run.acknowledged.len(), "acknowledged"), (run.suppressed.len(), "suppressed")];
    let present = states.into_iter().filter(|&(count, _)| count > 0);
    let states: String = present.map(|(count, state)| format!("; {} {state}", thousands(count as u64))).collect();
    states + &text::unparsed(run.findings.iter().chain(&run.acknowledged))
}
