//! A statement that usually takes long.

use super::tally::Tally;
use crate::engine::Engine;
use crate::rules::{Call, CallKind, Check, Problem, Rule, RuleOption, Severity, Sighting, Watcher};

pub(super) const RULE: Rule = Rule {
    id: "slow-query",
    severity: Severity::Info,
    on_by_default: true,
    engines: Engine::ALL,
    summary: "A statement usually takes longer than a limit",
    explanation: "\
More than half of its calls in a test took at least the threshold, so one slow call among fast ones does not count. \
Times depend on the machine and on what else it is doing. DDL and failed calls are not timed.",
    bad: "SELECT sum(total) FROM orders; -- takes 2 seconds",
    good: "SELECT sum(total) FROM orders WHERE customer_id = 1;",
    options: &[RuleOption { name: "threshold_ms", default: 500.0, meaning: "The median time, in milliseconds" }],
    yields_to: &[],
    check: Check::Sequence(|options| {
        Box::new(Times { threshold_micros: (options.numbers[0] * 1000.0) as u64, tally: Tally::default() })
    }),
};

struct Times {
    threshold_micros: u64,
    tally: Tally<Slow>,
}

#[derive(Default)]
struct Slow {
    calls: u64,
    longest_micros: u64,
}

impl Watcher for Times {
    fn call(&mut self, call: &Call, _found: &mut Vec<Sighting>) {
        if call.kind == CallKind::Direct && call.error.is_none() {
            let slow = self.tally.add(call.site, ());
            slow.calls += u64::from(call.micros >= self.threshold_micros);
            slow.longest_micros = slow.longest_micros.max(call.micros);
        }
    }

    fn finish(&mut self, _ended: bool, found: &mut Vec<Sighting>) {
        self.tally.report(found, |count| {
            let slow = Some(&count.state).filter(|slow| slow.calls * 2 > count.calls)?;
            let (threshold, longest) = (self.threshold_micros as f64 / 1000.0, slow.longest_micros / 1000);
            let detail = format!(
                "{} of {} calls took {threshold} ms or more, the longest {longest} ms",
                slow.calls, count.calls
            );
            let fix = "run it under EXPLAIN ANALYZE to see where the time goes".into();
            Some(Problem::new(count.site.table(), detail, fix))
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::sequence::testing::Player;

    #[test]
    fn goes_by_the_median() {
        let rule = Player::new(&RULE);
        let found = rule.only(
            "SELECT sum(total) FROM orders -- ms=500
             SELECT sum(total) FROM orders -- ms=900
             SELECT sum(total) FROM orders",
        );
        assert_eq!(found.problem.detail, r#"2 of 3 calls took 500 ms or more, the longest 900 ms"#);
        rule.is_quiet(
            "SELECT sum(total) FROM orders -- ms=9000
             SELECT sum(total) FROM orders -- ms=499 x2",
        );
    }

    #[test]
    fn is_quiet_on_ddl() {
        let rule = Player::new(&RULE);
        rule.is_quiet("CREATE INDEX ON orders (status) -- ms=9000");
    }
}
