//! The counts and times of a statement's calls.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::RunStatement;
use super::definitions::Analysed;
use super::{milliseconds, sum_if_known};
use crate::journal::Outcome;
use crate::rows::StatementRow;

/// How many calls took about each number of microseconds, sorted. It is sparse because a run has one for each test
/// and statement, and most of those hold a call or two.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Histogram(Vec<(u64, u64)>);

impl Histogram {
    /// Durations are rounded up to this many leading bits, which is within about 3%.
    const BITS: u32 = 6;

    fn add(&mut self, micros: u64, calls: u64) {
        let bound = micros | ((1 << (u64::BITS - micros.leading_zeros()).saturating_sub(Self::BITS)) - 1);
        match self.0.binary_search_by_key(&bound, |bucket| bucket.0) {
            Ok(found) => self.0[found].1 += calls,
            Err(place) => self.0.insert(place, (bound, calls)),
        }
    }

    pub(crate) fn merge(&mut self, other: &Histogram) {
        other.0.iter().for_each(|&(micros, calls)| self.add(micros, calls));
    }

    /// The calls that have a time, which one that is still running lacks.
    pub fn calls(&self) -> u64 {
        self.0.iter().fold(0, |sum, bucket| sum.saturating_add(bucket.1))
    }

    /// The milliseconds within which that many calls in a hundred ended.
    pub fn percentile(&self, percent: u64) -> f64 {
        let mut left = (self.calls() * percent).div_ceil(100);
        let reached = self.0.iter().find(|bucket| {
            left = left.saturating_sub(bucket.1);
            left == 0
        });
        milliseconds(reached.map_or(0, |bucket| bucket.0))
    }

    pub(crate) fn mean_and_p95(&self, total_ms: f64, max_ms: f64) -> (f64, f64) {
        (total_ms / self.calls().max(1) as f64, self.percentile(95).min(max_ms))
    }
}

pub(super) struct Statistics {
    /// Of the spellings and bindings that were met, the one to show.
    pub shown: Rc<Analysed>,
    pub calls: u64,
    errors: u64,
    rows: Option<u64>,
    pub micros: u64,
    longest: u64,
    pub histogram: Histogram,
}

impl Statistics {
    pub fn new(shown: Rc<Analysed>) -> Statistics {
        Statistics { shown, calls: 0, errors: 0, rows: Some(0), micros: 0, longest: 0, histogram: Histogram::default() }
    }

    pub fn count(&mut self, statement: &Rc<Analysed>, outcome: Option<Outcome>, micros: u64) {
        self.prefer(statement);
        self.calls += 1;
        match outcome {
            None => return,
            Some(Outcome::Error(_)) => self.errors += 1,
            Some(Outcome::Rows(rows)) => self.rows = sum_if_known(self.rows, rows),
        }
        self.micros += micros;
        self.longest = self.longest.max(micros);
        self.histogram.add(micros, 1);
    }

    pub fn merge(&mut self, other: &Statistics) {
        self.prefer(&other.shown);
        self.calls += other.calls;
        self.errors += other.errors;
        self.rows = sum_if_known(self.rows, other.rows);
        self.micros += other.micros;
        self.longest = self.longest.max(other.longest);
        self.histogram.merge(&other.histogram);
    }

    /// The choice does not depend on which came first, so parallel workers give the same report.
    fn prefer(&mut self, other: &Rc<Analysed>) {
        if !Rc::ptr_eq(&self.shown, other)
            && (other.tables.is_empty(), &other.text) < (self.shown.tables.is_empty(), &self.shown.text)
        {
            self.shown = other.clone();
        }
    }

    pub fn row(&self) -> StatementRow {
        let shape = &self.shown.statement.shape;
        let (total_ms, max_ms) = (milliseconds(self.micros), milliseconds(self.longest));
        let (mean_ms, p95_ms) = self.histogram.mean_and_p95(total_ms, max_ms);
        StatementRow {
            statement: self.shown.text.clone(),
            calls: self.calls,
            errors: self.errors,
            row_count: self.rows,
            total_ms,
            mean_ms,
            p95_ms,
            max_ms,
            operation: shape.operation,
            tables: self.shown.tables.clone(),
            fingerprint: shape.fingerprint.to_string(),
        }
    }
}

impl From<Statistics> for RunStatement {
    fn from(statistics: Statistics) -> RunStatement {
        RunStatement {
            row: statistics.row(),
            histogram: statistics.histogram,
            columns: None,
            writes: None,
            longest_loop: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Histogram;

    #[test]
    fn the_95th_percentile_is_within_a_few_percent() {
        let mut histogram = Histogram::default();
        (1..=100_000).for_each(|micros| histogram.add(micros, 1));
        assert!((95.0..98.0).contains(&histogram.percentile(95)));
        assert!(histogram.0.len() < 500);
    }
}
