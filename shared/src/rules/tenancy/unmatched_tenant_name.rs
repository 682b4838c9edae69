use crate::engine::Engine;
use crate::rules::{Check, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "unmatched-tenant-name",
    severity: Severity::Warning,
    on_by_default: true,
    engines: Engine::ALL,
    summary: "A table or column in `[[tenant]]` matches nothing, so it protects nothing.",
    explanation: "\
It is about the whole run, and no one test gets it. Its code is the key that has the name: `column`, `tables`, `except` \
or `via`.

It is an error if a block protected nothing: no table has its column, or none of its `tables` exists. So it is if a \
listed table lacks the column, or a `via` entry has no such column or no protected parent.

Any other name is a warning, since this run may just not have used that table. The run's calls, their tables' foreign \
keys and its DDL all count as evidence that a name exists. The examples have `column = \"tenant_id\"`.",
    bad: "CREATE TABLE tasks (id bigint PRIMARY KEY, account_id bigint);\nSELECT id FROM tasks",
    good: "CREATE TABLE tasks (id bigint PRIMARY KEY, tenant_id bigint);\nSELECT id FROM tasks WHERE tenant_id = 1",
    options: &[],
    yields_to: &[],
    check: Check::Audit,
};
