//! One SELECT, again and again with other values.

use super::n_plus_one::repeats::Repeats;
use super::tally::Tally;
use super::test_ends::TestByTest;
use crate::engine::Engine;
use crate::rules::{Call, Check, Problem, Rule, RuleOption, Severity, Sighting, Watcher};

pub(super) const RULE: Rule = Rule {
    id: "n-plus-one-suspect",
    severity: Severity::Info,
    on_by_default: true,
    engines: Engine::ALL,
    summary: "One SELECT runs many times, each with other values",
    explanation: "\
A lookup that is repeated with different values may be a loop that one query could replace. Unlike `n-plus-one`, \
this rule has no evidence of the loop, so the calls may as well be separate requests or assertions.

It stays quiet when what varies is a list of several values (batches), or only a range or an OFFSET (pages).",
    bad: "\
SELECT name FROM customers WHERE id = 1;
SELECT name FROM customers WHERE id = 2;
SELECT name FROM customers WHERE id = 3;",
    good: "SELECT id, name FROM customers WHERE id IN (1, 2, 3);",
    options: &[RuleOption { name: "threshold", default: 3.0, meaning: "How many different values" }],
    yields_to: &["n-plus-one"],
    check: Check::Sequence(|options| {
        TestByTest::boxed(Lookups { threshold: options.threshold(), tally: Tally::default() })
    }),
};

struct Lookups {
    threshold: u64,
    tally: Tally<Option<Repeats>>,
}

impl Watcher for Lookups {
    fn call(&mut self, call: &Call, _found: &mut Vec<Sighting>) {
        let Some(wanted) = call.read().map(|read| &read.keys.wanted).filter(|wanted| !wanted.is_empty()) else {
            return;
        };
        self.tally.add(call.site, ()).get_or_insert_with(|| Repeats::new(call, wanted)).add(call, wanted);
    }

    fn finish(&mut self, _ended: bool, found: &mut Vec<Sighting>) {
        self.tally.report(found, |count| {
            let repeats = count.state.as_ref().filter(|it| !it.is_batched && it.keys.reaches(self.threshold.max(2)))?;
            let read = count.site.footprint().read.as_ref()?;
            let (table, column) = (&read.subject.name, &repeats.varying(&read.keys.wanted).next()?.key.column);
            let detail = format!("\"{table}\" was read {} times, with {} different values", count.calls, repeats.keys);
            let fix = format!("if this is a loop, send one SELECT ... WHERE {column} IN (...)");
            Some(Problem::new(Some(&read.subject), detail, fix))
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::sequence::testing::Player;

    #[test]
    fn counts_calls_and_values() {
        let rule = Player::new(&RULE);
        let found = rule.only(
            "SELECT name FROM customers WHERE id = {i} -- x3
             DELETE FROM coupons WHERE id = 1
             SELECT name FROM customers WHERE id = 1",
        );
        assert_eq!(found.problem.detail, r#""customers" was read 4 times, with 3 different values"#);
    }

    #[test]
    fn is_quiet_on_few_values_pages_and_batches() {
        let rule = Player::new(&RULE);
        rule.is_quiet(
            "SELECT name FROM customers WHERE id = {i} -- x2
             SELECT name FROM customers WHERE id = 1 -- x5",
        );
        rule.is_quiet("SELECT id FROM orders WHERE customer_id = 1 ORDER BY id LIMIT 1 OFFSET {i} -- x5");
        rule.is_quiet("SELECT id FROM orders WHERE id > {i} -- x5");
        rule.is_quiet("SELECT name FROM customers WHERE id IN ({i}, 1{i}) -- x5");
    }

    #[test]
    fn does_not_add_up_unmarked_tests() {
        let rule = Player::new(&RULE);
        let script = "SELECT name FROM customers WHERE id = {i} -- x2
             ROLLBACK TO SAVEPOINT test
             SELECT name FROM customers WHERE id = 3";
        rule.finds(script, &["info customers"]);
        rule.unmarked().is_quiet(script);
    }
}
