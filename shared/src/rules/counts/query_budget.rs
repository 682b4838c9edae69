use crate::capture::Operation;
use crate::engine::Engine;
use crate::names::Glob;
use crate::rules::{Check, Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "query-budget",
    severity: Severity::Error,
    on_by_default: true,
    engines: Engine::ALL,
    summary: "A test makes more calls than its budget allows.",
    explanation: "A `[[budget]]` in the configuration gives the tests that it names a `max_calls`, `max_selects`, \
        `max_inserts`, `max_updates` or `max_deletes`. Every budget that names a test applies to it. Transaction \
        control, SET and DDL are not counted, nor is what triggers and functions run. The examples have \
        `max_selects = 1`.",
    bad: "SELECT id FROM orders WHERE id = 1;\nSELECT id FROM orders WHERE id = 2",
    good: "SELECT id FROM orders WHERE id IN (1, 2)",
    options: &[],
    yields_to: &[],
    check: Check::Audit,
};

#[derive(Debug)]
pub struct Budget {
    pub test: Glob,
    /// The key, the operation that it counts or None for all, and the most that a test may make.
    pub limits: Vec<(&'static str, Option<Operation>, u64)>,
}

/// `calls` counts the test's calls with an operation, or all of them.
pub(crate) fn over_budget(budgets: &[Budget], test: &str, calls: impl Fn(Option<Operation>) -> u64) -> Vec<Problem> {
    let mut limits: Vec<_> =
        budgets.iter().filter(|budget| budget.test.matches(test)).flat_map(|budget| &budget.limits).collect();
    limits.sort_by_key(|(key, _, most)| (key, most));
    limits.dedup_by_key(|(key, ..)| key);
    let over = limits.into_iter().filter_map(|&(key, operation, most)| {
        let (made, what) = (calls(operation), key.trim_start_matches("max_"));
        let detail = format!("the test {test:?} made {made} {what}, and its budget is {most}");
        let fix = format!("find the extra calls in query_audit.test_statements, or raise {key} in its [[budget]]");
        (made > most).then(|| Problem { code: Some(key), ..Problem::new(None, detail, fix) })
    });
    over.collect()
}
