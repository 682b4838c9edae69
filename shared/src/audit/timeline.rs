//! A test's calls in the order in which they started, in memory that does not follow their number.

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{milliseconds, sum_if_known};
use crate::capture::Fingerprint;

/// One call, or neighbouring calls of one statement. In JSON it is an array of its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[u64; 5]", into = "[u64; 5]")]
pub struct Step {
    /// A place in the timeline's `statements`.
    pub statement: u64,
    /// Microseconds from the test's first call to this step's first.
    pub start: u64,
    /// Microseconds from there to the end of its last call.
    pub length: u64,
    /// The microseconds that its calls took.
    pub micros: u64,
    pub calls: u64,
}

impl From<[u64; 5]> for Step {
    fn from([statement, start, length, micros, calls]: [u64; 5]) -> Step {
        Step { statement, start, length, micros, calls }
    }
}

impl From<Step> for [u64; 5] {
    fn from(step: Step) -> [u64; 5] {
        [step.statement, step.start, step.length, step.micros, step.calls]
    }
}

/// A statement's share of one test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Share {
    pub fingerprint: String,
    pub calls: u64,
    pub total_ms: f64,
    pub row_count: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timeline {
    /// In the order of their first calls.
    pub statements: Vec<Share>,
    /// By `start`. Every call is in one: a short test has a step for each, and a long one has coarser steps.
    pub steps: Vec<Step>,
}

/// Makes a [`Timeline`]. The calls of one statement within one window share a step, and the windows double in size
/// whenever there are too many steps.
#[derive(Default)]
pub(super) struct Drawing {
    first_start: Option<i64>,
    calls: u64,
    /// A window holds two to the power of this many calls.
    coarseness: u32,
    lanes: IndexMap<Fingerprint, Lane, RandomState>,
    /// Each with the number of its first call.
    steps: Vec<(Step, u64)>,
}

struct Lane {
    row_count: Option<u64>,
    last_step: Option<usize>,
}

impl Drawing {
    /// A test may have this many steps, and two more for each of its statements.
    const STEPS: usize = 100;

    /// `rows` is None if the server did not tell them.
    pub fn add(&mut self, statement: Fingerprint, started_at: i64, micros: u64, rows: Option<u64>) {
        let start = started_at.saturating_sub(*self.first_start.get_or_insert(started_at)).max(0) as u64;
        let entry = self.lanes.entry(statement);
        let step = Step { statement: entry.index() as u64, start, length: micros, micros, calls: 1 };
        let lane = entry.or_insert(Lane { row_count: Some(0), last_step: None });
        lane.row_count = sum_if_known(lane.row_count, rows);
        self.place(step, self.calls);
        self.calls += 1;
        while self.steps.len() > Self::STEPS + 2 * self.lanes.len() {
            self.coarseness += 1;
            self.lanes.values_mut().for_each(|lane| lane.last_step = None);
            std::mem::take(&mut self.steps).into_iter().for_each(|(step, number)| self.place(step, number));
        }
    }

    fn place(&mut self, step: Step, number: u64) {
        let lane = &mut self.lanes[step.statement as usize];
        match lane.last_step.map(|last| &mut self.steps[last]) {
            Some((last, first)) if *first >> self.coarseness == number >> self.coarseness => {
                last.length = last.length.max((step.start + step.length).saturating_sub(last.start));
                last.micros += step.micros;
                last.calls += step.calls;
            }
            _ => {
                lane.last_step = Some(self.steps.len());
                self.steps.push((step, number));
            }
        }
    }

    pub fn finish(self) -> Timeline {
        let mut steps: Vec<_> = self.steps.into_iter().map(|(step, _)| step).collect();
        steps.sort_by_key(|step| step.start);
        let mut sums = vec![(0, 0); self.lanes.len()];
        for step in &steps {
            let (calls, micros) = &mut sums[step.statement as usize];
            (*calls, *micros) = (*calls + step.calls, *micros + step.micros);
        }
        let shares = self.lanes.into_iter().zip(sums).map(|((fingerprint, lane), (calls, micros))| Share {
            fingerprint: fingerprint.to_string(),
            calls,
            total_ms: milliseconds(micros),
            row_count: lane.row_count,
        });
        Timeline { statements: shares.collect(), steps }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each call takes 7 microseconds, and one starts every 10.
    fn drawn(statements: impl Iterator<Item = u64>) -> Timeline {
        let mut drawing = Drawing::default();
        statements.zip(100..).for_each(|(statement, at)| drawing.add(Fingerprint(statement), at * 10, 7, Some(2)));
        drawing.finish()
    }

    #[test]
    fn a_short_test_has_a_step_for_each_call() {
        let steps: Vec<[u64; 5]> = drawn([8, 9, 9].into_iter()).steps.into_iter().map(Into::into).collect();
        assert_eq!(steps, [[0, 0, 7, 7, 1], [1, 10, 7, 7, 1], [1, 20, 7, 7, 1]]);
    }

    #[test]
    fn a_long_test_keeps_every_call_in_few_steps() {
        let timeline = drawn([7].into_iter().chain((0..100_000).map(|turn| 8 + turn % 2)).chain([7]));
        assert!((Drawing::STEPS / 2..=Drawing::STEPS + 6).contains(&timeline.steps.len()));
        let shares: Vec<_> = timeline.statements.iter().map(|share| (share.calls, share.row_count)).collect();
        assert_eq!(shares, [(2, Some(4)), (50_000, Some(100_000)), (50_000, Some(100_000))]);
        assert_eq!(timeline.statements[1].total_ms, 350.0);
        assert_eq!(timeline.steps.last().map(|last| (last.statement, last.start)), Some((0, 1_000_010)));
    }
}
