//! Applies the rules about how many calls a test makes.

use std::rc::Rc;

use super::judge::Fault;
use super::roster::Test;
use super::scope::Scope;
use crate::baseline::Loaded;
use crate::rows::Counts;
use crate::rules::counts::{self, QUERY_BUDGET, QUERY_COUNT_REGRESSION};

/// Adds what it finds to the first of the test's scopes.
pub(super) fn judge_counts(test: &Test, scopes: &mut [Scope], baseline: Option<&Loaded>) {
    let Some(&first) = test.scopes.first() else { return };
    let in_force = scopes[first].in_force.clone();
    let (config, own) = (&in_force.config, test.scopes.iter().map(|&scope| &scopes[scope]));
    let all: Counts = own.clone().map(|scope| scope.calls).sum();
    let over_budget = counts::over_budget(&config.budgets, &test.name, |operation| all.of(operation));
    let regression = baseline.and_then(|loaded| loaded.baseline.tests.get(&test.name)).and_then(|&before| {
        let now = own.map(|scope| scope.calls_on_tables).sum();
        counts::regression(&config.options(QUERY_COUNT_REGRESSION), &test.name, before, now)
    });
    let problems = (over_budget.into_iter().map(|problem| (QUERY_BUDGET, problem)))
        .chain(regression.map(|problem| (QUERY_COUNT_REGRESSION, problem)));
    for (rule, problem) in problems {
        let fault = Fault::of_rule(rule, config, problem, &test.name);
        if fault.severity.is_some() {
            scopes[first].occurrences.add(&Rc::new(fault), None, 1, test.started_at);
        }
    }
}
