//! The audit: a fold over the journal, and a pure function of it and the configuration.
//!
//! [`audit`] deals each record to a scope, one for each test and database, which counts and judges it.
//! [`Run`] holds the closed scopes, and makes the views' rows from them.

mod contexts;
mod custom;
mod definitions;
mod details;
mod enforce;
mod findings;
mod fold;
mod judge;
mod loops;
mod occurrences;
mod replay;
mod roster;
mod run;
mod schema_change;
mod scope;
mod statistics;
mod summary;
mod suppressions;
mod test_counts;
mod test_judges;
#[cfg(test)]
mod tests;
mod timeline;
mod unmatched;
mod watchers;

pub use definitions::Definitions;
pub(crate) use details::Details;
pub use details::{RunStatement, RunTest};
pub use enforce::{Enforcer, Refusal};
pub use fold::{AuditError, Request, audit};
pub use run::{Grain, Run};
pub use statistics::Histogram;
pub use timeline::{Share, Step, Timeline};

/// Adds an item to a list whose `vacant` places may be taken again, and returns its place.
fn put<T>(item: T, all: &mut Vec<T>, vacant: &mut Vec<usize>) -> usize {
    let Some(place) = vacant.pop() else {
        all.push(item);
        return all.len() - 1;
    };
    all[place] = item;
    place
}

fn timestamp(micros: i64) -> jiff::Timestamp {
    jiff::Timestamp::from_microsecond(micros).unwrap_or_default()
}

fn milliseconds(micros: u64) -> f64 {
    micros as f64 / 1000.0
}

/// A count of rows is unknown once a part of it is.
pub(crate) fn sum_if_known(sum: Option<u64>, rows: Option<u64>) -> Option<u64> {
    Some(sum?.saturating_add(rows?))
}
