//! All of query_audit's logic, for every engine: record in the hook, judge when somebody reads.

pub mod capture;
pub mod engine;
pub mod guard;
pub mod journal;
pub mod model;
pub mod rules;
pub mod schema;
pub mod statement;
