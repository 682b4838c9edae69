//! One run from the files of several, such as CI shards.

use std::cmp::Reverse;
use std::hash::Hash;

use foldhash::HashSet;
use indexmap::IndexMap;
use indexmap::map::Entry;

use super::{RunFile, RunStatement};
use crate::audit::sum_if_known;
use crate::config::FailOn;
use crate::rows::{FindingRow, Verdict};

impl RunFile {
    /// The order of the shards does not matter, and one that is given twice counts once. None if there is none.
    pub fn merge(mut shards: Vec<RunFile>) -> Option<RunFile> {
        // The first gives the server, which one that never started lacks.
        shards
            .sort_by_cached_key(|shard| (shard.started_at.is_none(), shard.started_at, shard.run.clone(), shard.calls));
        shards.dedup();
        if shards.len() < 2 {
            return shards.pop();
        }
        let names =
            distinct(shards.iter().map(|shard| shard.run.clone()).filter(|name| !name.is_empty()), Clone::clone);
        let stale = in_every(shards.iter().map(|shard| &shard.stale), |entry| &entry.id);
        let stale_tests = in_every(shards.iter().map(|shard| &shard.stale_tests), |test| &**test);
        let mut run = shards.into_iter().reduce(RunFile::followed_by)?;
        (run.run, run.stale, run.stale_tests) = (names.join(", "), stale, stale_tests);
        run.combine_rows();
        Some(run)
    }

    /// Rows that both have are then there twice.
    fn followed_by(mut self, other: RunFile) -> RunFile {
        let either = |verdict| self.verdict == verdict || other.verdict == verdict;
        self.verdict = Verdict::of(either(Verdict::Incomplete), either(Verdict::Failed));
        self.problem = self.problem.or(other.problem);
        if self.fail_on == FailOn::Never || other.fail_on == FailOn::Warning {
            self.fail_on = other.fail_on;
        }
        self.calls += other.calls;
        self.unjudged_calls += other.unjudged_calls;
        self.findings.extend(other.findings);
        self.acknowledged.extend(other.acknowledged);
        self.suppressed.extend(other.suppressed);
        self.suppressions.extend(other.suppressions);
        self.statements.extend(other.statements);
        self.tests.extend(other.tests);
        self.test_findings.extend(other.test_findings);
        self.schema_changes.extend(other.schema_changes);
        self.samples.extend(other.samples);
        self
    }

    fn combine_rows(&mut self) {
        let mut placed = HashSet::default();
        combine_findings(&mut self.findings, &mut placed, |finding| finding);
        combine_findings(&mut self.acknowledged, &mut placed, |finding| finding);
        combine_findings(&mut self.suppressed, &mut placed, |row| &mut row.finding);
        combine(&mut self.suppressions, |row| row.content(), |kept, other| kept.matches += other.matches);
        combine(&mut self.statements, |statement| statement.row.fingerprint.clone(), RunStatement::absorb);
        self.statements.sort_by(|a, b| b.row.total_ms.total_cmp(&a.row.total_ms));
        self.schema_changes.sort_by_key(|change| change.executed_at);
        self.samples = distinct(self.samples.drain(..), |sample| (sample.sample.clone(), sample.parameters.clone()));
    }
}

/// Leaves one row for each key, where the first stood.
fn combine<Row, Key: Hash + Eq>(rows: &mut Vec<Row>, key: impl Fn(&mut Row) -> Key, absorb: impl Fn(&mut Row, Row)) {
    let mut kept = IndexMap::new();
    for mut row in rows.drain(..) {
        match kept.entry(key(&mut row)) {
            Entry::Occupied(mut first) => absorb(first.get_mut(), row),
            Entry::Vacant(place) => drop(place.insert(row)),
        }
    }
    rows.extend(kept.into_values());
}

fn distinct<Row, Key: Hash + Eq>(rows: impl Iterator<Item = Row>, key: impl Fn(&Row) -> Key) -> Vec<Row> {
    let mut seen = HashSet::default();
    rows.filter(|row| seen.insert(key(row))).collect()
}

/// A shard lacks what the others' tests meet, so only what all of them lack is stale.
fn in_every<'a, Row: Clone + 'a>(mut lists: impl Iterator<Item = &'a Vec<Row>>, key: fn(&Row) -> &str) -> Vec<Row> {
    let mut common = lists.next().cloned().unwrap_or_default();
    for list in lists {
        let keys: HashSet<_> = list.iter().map(key).collect();
        common.retain(|row| keys.contains(key(row)));
    }
    common
}

/// A finding has one state, the first in which it is `placed`.
fn combine_findings<Row>(rows: &mut Vec<Row>, placed: &mut HashSet<String>, finding: fn(&mut Row) -> &mut FindingRow) {
    combine(rows, |row| finding(row).id.clone(), |kept, mut other| absorb_finding(finding(kept), finding(&mut other)));
    rows.retain_mut(|row| placed.insert(finding(row).id.clone()));
    let mut ranked: Vec<_> = rows.drain(..).map(|mut row| (finding(&mut row).rank(), row)).collect();
    ranked.sort_by(|a, b| a.0.cmp(&b.0));
    rows.extend(ranked.into_iter().map(|(_, row)| row));
}

/// The worse of the two gives the text.
fn absorb_finding(kept: &mut FindingRow, other: &mut FindingRow) {
    let first_test = kept.first_test.take().or(other.first_test.take());
    if (other.severity, Reverse(other.occurrences)) < (kept.severity, Reverse(kept.occurrences)) {
        std::mem::swap(kept, other);
    }
    kept.first_test = first_test;
    kept.origin = kept.origin.take().or(other.origin.take());
    kept.occurrences += other.occurrences;
    kept.test_count += other.test_count;
    kept.last_seen = kept.last_seen.max(other.last_seen);
    for (origin, occurrences) in std::mem::take(&mut other.whereabouts.origins) {
        *kept.whereabouts.origins.entry(origin).or_default() += occurrences;
    }
}

impl RunStatement {
    fn absorb(&mut self, mut other: RunStatement) {
        // The same choice of a spelling as within one run.
        if (other.row.tables.is_empty(), &other.row.statement) < (self.row.tables.is_empty(), &self.row.statement) {
            std::mem::swap(self, &mut other);
        }
        let row = &mut self.row;
        row.calls += other.row.calls;
        row.errors += other.row.errors;
        row.row_count = sum_if_known(row.row_count, other.row.row_count);
        row.total_ms = ((row.total_ms + other.row.total_ms) * 1000.0).round() / 1000.0;
        row.max_ms = row.max_ms.max(other.row.max_ms);
        self.histogram.merge(&other.histogram);
        (row.mean_ms, row.p95_ms) = self.histogram.mean_and_p95(row.total_ms, row.max_ms);
        self.longest_loop = self.longest_loop.zip(other.longest_loop).map(|(own, other)| own.max(other));
        self.writes = self.writes.take().or(other.writes);
        for (table, columns) in other.columns.into_iter().flatten() {
            self.columns.get_or_insert_default().entry(table).or_default().extend(columns);
        }
    }
}
