//! The tables of a comparison, which its text and its Markdown share.

use query_audit_shared::compare::{Comparison, Delta, Presence, StatementChange};
use query_audit_shared::report::terminal::{Tone, thousands};
use query_audit_shared::rows::{ChangeKind, ChangeRow};
use query_audit_shared::rules::Severity;

use crate::formats::figures::{count_change, duration, signed_duration, time_change};
use crate::formats::table::{Cell, Table};

pub fn totals(comparison: &Comparison) -> Table {
    let totals = &comparison.totals;
    let row = |name: &str, [before, after]: [Cell; 2], change| vec![Cell::Words(name.into()), before, after, change];
    let counts = |name, delta: Delta<i64>| row(name, sides(delta), count_cell(delta));
    let mut rows = vec![
        counts("statements", totals.statements),
        counts("calls", totals.calls),
        row("database time", times(totals.total_ms), time_cell(totals.total_ms)),
        counts("rows", totals.row_count),
        counts("tables", totals.tables),
    ];
    if totals.tests.baseline + totals.tests.candidate > 0 {
        rows.push(counts("tests", totals.tests));
    }
    Table { header: vec!["", "baseline", "candidate", "change"], rows, left_out: 0 }
}

/// Each with its title. Changed statements are not here, since a diff fits no cell.
pub fn all(comparison: &Comparison, most: usize, whole: bool) -> Vec<(&'static str, Table)> {
    // Times always differ a little, so they alone make nothing worth a row.
    let is_same = comparison.headlines.is_empty() && comparison.totals.calls.delta == 0 && !whole;
    let moved = comparison.persistent.iter().map(|change| &change.row);
    let moved = moved.filter(|row| whole || row.calls != row.previous_calls || row.row_count != row.previous_row_count);
    let table_time = Table::of(
        &["baseline", "candidate", "change", "table"],
        comparison.table_time.iter().filter(|_| !is_same),
        most,
        |table| {
            times(table.total_ms)
                .into_iter()
                .chain([time_cell(table.total_ms), Cell::Name(table.table_name.clone())])
                .collect()
        },
    );
    let tests = Table::of(&["baseline", "candidate", "change", "test"], &comparison.tests, most, |test| {
        sides(test.calls).into_iter().chain([count_cell(test.calls), Cell::Name(test.test.to_string())]).collect()
    });
    let drift = Table::of(&["table", "now used", "no longer used"], &comparison.column_drift, most, |drift| {
        let columns =
            |names: &[String]| if names.is_empty() { Cell::Words("-".into()) } else { Cell::Name(names.join(", ")) };
        vec![Cell::Name(drift.table_name.clone()), columns(&drift.added), columns(&drift.removed)]
    });
    let ddl = Table::of(&["statement"], &comparison.schema_changes, most, |change| {
        vec![Cell::Sql(change.statement.to_string())]
    });
    let sections = [
        ("Findings fixed", Table::of_findings(&comparison.findings_fixed, most)),
        ("New statements", one_sided(&comparison.new, most)),
        ("Removed statements", one_sided(&comparison.removed, most)),
        (if whole { "Persistent statements" } else { "Statements whose calls or rows moved" }, two_sided(moved, most)),
        ("Tests whose calls moved", tests),
        ("Calls by table and operation", operations(comparison, most, whole)),
        ("Database time by table", table_time),
        ("Column drift", drift),
        ("Schema changes", ddl),
    ];
    sections.into_iter().filter(|(_, table)| table.len() > 0).collect()
}

/// New or removed statements, with the figures of the side that has them.
fn one_sided(changes: &[StatementChange], most: usize) -> Table {
    Table::of(&["calls", "per 1,000", "mean", "rows", "statement"], changes, most, |change| {
        let row = &change.row;
        let (calls, rate, mean, rows) = match row.kind {
            ChangeKind::Removed => {
                (row.previous_calls, row.previous_rate_per_1000, row.previous_mean_ms, row.previous_row_count)
            }
            _ => (row.calls, row.rate_per_1000, row.mean_ms, row.row_count),
        };
        let figures = [thousands(calls), format!("{rate:.1}"), known(mean, duration), known(rows, thousands)];
        figures.map(figure).into_iter().chain([Cell::Sql(row.statement.to_string())]).collect()
    })
}

fn two_sided<'a>(rows: impl Iterator<Item = &'a ChangeRow>, most: usize) -> Table {
    Table::of(&["calls", "rows", "mean", "p95", "statement"], rows, most, |row| {
        movement(row).map(figure).into_iter().chain([Cell::Sql(row.statement.to_string())]).collect()
    })
}

/// Of the calls, the rows, the mean and the p95. A change in time is given only if there were enough calls.
pub fn movement(row: &ChangeRow) -> [String; 4] {
    let time = |delta: Option<f64>| known(delta.filter(|_| row.reliable), signed_duration);
    [
        from_to(thousands(row.previous_calls), thousands(row.calls)),
        from_to(known(row.previous_row_count, thousands), known(row.row_count, thousands)),
        time(row.mean_delta_ms),
        time(row.p95_delta_ms),
    ]
}

fn operations(comparison: &Comparison, most: usize, whole: bool) -> Table {
    let tables = comparison
        .table_operations
        .iter()
        .map(|table| (table, [table.selects, table.inserts, table.updates, table.deletes]));
    let moved = tables.filter(|(_, calls)| whole || calls.iter().any(|calls| calls.delta != 0));
    Table::of(&["select", "insert", "update", "delete", "table", ""], moved, most, |(table, calls)| {
        let remark = match (table.presence, table.new_write_target) {
            (Presence::New, true) => "new, and written to",
            (Presence::New, false) => "new",
            (Presence::Removed, _) => "no longer used",
            (Presence::Persistent, true) => "now written to",
            (Presence::Persistent, false) => "",
        };
        let calls =
            calls.map(|calls| figure(from_to(thousands(calls.baseline as u64), thousands(calls.candidate as u64))));
        calls.into_iter().chain([Cell::Name(table.table_name.clone()), Cell::Words(remark.into())]).collect()
    })
}

fn figure(text: String) -> Cell {
    Cell::Figure(text, Tone::Plain)
}

fn known<T>(value: Option<T>, show: fn(T) -> String) -> String {
    value.map_or("-".into(), show)
}

fn from_to(before: String, after: String) -> String {
    if before == after { after } else { format!("{before} → {after}") }
}

fn sides(counts: Delta<i64>) -> [Cell; 2] {
    [counts.baseline, counts.candidate].map(|count| Cell::count(count as u64))
}

fn times(milliseconds: Delta<f64>) -> [Cell; 2] {
    [milliseconds.baseline, milliseconds.candidate].map(|time| figure(duration(time)))
}

fn count_cell(counts: Delta<i64>) -> Cell {
    match counts.delta {
        0 => Cell::Figure("0".into(), Tone::Faint),
        1.. => Cell::Figure(count_change(counts), Tone::Alert(Severity::Warning)),
        _ => Cell::Figure(count_change(counts), Tone::Good),
    }
}

/// Never coloured: only a headline can tell a slower program from a slower machine.
fn time_cell(milliseconds: Delta<f64>) -> Cell {
    figure(time_change(milliseconds))
}
