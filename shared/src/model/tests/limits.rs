//! No statement may overflow the stack, panic, or take long.

use proptest::prelude::*;

use crate::engine::Engine;
use crate::guard::on_big_stack;
use crate::rules::testing::Shop;
use crate::rules::{self, Check, Options};

/// Runs every statement rule, and returns why the statement has no model.
fn judge(engine: Engine, sql: &str) -> Option<String> {
    on_big_stack(|| {
        let (statement, values) = Shop::new(engine).statement(sql);
        for rule in rules::all() {
            if let Check::Statement(check) = rule.check {
                let mut found = Vec::new();
                check(&statement, &values, &Options::defaults(rule), &mut found);
                assert!(
                    found.iter().flat_map(|problem| problem.span.clone()).all(|span| statement
                        .shape
                        .text
                        .get(span)
                        .is_some())
                );
            }
        }
        statement.query.err().map(|unparsed| unparsed.reason)
    })
}

fn nested(open: &str, inside: &str, close: &str, depth: usize) -> String {
    format!("{}{inside}{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn what_is_too_long_or_too_deep_is_refused() {
    for (sql, reason) in [
        (format!("SELECT id FROM orders WHERE id = 0{}", " OR id = 1".repeat(20_000)), "tokens"),
        (format!("SELECT id FROM orders{}", " JOIN a".repeat(4_000)), "levels"),
        (format!("SELECT {} FROM orders", nested("CASE WHEN id THEN ", "1", " END", 65)), "levels"),
    ] {
        assert!(judge(Engine::Postgres, &sql).is_some_and(|given| given.contains(reason)), "{}", &sql[..60]);
    }
}

#[test]
fn the_largest_statements_within_the_limits_are_judged() {
    let joins: String = (0..700).map(|n| format!(" JOIN orders o{} ON o{n}.id = o{0}.total", n + 1)).collect();
    let ctes: String =
        (0..300).map(|n| format!(", c{} AS (SELECT x.id + y.id AS id FROM c{n} x, c{n} y)", n + 1)).collect();
    for sql in [
        format!("SELECT id FROM orders WHERE total = 0{}", " OR total = 1".repeat(2_400)),
        format!("SELECT id FROM orders WHERE total = 0{}", " AND total > 1".repeat(2_400)),
        format!("SELECT id FROM orders WHERE total{} = 1", " + 1 - id".repeat(2_400)),
        format!("SELECT id{} FROM orders", "::int".repeat(4_900)),
        format!("SELECT {}id FROM orders", "NOT ".repeat(9_000)),
        format!("SELECT id FROM orders{}", " UNION SELECT id FROM orders WHERE total = 1".repeat(1_000)),
        format!("SELECT 1 FROM orders o0{joins} WHERE o700.id = 1"),
        format!("SELECT 1 FROM orders{}", ", orders".repeat(500)),
        format!("WITH c0 AS (SELECT id FROM orders){ctes} SELECT id FROM c300 WHERE id = 1"),
        nested("SELECT id + id AS id FROM (", "SELECT id FROM orders", ") d WHERE id = 1", 63),
        nested("SELECT *, * FROM (", "SELECT * FROM orders", ") d", 63),
        nested("SELECT id FROM orders o WHERE id IN (", "SELECT o.id AT LOCAL", ")", 63),
        format!("SELECT {} FROM orders", nested("(", "id AT LOCAL", ")", 63)),
        format!("SELECT 1 FROM {}", nested("(", "orders JOIN coupons USING (id)", ")", 62)),
    ] {
        assert_eq!(judge(Engine::Postgres, &sql), None, "{}", &sql[..60]);
    }
}

fn statements() -> Vec<&'static str> {
    let examples = rules::all().flat_map(|rule| [rule.bad, rule.good]);
    examples.chain([include_str!("postgres.sql"), include_str!("mysql.sql")]).flat_map(str::lines).collect()
}

proptest! {
    #![proptest_config(crate::seeded(1500))]

    /// The start of one statement and the end of another, with a word left out.
    #[test]
    fn spliced_statements_cause_no_panic(
        head in prop::sample::select(statements()),
        tail in prop::sample::select(statements()),
        cuts in any::<[prop::sample::Index; 3]>(),
        engine in prop::sample::select(Engine::ALL),
    ) {
        let [head, tail] = [head, tail].map(|sql| sql.replace("{filter}", "status = 'a'").replace('(', " ( ").replace(')', " ) "));
        let [head, tail] = [&head, &tail].map(|sql| Vec::from_iter(sql.split(' ')));
        let mut words = [&head[..=cuts[0].index(head.len())], &tail[cuts[1].index(tail.len())..]].concat();
        words.remove(cuts[2].index(words.len()));
        judge(engine, &words.join(" "));
    }
}
