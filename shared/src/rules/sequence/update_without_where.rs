//! A write to every row.

use super::footprint::{TableId, Write};
use super::orm::Orm;
use crate::capture::Operation;
use crate::engine::Engine;
use crate::model::Query;
use crate::rules::{Call, CallKind, Check, Foresight, Problem, Rule, Severity, Sighting, Watcher};

pub(super) const RULE: Rule = Rule {
    id: "update-without-where",
    severity: Severity::Error,
    on_by_default: true,
    engines: Engine::ALL,
    summary: "An UPDATE or DELETE hits every row of its table",
    explanation: "\
It has no WHERE, or one that is always true, such as `1 = 1`. Often a filter was built from an empty set of \
conditions. Statements that triggers and functions run are judged too.

Clean-up is `info`: a DELETE with no WHERE at all, next to another such DELETE or followed by an INSERT into its \
table, as fixture loaders send it. Prisma's `WHERE 1=1` counts as no WHERE, since `deleteMany()` always sends it.

It stays quiet when a join or a LIMIT restricts the rows, and for temporary tables.",
    bad: "UPDATE products SET stock = 0;",
    good: "UPDATE products SET stock = 0 WHERE id = 1;",
    options: &[],
    yields_to: &[],
    check: Check::Foreseen(|_| Box::<Sweeps>::default()),
};

#[derive(Default)]
struct Sweeps {
    /// The call before, if it was a DELETE with no WHERE. Whether it is clean-up may depend on the next.
    previous: Option<BareDelete>,
}

struct BareDelete {
    call: u32,
    table: TableId,
    sighting: Sighting,
    is_clean_up: bool,
}

impl BareDelete {
    fn into_sighting(self) -> Sighting {
        let Sighting { mut problem, .. } = self.sighting;
        if self.is_clean_up {
            problem.severity = Some(Severity::Info);
            problem.detail.push_str(", in what looks like clean-up");
        }
        Sighting { problem, ..self.sighting }
    }
}

fn hits_every_row(call: &Call, write: &Write) -> bool {
    let is_unrestricted = |query: &Query| query.is_unrestricted(&query[write.block], call.values);
    // The lookups save the usual call from a walk through its conditions.
    write.target.lookups.is_empty()
        && !write.is_temporary()
        && call.site.statement.query.as_ref().is_ok_and(is_unrestricted)
}

fn sighting(call: &Call, write: &Write) -> Sighting {
    let (table, verb) = (&write.target.table, write.operation.name());
    let cause = if write.has_where { "its WHERE is always true" } else { "it has no WHERE" };
    let detail = format!("this {verb}s every row of \"{}\": {cause}", table.name);
    let fix = format!("add a WHERE that picks the rows to {verb}; if all are meant, suppress this with the reason");
    Sighting { problem: Problem::new(Some(table), detail, fix), site: call.site.clone(), occurrences: 1 }
}

impl Watcher for Sweeps {
    fn call(&mut self, call: &Call, found: &mut Vec<Sighting>) {
        let writes = &call.site.footprint().writes;
        if writes.is_empty() && self.previous.is_none() {
            return;
        }
        let mut previous = self.previous.take();
        for write in writes.iter().filter(|write| hits_every_row(call, write)) {
            let is_bare = !write.has_where || call.site.orm() == Some(Orm::Prisma);
            if write.operation == Operation::Delete && is_bare {
                let neighbour = self.previous.take().or_else(|| previous.take());
                let is_clean_up = neighbour.is_some();
                found.extend(neighbour.map(|neighbour| BareDelete { is_clean_up, ..neighbour }.into_sighting()));
                self.previous = Some(BareDelete {
                    call: call.id,
                    table: write.target.id,
                    sighting: sighting(call, write),
                    is_clean_up,
                });
            } else {
                found.push(sighting(call, write));
            }
        }
        let Some(mut previous) = previous else { return };
        if matches!(call.kind, CallKind::Nested { parent } if parent == previous.call) {
            // Its own trigger is not the call that follows it.
            self.previous = Some(previous);
            return;
        }
        previous.is_clean_up |=
            writes.iter().any(|write| write.operation == Operation::Insert && write.target.id == previous.table);
        found.push(previous.into_sighting());
    }

    fn finish(&mut self, _ended: bool, found: &mut Vec<Sighting>) {
        found.extend(self.previous.take().map(BareDelete::into_sighting));
    }
}

impl Foresight for Sweeps {
    fn foresee(&mut self, call: &Call, found: &mut Vec<Sighting>) {
        let sweeping = call.site.footprint().writes.iter().filter(|write| hits_every_row(call, write));
        found.extend(sweeping.map(|write| sighting(call, write)));
    }

    fn looks_back(&self) -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::sequence::testing::Player;

    #[test]
    fn finds_every_way_to_hit_all_rows() {
        let rule = Player::new(&RULE);
        let found = rule.only("UPDATE coupons SET percent_off = 0 WHERE 1 = 1 OR id = 3");
        assert_eq!(found.problem.detail, r#"this updates every row of "coupons": its WHERE is always true"#);
        rule.finds("DELETE FROM coupons", &["error coupons"]);
        rule.finds("WITH gone AS (DELETE FROM coupons RETURNING id) SELECT count(*) FROM gone", &["error coupons"]);
        rule.finds("UPDATE orders SET total = (SELECT max(price) FROM products WHERE id = 1)", &["error orders"]);
        rule.finds(
            "SELECT name FROM customers WHERE id = 1
             UPDATE products SET stock = 0 -- in=1",
            &["error products"],
        );
    }

    #[test]
    fn clean_up_is_info() {
        let rule = Player::new(&RULE);
        rule.finds(
            "DELETE FROM reviews
             INSERT INTO payments (amount) VALUES (1) -- in=1
             DELETE FROM coupons",
            &["info coupons", "info reviews"],
        );
        rule.finds(
            "DELETE FROM coupons
             INSERT INTO coupons (code, percent_off) VALUES ('A', 5)",
            &["info coupons"],
        );
        rule.finds(
            "DELETE FROM \"public\".\"coupons\" WHERE 1=1
             INSERT INTO coupons (code, percent_off) VALUES ('A', 5)",
            &["info coupons"],
        );
    }

    #[test]
    fn other_neighbours_do_not_excuse_it() {
        let rule = Player::new(&RULE);
        rule.finds(
            "DELETE FROM coupons WHERE 1 = 1
             INSERT INTO coupons (code, percent_off) VALUES ('A', 5)",
            &["error coupons"],
        );
        rule.finds(
            "DELETE FROM reviews
             INSERT INTO coupons (code, percent_off) VALUES ('A', 5)",
            &["error reviews"],
        );
        rule.finds("UPDATE coupons SET percent_off = 0 -- x2", &["error coupons"]);
    }

    #[test]
    fn is_quiet_when_something_restricts_it() {
        let rule = Player::new(&RULE);
        rule.is_quiet("UPDATE products SET stock = 0 WHERE 1 = 0");
        rule.is_quiet("DELETE FROM orders USING customers WHERE customers.id = orders.customer_id");
        rule.is_quiet(
            "INSERT INTO coupons (code, percent_off) VALUES ('A', 5) ON CONFLICT (code) DO UPDATE SET percent_off = 5",
        );
        rule.with(|shop| shop.with_kind("coupons", crate::schema::TableKind::Temporary))
            .is_quiet("DELETE FROM coupons");
    }
}
