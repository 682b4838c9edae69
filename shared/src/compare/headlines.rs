//! What a reviewer should see first. Two runs of the same code have nothing of the kind.

use foldhash::HashMap;
use indexmap::IndexMap;

use super::latency::{Machine, is_reliable};
use super::statements::{Pair, Statements};
use super::{ChangeKind, Comparison, Evidence, Headline, HeadlineKind};
use crate::report::{RunFile, RunStatement, counted};
use crate::rows::{FindingRow, State};
use crate::rules::Severity;

/// Calls in every 1,000.
const N_PLUS_ONE_RATE: f64 = 100.0;
const LOOP_TURNS: u64 = 3;
const TOTAL_TIME_RISE: f64 = 0.25;

pub(super) fn of(
    comparison: &Comparison,
    statements: &Statements,
    candidate: &RunFile,
    machine: &Machine,
) -> Vec<Headline> {
    let mut headlines = loops(statements, candidate);
    headlines.extend(findings(comparison));
    headlines.extend(schema_changes(comparison));
    headlines.extend(write_targets(comparison));
    headlines.extend(slower_statements(&statements.pairs, machine));
    headlines.extend(total_time(comparison, &statements.pairs, machine));
    headlines.extend(shapes(&statements.pairs));
    headlines.sort_by_key(|headline| (headline.kind, headline.severity));
    headlines
}

fn headline(kind: HeadlineKind, severity: Severity, text: String, evidence: Evidence) -> Headline {
    Headline { kind, severity, text, evidence, table_name: None, statement: None }
}

fn about_statement(kind: HeadlineKind, severity: Severity, text: String, pair: Pair) -> Headline {
    let row = &pair.latest().row;
    let fingerprint = row.fingerprint.clone();
    let evidence = match pair.kind() {
        ChangeKind::Changed => Evidence::Changed { fingerprint },
        ChangeKind::Persistent => Evidence::Persistent { fingerprint },
        ChangeKind::New | ChangeKind::Removed => Evidence::New { fingerprint },
    };
    let table_name = Some(row.tables.to_string()).filter(|tables| !tables.is_empty() && !tables.contains(", "));
    Headline { table_name, statement: Some(row.statement.clone()), ..headline(kind, severity, text, evidence) }
}

/// As in `SELECT on "orders", "users"`.
fn described(statement: &RunStatement) -> String {
    let row = &statement.row;
    let verb = row.operation.name().to_uppercase().replace("OTHER", "statement");
    if row.tables.is_empty() { verb } else { format!("{verb} on \"{}\"", row.tables.replace(", ", "\", \"")) }
}

fn loops(statements: &Statements, candidate: &RunFile) -> Vec<Headline> {
    let mut proven = HashMap::<_, (&FindingRow, State)>::default();
    for (finding, state) in candidate.all_findings().filter(|(finding, _)| &*finding.rule == "n-plus-one") {
        proven.entry(finding.fingerprint.as_ref()).or_insert((finding, state));
    }
    // Without `longest_loop`, a call or two for each test is all that can show that it is no loop.
    let may_loop = |statement: &RunStatement| {
        statement.longest_loop.unwrap_or(statement.row.calls / candidate.tests.len().max(1) as u64) >= LOOP_TURNS
    };
    let found = statements.pairs.iter().filter_map(|&pair| {
        let ([before, after], [_, rate]) = (pair.sides(), statements.rates_per_1000(&pair));
        let after = after.filter(|after| rate >= N_PLUS_ONE_RATE && !after.row.tables.is_empty())?;
        // Being paired with a statement that was removed must not hide a new loop.
        let is_news = before.is_none_or(|before| {
            pair.kind() == ChangeKind::Changed && !may_loop(before) && after.row.calls >= 2 * before.row.calls
        });
        let severity = match proven.get(&Some(&after.row.fingerprint)) {
            Some((_, State::Suppressed)) => None,
            Some((finding, _)) => Some(finding.severity),
            None => may_loop(after).then_some(Severity::Warning),
        };
        let (kind, calls) = (pair.kind().name(), counted(after.row.calls, "time"));
        let text = format!("a {kind} {} runs in a loop: {calls}, {rate:.0} of every 1,000 calls", described(after));
        Some(about_statement(HeadlineKind::NPlusOne, severity.filter(|_| is_news)?, text, pair))
    });
    found.collect()
}

fn findings(comparison: &Comparison) -> impl Iterator<Item = Headline> {
    comparison.findings_introduced.iter().filter(|row| row.finding.severity != Severity::Info).map(|row| {
        let (finding, is_open) = (&row.finding, row.state == State::Open);
        let text = format!("{}{}: {}", finding.rule, if is_open { "" } else { ", acknowledged" }, finding.detail);
        let severity = if is_open { finding.severity } else { Severity::Info };
        Headline {
            table_name: finding.table_name.clone(),
            statement: finding.statement.clone(),
            ..headline(
                HeadlineKind::NewFinding,
                severity,
                text,
                Evidence::FindingsIntroduced { id: finding.id.clone() },
            )
        }
    })
}

/// The first of each group, and how many the group has.
fn grouped<Key: std::hash::Hash + Eq, Item>(
    items: impl Iterator<Item = Item>,
    key: impl Fn(&Item) -> Key,
) -> impl Iterator<Item = (Item, u64)> {
    let mut groups = IndexMap::new();
    items.for_each(|item| groups.entry(key(&item)).or_insert((item, 0)).1 += 1);
    groups.into_values()
}

fn schema_changes(comparison: &Comparison) -> impl Iterator<Item = Headline> {
    grouped(comparison.schema_changes.iter(), |&change| &change.table_name).map(|(first, count)| {
        let place = first.table_name.as_ref().map(|table| format!(" on \"{table}\"")).unwrap_or_default();
        let text = format!("{}{place}", counted(count, "new DDL statement"));
        let evidence = Evidence::SchemaChanges { table_name: first.table_name.clone() };
        Headline {
            table_name: first.table_name.clone(),
            statement: Some(first.statement.clone()),
            ..headline(HeadlineKind::SchemaChange, Severity::Info, text, evidence)
        }
    })
}

fn write_targets(comparison: &Comparison) -> impl Iterator<Item = Headline> {
    comparison.table_operations.iter().filter(|table| table.new_write_target).map(|table| {
        let writes = [(table.inserts, "insert"), (table.updates, "update"), (table.deletes, "delete")];
        let made = writes.iter().filter(|(calls, _)| calls.candidate > 0);
        let made: Vec<_> = made.map(|(calls, noun)| counted(calls.candidate as u64, noun)).collect();
        let text = format!("\"{}\" is now written to: {}", table.table_name, made.join(", "));
        let evidence = Evidence::TableOperations { table_name: table.table_name.clone() };
        Headline {
            table_name: Some(table.table_name.clone()),
            ..headline(HeadlineKind::NewWriteTarget, Severity::Info, text, evidence)
        }
    })
}

/// The one that costs most comes first.
fn slower_statements(pairs: &[Pair], machine: &Machine) -> impl Iterator<Item = Headline> {
    let mut slower: Vec<_> = pairs.iter().filter_map(|pair| pair.both()).collect();
    slower.retain(|&both| is_reliable(both) && machine.is_slower(both));
    slower.sort_by_cached_key(|&both| -(machine.added_ms(Pair::Both(both)) * 1000.0) as i64);
    slower.into_iter().map(|both @ [before, after]| {
        let [usual_before, usual] = both.map(|side| side.histogram.percentile(50).min(side.row.max_ms));
        let text = format!(
            "{} is slower: median {usual_before:.2} ms to {usual:.2} ms, p95 {:.2} ms to {:.2} ms",
            described(after),
            before.row.p95_ms,
            after.row.p95_ms
        );
        about_statement(HeadlineKind::LatencyRegression, Severity::Warning, text, Pair::Both(both))
    })
}

/// The clock must show the rise, and the change of code must explain as much.
fn total_time(comparison: &Comparison, pairs: &[Pair], machine: &Machine) -> Option<Headline> {
    let total = comparison.totals.total_ms;
    let explained: f64 = pairs.iter().map(|&pair| machine.added_ms(pair)).sum();
    (total.baseline > 0.0 && total.delta.min(explained) > TOTAL_TIME_RISE * total.baseline).then(|| {
        let percent = total.delta / total.baseline * 100.0;
        let text =
            format!("database time rose by {percent:.0}%, from {:.1} ms to {:.1} ms", total.baseline, total.candidate);
        headline(HeadlineKind::TotalTime, Severity::Warning, text, Evidence::TableTime)
    })
}

/// A new column changes every query of its table, and that is one piece of news.
fn shapes(pairs: &[Pair]) -> impl Iterator<Item = Headline> {
    let changed =
        pairs.iter().filter(|pair| pair.kind() == ChangeKind::Changed && !pair.latest().row.tables.is_empty());
    grouped(changed, |pair| (pair.latest().row.operation, &pair.latest().row.tables)).map(|(&first, count)| {
        let others = if count > 1 { format!(", like {}", counted(count - 1, "other")) } else { String::new() };
        let text = format!("{} has a new shape{others}", described(first.latest()));
        about_statement(HeadlineKind::ShapeChange, Severity::Info, text, first)
    })
}
