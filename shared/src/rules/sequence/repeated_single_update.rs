//! Rows updated one by one.

use super::distinct::Distinct;
use super::tally::Tally;
use super::test_ends::TestByTest;
use crate::capture::Operation;
use crate::engine::Engine;
use crate::rules::{Call, Check, Problem, Rule, RuleOption, Severity, Sighting, Watcher};

pub(super) const RULE: Rule = Rule {
    id: "repeated-single-update",
    severity: Severity::Info,
    on_by_default: true,
    engines: Engine::ALL,
    summary: "Rows are updated one statement at a time",
    explanation: "\
One UPDATE runs for several rows, each named by its key. A single statement can change them all. A driver's batch \
looks the same to the server, and has already saved the round trips.

It stays quiet when one row is updated again and again.",
    bad: "\
UPDATE products SET stock = 0 WHERE id = 1;
UPDATE products SET stock = 0 WHERE id = 2;
UPDATE products SET stock = 0 WHERE id = 3;",
    good: "UPDATE products SET stock = 0 WHERE id IN (1, 2, 3);",
    options: &[RuleOption { name: "threshold", default: 3.0, meaning: "How many different rows" }],
    yields_to: &[],
    check: Check::Sequence(|options| {
        TestByTest::boxed(Updates { threshold: options.threshold(), tally: Tally::default() })
    }),
};

struct Updates {
    threshold: u64,
    /// The rows of each shape.
    tally: Tally<Distinct>,
}

impl Watcher for Updates {
    fn heeds_plain_reads(&self) -> bool {
        false
    }

    fn call(&mut self, call: &Call, _found: &mut Vec<Sighting>) {
        if let [write] = call.writes()
            && write.operation == Operation::Update
            && let Some(row) = write.target.row(call)
        {
            self.tally.add(call.site, ()).insert(row.values);
        }
    }

    fn finish(&mut self, _ended: bool, found: &mut Vec<Sighting>) {
        self.tally.report(found, |count| {
            let target = &count.site.footprint().writes.first().filter(|_| count.state.reaches(self.threshold))?.target;
            let detail = format!("{} rows of \"{}\" were updated, one statement each", count.state, target.table.name);
            let key = &target.key.first()?.column;
            let fix = format!("send one UPDATE ... WHERE {key} IN (...), with a CASE where the new values differ");
            Some(Problem::new(Some(&target.table), detail, fix))
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::sequence::testing::Player;

    #[test]
    fn counts_different_rows() {
        let rule = Player::new(&RULE);
        let found = rule.only(
            "UPDATE products SET stock = 0 WHERE id = {i} -- x3
             UPDATE products SET stock = 0 WHERE id = 1",
        );
        assert_eq!(found.problem.detail, r#"3 rows of "products" were updated, one statement each"#);
    }

    #[test]
    fn is_quiet_on_one_row_and_on_sets_of_rows() {
        let rule = Player::new(&RULE);
        rule.is_quiet("UPDATE products SET stock = {i} WHERE id = 1 -- x4");
        rule.is_quiet("UPDATE products SET stock = 0 WHERE id IN ({i}, 1{i}) -- x4");
        rule.is_quiet("UPDATE orders SET status = 'paid' WHERE customer_id = {i} -- x4");
    }
}
