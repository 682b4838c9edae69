//! Rows inserted one by one.

use super::tally::Tally;
use super::test_ends::TestByTest;
use crate::engine::Engine;
use crate::rules::{Call, Check, Problem, Rule, RuleOption, Severity, Sighting, Watcher};

pub(super) const RULE: Rule = Rule {
    id: "repeated-single-insert",
    severity: Severity::Info,
    on_by_default: true,
    engines: Engine::ALL,
    summary: "Rows are inserted one statement at a time",
    explanation: "\
Each INSERT costs a round trip, and in autocommit a commit too. One INSERT with many rows is many times faster. A \
test's own fixtures are often written so, where it matters little.",
    bad: "\
INSERT INTO coupons (code, percent_off) VALUES ('A', 5);
INSERT INTO coupons (code, percent_off) VALUES ('B', 5);
INSERT INTO coupons (code, percent_off) VALUES ('C', 5);",
    good: "INSERT INTO coupons (code, percent_off) VALUES ('A', 5), ('B', 5), ('C', 5);",
    options: &[RuleOption { name: "threshold", default: 3.0, meaning: "How many one-row INSERTs" }],
    yields_to: &["collection-delete-reinsert", "repeated-failed-statement"],
    check: Check::Sequence(|options| {
        TestByTest::boxed(Inserts { threshold: options.threshold(), tally: Tally::default() })
    }),
};

struct Inserts {
    threshold: u64,
    tally: Tally,
}

impl Watcher for Inserts {
    fn heeds_plain_reads(&self) -> bool {
        false
    }

    fn call(&mut self, call: &Call, _found: &mut Vec<Sighting>) {
        if matches!(call.writes(), [write] if write.inserts_one_row()) {
            self.tally.add(call.site, ());
        }
    }

    fn finish(&mut self, _ended: bool, found: &mut Vec<Sighting>) {
        self.tally.report(found, |count| {
            let table = &count.site.footprint().writes.first().filter(|_| count.calls >= self.threshold)?.target.table;
            let detail = format!("{} rows were inserted into \"{}\", one statement each", count.calls, table.name);
            let fix = format!("send them together: INSERT INTO {} ... VALUES (...), (...)", table.name);
            Some(Problem::new(Some(table), detail, fix))
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::sequence::testing::Player;

    #[test]
    fn counts_across_other_calls() {
        let rule = Player::new(&RULE);
        let found = rule.only(
            "INSERT INTO coupons (code, percent_off) VALUES ('N{i}', 5) -- x2
             SELECT name FROM customers WHERE id = 1
             INSERT INTO coupons (code, percent_off) VALUES ('X', 5)",
        );
        assert_eq!(found.problem.detail, r#"3 rows were inserted into "coupons", one statement each"#);
    }

    #[test]
    fn is_quiet_on_batches_copies_failures_and_triggers() {
        let rule = Player::new(&RULE);
        rule.is_quiet("INSERT INTO coupons (code, percent_off) VALUES ('N{i}', 5), ('M{i}', 5) -- x3");
        rule.is_quiet("INSERT INTO old_coupons SELECT id, code, percent_off FROM coupons WHERE id > {i} -- x3");
        rule.is_quiet("INSERT INTO coupons (code, percent_off) VALUES ('N', 5) -- x3 error=1");
        rule.is_quiet("INSERT INTO coupons (code, percent_off) VALUES ('N{i}', 5) -- x3 in=1");
    }
}
