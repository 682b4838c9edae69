//! The query model: one engine-neutral reading of a statement, resolved against its tables.

use crate::capture::{Shape, Value};
use crate::schema::PlannerAnswer;
use crate::statement::BoundTable;

#[derive(Debug)]
pub struct Query {}

/// Why a statement has no model.
#[derive(Debug)]
pub struct Unparsed {
    pub reason: String,
}

impl Query {
    pub fn build(_shape: &Shape, _tables: &[BoundTable], _planner: &[PlannerAnswer]) -> Result<Query, Unparsed> {
        Ok(Query {})
    }

    /// Equal for two calls whenever every statement rule gives them the same verdict.
    pub fn value_signature(&self, values: &[Value]) -> u64 {
        values.iter().fold(0, |key, value| xxhash_rust::xxh3::xxh3_64_with_seed(&value.facts().to_le_bytes(), key))
    }
}
