use crate::engine::Engine;
use crate::rules::{Check, Rule, RuleOption, Severity};

pub(super) const RULE: Rule = Rule {
    id: "query-count-regression",
    severity: Severity::Warning,
    on_by_default: true,
    engines: Engine::ALL,
    summary: "A test makes many more calls than in its baseline. Baselines cannot be loaded yet, so it finds nothing.",
    explanation: "It is meant for a test whose calls are at least `ratio` times, and `min_increase` more than, those \
        of its baseline. This release cannot load a baseline, and a test with none is never reported. The rule's name \
        and options are accepted in the configuration. To cap a test's calls today, use `query-budget`.",
    bad: "SELECT id FROM orders WHERE id = 1;\nSELECT id FROM orders WHERE id = 2",
    good: "SELECT id FROM orders WHERE id IN (1, 2)",
    options: &[
        RuleOption { name: "ratio", default: 1.5, meaning: "how many times the baseline's calls a test must make" },
        RuleOption {
            name: "min_increase",
            default: 5.0,
            meaning: "how many more calls than the baseline's it must make",
        },
    ],
    yields_to: &[],
    check: Check::Audit,
};
