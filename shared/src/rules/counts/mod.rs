//! Rules about how many calls a test makes.

pub use query_budget::Budget;
pub(crate) use query_budget::over_budget;
pub(crate) use query_count_regression::regression;

pub(crate) static QUERY_BUDGET: &super::Rule = &query_budget::RULE;
pub(crate) static QUERY_COUNT_REGRESSION: &super::Rule = &query_count_regression::RULE;

registry! {
    query_budget,
    query_count_regression,
}
