//! A test's calls in the order in which they started, in memory that does not follow their number.

use serde::{Deserialize, Serialize};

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
