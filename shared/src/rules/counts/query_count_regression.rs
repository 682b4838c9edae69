use crate::engine::Engine;
use crate::rows::Counts;
use crate::rules::{Check, Options, Problem, Rule, RuleOption, Severity};

/// From this many times the baseline's calls, it is an error.
const ERROR_RATIO: u64 = 3;

pub(super) const RULE: Rule = Rule {
    id: "query-count-regression",
    severity: Severity::Warning,
    on_by_default: true,
    engines: Engine::ALL,
    summary: "A test makes many more calls than in its baseline.",
    explanation: "`query-audit baseline` writes down how many calls each test makes. A test is reported when it makes \
        at least `ratio` times as many, and `min_increase` more. From 3 times as many it is an error. Only calls on \
        the application's tables count, because what a driver asks of the server on first use falls to whichever test \
        comes first. A test that the baseline lacks is never reported. The examples have a baseline of one call.",
    bad: "\
SELECT id FROM orders WHERE id = 1;
SELECT id FROM orders WHERE id = 2;
SELECT id FROM orders WHERE id = 3;
SELECT id FROM orders WHERE id = 4;
SELECT id FROM orders WHERE id = 5;
SELECT id FROM orders WHERE id = 6",
    good: "SELECT id FROM orders WHERE id IN (1, 2, 3, 4, 5, 6)",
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

pub(crate) fn regression(options: &Options, test: &str, before: Counts, now: Counts) -> Option<Problem> {
    let (ratio, min_increase) = (options.numbers[0], options.numbers[1]);
    let increase = now.calls.checked_sub(before.calls).filter(|&increase| increase > 0)?;
    // A quotient is exact where a product is not: 50 * 1.1 is above 55.
    if now.calls as f64 / (before.calls as f64) < ratio || (increase as f64) < min_increase {
        return None;
    }
    let operations = [
        ("selects", before.selects, now.selects),
        ("inserts", before.inserts, now.inserts),
        ("updates", before.updates, now.updates),
        ("deletes", before.deletes, now.deletes),
    ];
    let risen = operations.iter().filter(|(_, before, now)| now > before);
    let risen: String = risen.map(|(name, before, now)| format!("; {name} rose from {before} to {now}")).collect();
    let detail = format!("the test {test:?} made {} calls, and its baseline has {}{risen}", now.calls, before.calls);
    let fix = "find the extra calls in query_audit.test_statements, or accept them with `query-audit baseline`";
    let severity = (now.calls / ERROR_RATIO >= before.calls).then_some(Severity::Error);
    Some(Problem { severity, ..Problem::new(None, detail, fix.to_owned()) })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn severity(options: &Options, before: u64, now: u64) -> Option<Severity> {
        let counts = |calls| Counts { calls, ..Counts::default() };
        regression(options, "feed", counts(before), counts(now)).map(|found| found.severity.unwrap_or(RULE.severity))
    }

    #[test]
    fn it_takes_both_the_ratio_and_the_increase() {
        let (options, warning, error) = (Options::defaults(&RULE), Some(Severity::Warning), Some(Severity::Error));
        let cases = [
            (10, 14, None),
            (10, 15, warning),
            (12, 17, None),
            (1, 5, None),
            (10, 29, warning),
            (10, 30, error),
            (0, 4, None),
            (0, 5, error),
            (30, 10, None),
        ];
        for (before, now, expected) in cases {
            assert_eq!(severity(&options, before, now), expected, "{before} to {now}");
        }
        assert_eq!(severity(&Options::of(vec![1.1, 0.0]), 50, 55), warning);
        assert_eq!(severity(&Options::of(vec![1.0, 0.0]), 50, 50), None);
    }
}
