//! The audit: a fold over the journal, and a pure function of it and the configuration.
//!
//! [`audit`] deals each record to a scope, one for each test and database, which counts and judges it.
//! [`Run`] holds the closed scopes, and makes the views' rows from them.

mod custom;
mod definitions;
mod enforce;
mod findings;
mod fold;
mod judge;
mod replay;
mod roster;
mod run;
mod schema_change;
mod scope;
mod statistics;
mod test_judges;
mod timeline;

pub use definitions::Definitions;
pub use enforce::{Enforcer, Refusal};
pub use fold::{AuditError, Request, audit};
pub use run::Run;
pub use statistics::Histogram;
pub use timeline::{Share, Step, Timeline};

fn timestamp(micros: i64) -> jiff::Timestamp {
    jiff::Timestamp::from_microsecond(micros).unwrap_or_default()
}

fn milliseconds(micros: u64) -> f64 {
    micros as f64 / 1000.0
}
