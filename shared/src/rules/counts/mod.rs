//! Rules about how many calls a test makes.

pub(crate) use query_budget::over_budget;

pub(crate) static QUERY_BUDGET: &super::Rule = &query_budget::RULE;

registry! {
    query_budget,
    query_count_regression,
}
