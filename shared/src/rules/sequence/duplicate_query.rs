//! The same question, asked twice.

use super::tally::Tally;
use crate::engine::Engine;
use crate::journal::Boundary;
use crate::rules::{Call, Check, Problem, Rule, RuleOption, Severity, Sighting, Watcher};

pub(super) const RULE: Rule = Rule {
    id: "duplicate-query",
    severity: Severity::Info,
    on_by_default: true,
    engines: Engine::ALL,
    summary: "A SELECT is repeated with the same values, though nothing changed",
    explanation: "\
The application already had the answer, and could have kept it.

It stays quiet when a write or the end of a transaction lies between, for locking reads, and for statements with a \
volatile function such as `random()`.",
    bad: "\
SELECT name FROM customers WHERE id = 1;
SELECT name FROM customers WHERE id = 1;",
    good: "SELECT name FROM customers WHERE id = 1;",
    options: &[RuleOption { name: "threshold", default: 2.0, meaning: "How many identical calls" }],
    yields_to: &["n-plus-one"],
    check: Check::Sequence(|options| {
        Box::new(Answers { threshold: options.threshold().max(2), tally: Tally::default() })
    }),
};

/// How many different calls are remembered at once.
const MOST_CALLS: usize = 1024;

struct Answers {
    threshold: u64,
    /// By the hash of a call's values.
    tally: Tally<(), u64>,
}

impl Watcher for Answers {
    fn call(&mut self, call: &Call, found: &mut Vec<Sighting>) {
        // What is not plainly a read, such as a CALL, or anything that a function runs, may write.
        let Some(read) = call.read() else { return self.finish(false, found) };
        if self.tally.len() >= MOST_CALLS {
            self.finish(false, found);
        }
        if read.lock.is_none() && !read.is_volatile && call.values.iter().all(|value| value.is_known()) {
            self.tally.add(call.site, call.values_hash());
        }
    }

    fn boundary(&mut self, _connection: u32, boundary: Boundary, found: &mut Vec<Sighting>) {
        if boundary != Boundary::Begin {
            self.finish(false, found);
        }
    }

    fn finish(&mut self, _ended: bool, found: &mut Vec<Sighting>) {
        self.tally.report(found, |count| {
            let table = &count.site.footprint().read.as_ref().filter(|_| count.calls >= self.threshold)?.subject;
            let detail =
                format!("\"{}\" was read {} times with the same values, and no write between", table.name, count.calls);
            Some(Problem::new(Some(table), detail, "keep the first result and use it again".into()))
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::sequence::testing::Player;

    #[test]
    fn finds_a_repeat_past_other_reads_and_connections() {
        let rule = Player::new(&RULE);
        let found = rule.only(
            "SELECT name FROM customers WHERE id = 1 -- x2
             SELECT name FROM customers WHERE id = 2
             SELECT name FROM customers WHERE id = 1 -- on=2",
        );
        assert_eq!(found.problem.detail, r#""customers" was read 3 times with the same values, and no write between"#);
    }

    #[test]
    fn is_quiet_when_the_answer_may_differ() {
        let rule = Player::new(&RULE);
        rule.is_quiet(
            "SELECT name FROM customers WHERE id = 1
             UPDATE orders SET status = 'paid' WHERE id = 1 -- on=2
             SELECT name FROM customers WHERE id = 1",
        );
        rule.is_quiet(
            "BEGIN
             SELECT name FROM customers WHERE id = 1
             COMMIT
             SELECT name FROM customers WHERE id = 1",
        );
        rule.is_quiet("SELECT name FROM customers WHERE id = 1 FOR UPDATE -- x2");
        rule.is_quiet("SELECT id FROM coupons ORDER BY random() LIMIT 1 -- x2");
        rule.is_quiet("SELECT name FROM customers WHERE id = $1 -- x2");
    }
}
