//! What each side does to each table.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::{ColumnDrift, Delta, Presence, TableOperations, TableTime};
use crate::capture::Operation;
use crate::report::{RunFile, RunStatement};
use crate::rows::Counts;

#[derive(Default)]
struct Use<'a> {
    counts: Counts,
    total_ms: f64,
    columns: HashSet<&'a str>,
    /// The columns of some statement on it are not known.
    lacks_columns: bool,
}

impl Use<'_> {
    fn is_used(&self) -> bool {
        self.counts.calls > 0
    }

    fn is_written(&self) -> bool {
        self.counts.calls > self.counts.selects
    }
}

pub(super) struct Tables<'a>(BTreeMap<&'a str, [Use<'a>; 2]>);

impl<'a> Tables<'a> {
    pub fn of(runs: [&'a RunFile; 2]) -> Tables<'a> {
        let mut tables = BTreeMap::<_, [Use; 2]>::new();
        for (side, run) in runs.iter().enumerate() {
            for statement in &run.statements {
                for (table, operation) in uses(statement) {
                    let used = &mut tables.entry(table).or_default()[side];
                    used.counts.add(operation, statement.row.calls);
                    used.total_ms += statement.row.total_ms;
                    let columns = statement.columns.as_ref().and_then(|columns| columns.get(table));
                    used.columns.extend(columns.into_iter().flatten().map(String::as_str));
                    used.lacks_columns |= columns.is_none();
                }
            }
        }
        Tables(tables)
    }

    pub fn counts(&self) -> [u64; 2] {
        [0, 1].map(|side| self.0.values().filter(|sides| sides[side].is_used()).count() as u64)
    }

    pub fn times(&self) -> Vec<TableTime> {
        let times = self.0.iter().map(|(&name, sides)| TableTime {
            table_name: name.to_owned(),
            total_ms: Delta::of_times(sides.each_ref().map(|side| side.total_ms)),
        });
        let mut times: Vec<_> = times.collect();
        times.sort_by(|a, b| b.total_ms.delta.abs().total_cmp(&a.total_ms.delta.abs()));
        times
    }

    pub fn operations(&self) -> Vec<TableOperations> {
        let rows = self.0.iter().map(|(&name, sides @ [before, after])| {
            let delta = |count: fn(Counts) -> u64| Delta::of_counts(sides.each_ref().map(|side| count(side.counts)));
            TableOperations {
                table_name: name.to_owned(),
                presence: match (before.is_used(), after.is_used()) {
                    (false, _) => Presence::New,
                    (true, false) => Presence::Removed,
                    (true, true) => Presence::Persistent,
                },
                new_write_target: after.is_written() && !before.is_written(),
                selects: delta(|counts| counts.selects),
                inserts: delta(|counts| counts.inserts),
                updates: delta(|counts| counts.updates),
                deletes: delta(|counts| counts.deletes),
            }
        });
        rows.collect()
    }

    pub fn column_drift(&self) -> Vec<ColumnDrift> {
        let only_in = |own: &Use, other: &Use| {
            let columns = own.columns.difference(&other.columns).filter(|_| !other.lacks_columns);
            let mut columns: Vec<_> = columns.map(|&column| column.to_owned()).collect();
            columns.sort_unstable();
            columns
        };
        let rows = self.0.iter().map(|(&name, [before, after])| ColumnDrift {
            table_name: name.to_owned(),
            added: only_in(after, before),
            removed: only_in(before, after),
        });
        rows.filter(|drift| !drift.added.is_empty() || !drift.removed.is_empty()).collect()
    }
}

/// Its tables, each with what it does there. A table that it does not write counts as selected from.
fn uses(statement: &RunStatement) -> Vec<(&str, Operation)> {
    let row = &statement.row;
    let tables: Vec<_> = match &statement.columns {
        Some(columns) => columns.keys().map(String::as_str).collect(),
        None => row.tables.split(", ").filter(|table| !table.is_empty()).collect(),
    };
    // Where the file does not say, a write's target is the table that its text names first.
    let place = |table: &&str| (row.statement.find(table).unwrap_or(usize::MAX), usize::MAX - table.len());
    let first_named = statement.writes.is_none().then(|| tables.iter().copied().min_by_key(place)).flatten();
    let operation = |table: &str| {
        let written = statement.writes.as_ref().and_then(|writes| writes.get(table).copied());
        match written.or((first_named == Some(table)).then_some(row.operation)) {
            None | Some(Operation::Other) => Operation::Select,
            Some(Operation::Merge) => Operation::Update,
            Some(operation) => operation,
        }
    };
    tables.into_iter().map(|table| (table, operation(table))).collect()
}
