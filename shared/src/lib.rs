//! All of query_audit's logic, for every engine: record in the hook, judge when somebody reads.

#![deny(unsafe_code)]

pub mod audit;
pub mod baseline;
pub mod capture;
pub mod compare;
pub mod config;
pub mod engine;
pub mod guard;
pub mod introspect;
pub mod journal;
pub mod json_file;
pub mod model;
pub mod names;
pub mod problem;
pub mod recorder;
pub mod report;
pub mod rows;
pub mod rules;
pub mod schema;
pub mod service;
pub mod statement;
mod tenancy;
pub mod views;

/// For a property test that is the same on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
