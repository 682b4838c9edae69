//! A loop inside the server.

use super::per_connection::PerConnection;
use super::tally::Tally;
use crate::engine::Engine;
use crate::journal::Boundary;
use crate::rules::{Call, CallKind, Check, Problem, Rule, RuleOption, Severity, Sighting, Site, Watcher};

pub(super) const RULE: Rule = Rule {
    id: "hidden-per-row-query",
    severity: Severity::Info,
    on_by_default: true,
    engines: &[Engine::Postgres],
    summary: "A trigger or function runs one statement for each row",
    explanation: "\
The application sent one statement, and row triggers or a function in it ran another many times. No client-side tool \
can see this loop. The server's own foreign key checks do not count.",
    bad: "\
INSERT INTO order_items (order_id, product_id, quantity) VALUES (1, 2, 1), (1, 3, 1), (1, 4, 1);
UPDATE products SET stock = stock - 1 WHERE id = 2; -- run by a trigger
UPDATE products SET stock = stock - 1 WHERE id = 3; -- run by a trigger
UPDATE products SET stock = stock - 1 WHERE id = 4; -- run by a trigger",
    good: "\
INSERT INTO order_items (order_id, product_id, quantity) VALUES (1, 2, 1), (1, 3, 1), (1, 4, 1);
UPDATE products SET stock = stock - 1 WHERE id IN (SELECT product_id FROM new_items); -- run by a trigger",
    options: &[RuleOption { name: "threshold", default: 3.0, meaning: "How many times within one call" }],
    yields_to: &[],
    check: Check::Sequence(|options| {
        Box::new(Nested { threshold: options.threshold(), running: PerConnection::default(), last_call: None })
    }),
};

struct Nested {
    threshold: u64,
    running: PerConnection<Running>,
    /// With its id. Usually the parent of the next nested statement.
    last_call: Option<(u32, Site)>,
}

/// What one call has run so far.
#[derive(Default)]
struct Running {
    parent: u32,
    parent_site: Option<Site>,
    tally: Tally,
}

impl Running {
    fn report(&mut self, threshold: u64, found: &mut Vec<Sighting>) {
        self.tally.report(found, |count| {
            let table = count.site.table().filter(|_| count.calls >= threshold)?;
            let detail =
                format!("a trigger or function ran this on \"{}\" {} times within one call", table.name, count.calls);
            let fix = "handle all rows at once: a FOR EACH STATEMENT trigger with a transition table, or a join".into();
            let parent = self.parent_site.as_ref().map(|site| site.statement.shape.text.clone());
            Some(Problem { parent, ..Problem::new(Some(table), detail, fix) })
        });
    }
}

impl Nested {
    fn end_call(&mut self, connection: u32, found: &mut Vec<Sighting>) {
        if let Some(mut running) = self.running.take(connection) {
            running.report(self.threshold, found);
        }
    }
}

impl Watcher for Nested {
    fn call(&mut self, call: &Call, found: &mut Vec<Sighting>) {
        let CallKind::Nested { parent } = call.kind else {
            self.last_call = Some((call.id, call.site.clone()));
            return self.end_call(call.connection, found);
        };
        let running = self.running.entry(call.connection);
        if running.parent != parent {
            running.report(self.threshold, found);
            running.parent = parent;
            running.parent_site = self.last_call.as_ref().filter(|(id, _)| *id == parent).map(|(_, site)| site.clone());
        }
        running.tally.add(call.site, ());
    }

    fn boundary(&mut self, connection: u32, _boundary: Boundary, found: &mut Vec<Sighting>) {
        self.end_call(connection, found);
    }

    fn finish(&mut self, _ended: bool, found: &mut Vec<Sighting>) {
        self.running.take_all().for_each(|mut running| running.report(self.threshold, found));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::sequence::testing::Player;

    #[test]
    fn counts_within_one_call_while_others_run() {
        let rule = Player::new(&RULE);
        let found = rule.only(
            "INSERT INTO order_items (order_id, product_id, quantity) VALUES (1, 2, 1), (1, 3, 1), (1, 4, 1)
             UPDATE products SET stock = stock - 1 WHERE id = {i} -- in=1 x2
             SELECT name FROM customers WHERE id = 1 -- on=2
             UPDATE products SET stock = stock - 1 WHERE id = {i} -- in=1 x2",
        );
        assert_eq!(found.problem.detail, r#"a trigger or function ran this on "products" 4 times within one call"#);
        assert!(found.problem.parent.unwrap().starts_with("INSERT INTO order_items"));
    }

    #[test]
    fn does_not_add_up_calls() {
        let rule = Player::new(&RULE);
        rule.is_quiet(
            "INSERT INTO order_items (order_id, product_id, quantity) VALUES (1, 2, 1), (1, 3, 1), (1, 4, 1)
             UPDATE products SET stock = stock - 1 WHERE id = {i} -- in=1 x2
             UPDATE products SET stock = stock - 1 WHERE id = {i} -- in=9 x2",
        );
        rule.is_quiet("UPDATE products SET stock = stock - 1 WHERE id = {i} -- x5");
    }
}
