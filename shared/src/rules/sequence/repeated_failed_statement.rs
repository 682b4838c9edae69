//! One statement that keeps failing in one way.

use super::tally::Tally;
use crate::engine::Engine;
use crate::rules::{Call, CallKind, Check, Problem, Rule, RuleOption, Severity, Sighting, Watcher};

pub(super) const RULE: Rule = Rule {
    id: "repeated-failed-statement",
    severity: Severity::Info,
    on_by_default: true,
    engines: Engine::ALL,
    summary: "A statement fails again and again with the same error",
    explanation: "\
The application may be retrying what cannot succeed, or using errors to steer: each one costs a rollback and a line \
in the server's log. Tests also provoke errors on purpose.",
    bad: "\
INSERT INTO coupons (code, percent_off) VALUES ('SAVE1', 5); -- fails
INSERT INTO coupons (code, percent_off) VALUES ('SAVE1', 5); -- fails
INSERT INTO coupons (code, percent_off) VALUES ('SAVE1', 5); -- fails",
    good: "SELECT id FROM coupons WHERE code = 'SAVE1';",
    options: &[RuleOption { name: "threshold", default: 3.0, meaning: "How many failures" }],
    yields_to: &[],
    check: Check::Sequence(|options| Box::new(Failures { threshold: options.threshold(), tally: Tally::default() })),
};

struct Failures {
    threshold: u64,
    /// By error code.
    tally: Tally<(), u32>,
}

impl Watcher for Failures {
    fn heeds_plain_reads(&self) -> bool {
        false
    }

    fn call(&mut self, call: &Call, _found: &mut Vec<Sighting>) {
        if let (CallKind::Direct, Some(code)) = (call.kind, call.error) {
            self.tally.add(call.site, code);
        }
    }

    fn finish(&mut self, _ended: bool, found: &mut Vec<Sighting>) {
        self.tally.report(found, |count| {
            (count.calls >= self.threshold).then(|| {
                let detail = format!("this failed {} times with the same error", count.calls);
                let fix = "fix the cause or check for it first; for a duplicate key, use an upsert".into();
                Problem::new(count.site.table(), detail, fix)
            })
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::sequence::testing::Player;

    #[test]
    fn counts_across_rollbacks() {
        let rule = Player::new(&RULE);
        let found = rule.only(
            "INSERT INTO coupons (code, percent_off) VALUES ('SAVE1', 5) -- error=1 x2
             ROLLBACK TO SAVEPOINT attempt
             INSERT INTO coupons (code, percent_off) VALUES ('SAVE1', 5) -- error=1
             INSERT INTO coupons (code, percent_off) VALUES ('SAVE1', 5)",
        );
        assert_eq!(found.problem.detail, r#"this failed 3 times with the same error"#);
    }

    #[test]
    fn tells_errors_apart() {
        let rule = Player::new(&RULE);
        rule.is_quiet(
            "INSERT INTO coupons (code, percent_off) VALUES ('SAVE1', 5) -- error=1 x2
             INSERT INTO coupons (code, percent_off) VALUES ('SAVE1', 5) -- error=2 x2",
        );
    }
}
