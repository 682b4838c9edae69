//! Sorts the statements of two runs into new, removed, changed and persistent.

use foldhash::HashMap;
use indexmap::IndexMap;

use super::{ChangeKind, ChangeRow, DiffPart, diff, latency, pairing, rounded};
use crate::capture::Syntax;
use crate::report::RunStatement;

/// One statement, on either side or on both.
#[derive(Clone, Copy)]
pub(super) enum Pair<'a> {
    New(&'a RunStatement),
    Removed(&'a RunStatement),
    Both([&'a RunStatement; 2]),
}

impl<'a> Pair<'a> {
    pub fn kind(self) -> ChangeKind {
        match self {
            Pair::New(_) => ChangeKind::New,
            Pair::Removed(_) => ChangeKind::Removed,
            Pair::Both([before, after]) if before.row.fingerprint != after.row.fingerprint => ChangeKind::Changed,
            Pair::Both(_) => ChangeKind::Persistent,
        }
    }

    pub fn sides(self) -> [Option<&'a RunStatement>; 2] {
        match self {
            Pair::New(after) => [None, Some(after)],
            Pair::Removed(before) => [Some(before), None],
            Pair::Both(both) => both.map(Some),
        }
    }

    pub fn both(self) -> Option<[&'a RunStatement; 2]> {
        if let Pair::Both(both) = self { Some(both) } else { None }
    }

    pub fn latest(self) -> &'a RunStatement {
        let (Pair::New(latest) | Pair::Removed(latest) | Pair::Both([_, latest])) = self;
        latest
    }

    pub fn diff(self, syntaxes: &[Syntax; 2]) -> Vec<DiffPart> {
        let changed = self.both().filter(|_| self.kind() == ChangeKind::Changed);
        changed.map(|both| diff::of(both.map(|side| &*side.row.statement), syntaxes)).unwrap_or_default()
    }

    fn calls(self) -> [u64; 2] {
        self.sides().map(|side| side.map_or(0, |side| side.row.calls))
    }

    fn total_ms(self) -> [f64; 2] {
        self.sides().map(|side| side.map_or(0.0, |side| side.row.total_ms))
    }

    /// The pair that matters most sorts first within its kind.
    fn rank(self) -> (ChangeKind, i64, i64) {
        let ([before, after], [before_ms, after_ms]) = (self.calls(), self.total_ms());
        let calls = if self.kind() == ChangeKind::Changed { after } else { after.abs_diff(before) };
        (self.kind(), -(calls as i64), -(((after_ms - before_ms).abs() * 1000.0) as i64))
    }
}

pub(super) struct Statements<'a> {
    pub pairs: Vec<Pair<'a>>,
    /// All the calls of each side.
    pub calls: [u64; 2],
}

impl<'a> Statements<'a> {
    pub fn of(sides: [&'a [RunStatement]; 2], syntaxes: &[Syntax; 2]) -> Statements<'a> {
        let [before, after] =
            sides.map(|side| side.iter().map(|each| (&each.row.fingerprint, each)).collect::<HashMap<_, _>>());
        let mut pairs = Vec::new();
        let mut alone: IndexMap<_, [Vec<_>; 2]> = IndexMap::new();
        let group = |statement: &'a RunStatement| (statement.row.operation, &*statement.row.tables);
        for statement in sides[0] {
            match after.get(&statement.row.fingerprint) {
                Some(same) => pairs.push(Pair::Both([statement, same])),
                None => alone.entry(group(statement)).or_default()[0].push(statement),
            }
        }
        for statement in sides[1].iter().filter(|statement| !before.contains_key(&statement.row.fingerprint)) {
            alone.entry(group(statement)).or_default()[1].push(statement);
        }
        alone.into_values().for_each(|group| pairing::pair_up(group, syntaxes, &mut pairs));
        pairs.sort_by_cached_key(|pair| (pair.rank(), &pair.latest().row.fingerprint));
        Statements { pairs, calls: sides.map(|side| side.iter().map(|statement| statement.row.calls).sum()) }
    }

    pub fn rates_per_1000(&self, pair: &Pair) -> [f64; 2] {
        [0, 1].map(|side| pair.calls()[side] as f64 * 1000.0 / self.calls[side].max(1) as f64)
    }

    pub fn row(&self, pair: &Pair) -> ChangeRow {
        let ([before, after], latest) = (pair.sides().map(|side| side.map(|side| &side.row)), &pair.latest().row);
        let [previous_calls, calls] = pair.calls();
        let [previous_rate_per_1000, rate_per_1000] = self.rates_per_1000(pair).map(rounded);
        let [previous_total_ms, total_ms] = pair.total_ms();
        let [previous_p95_ms, p95_ms] = [before, after].map(|row| Some(row?.p95_ms));
        let [previous_mean_ms, mean_ms] = [before, after].map(|row| Some(rounded(row?.mean_ms)));
        let [previous_row_count, row_count] = [before, after].map(|row| row?.row_count);
        let delta = |before: Option<f64>, after: Option<f64>| Some(rounded(after? - before?));
        ChangeRow {
            kind: pair.kind(),
            statement: latest.statement.clone(),
            previous_statement: before.map(|row| row.statement.clone()),
            calls,
            previous_calls,
            rate_per_1000,
            previous_rate_per_1000,
            p95_ms,
            previous_p95_ms,
            p95_delta_ms: delta(previous_p95_ms, p95_ms),
            mean_ms,
            previous_mean_ms,
            mean_delta_ms: delta(previous_mean_ms, mean_ms),
            reliable: pair.both().is_some_and(latency::is_reliable),
            total_ms,
            previous_total_ms,
            row_count,
            previous_row_count,
            operation: latest.operation,
            tables: latest.tables.clone(),
            fingerprint: latest.fingerprint.clone(),
            previous_fingerprint: before.map(|row| row.fingerprint.clone()),
        }
    }
}
