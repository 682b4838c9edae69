//! A write to every row.

use super::footprint::{TableId, Write};
use super::orm::Orm;
use crate::capture::{Operation, Token};
use crate::engine::Engine;
use crate::rules::{Call, CallKind, Check, Foresight, Problem, Rule, Severity, Sighting, Watcher};

pub(super) const RULE: Rule = Rule {
    id: "update-without-where",
    severity: Severity::Error,
    on_by_default: true,
    engines: Engine::ALL,
    summary: "An UPDATE or DELETE hits every row of its table",
    explanation: "\
It has no WHERE, or one that is always true, such as `1 = 1`. Often a filter was built from an empty set of \
conditions. Or its conditions are all about other tables, as when a join lacks its link or an EXISTS does not refer \
to the row: then it hits every row or none. Statements that triggers and functions run are judged too.

Clean-up is `info`: a DELETE with no WHERE at all, next to another such DELETE, or followed by an INSERT into its \
table or by an ALTER that resets its counter, as fixture loaders send it. Other ALTERs may lie between. \
Prisma's `WHERE 1=1` counts as no WHERE, since `deleteMany()` always sends it.

It stays quiet when a join to its table or a LIMIT restricts the rows, and for temporary tables.",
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
    /// Whether the call is an ALTER, which cleaners send between their DELETEs to switch triggers or reset counters.
    fn passes_over(&mut self, call: &Call) -> bool {
        let statement = &call.site.statement;
        let tokens = if call.kind == CallKind::SchemaChange { statement.shape.tokens() } else { Vec::new() };
        let is_alter = tokens.first().is_some_and(|first| first.is("ALTER"));
        // The server names a table's sequence after it, as in `orders_id_seq`.
        let names_own = |token: &Token| {
            let suffix = self.sighting.problem.table.as_ref().and_then(|table| token.text.strip_prefix(&table.name));
            suffix.is_some_and(|suffix| suffix.is_empty() || (suffix.starts_with('_') && suffix.ends_with("seq")))
        };
        self.is_clean_up |= is_alter
            && tokens.iter().any(|token| token.is_any(&["AUTO_INCREMENT", "RESTART"]))
            && (tokens.iter().any(names_own) || statement.user_tables().any(|table| TableId::of(table) == self.table));
        is_alter
    }

    fn into_sighting(self) -> Sighting {
        let Sighting { mut problem, .. } = self.sighting;
        if self.is_clean_up {
            problem.severity = Some(Severity::Info);
            problem.detail.push_str(", in what looks like clean-up");
        }
        Sighting { problem, ..self.sighting }
    }
}

/// Why a write hits every row.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cause {
    NoWhere,
    AlwaysTrue,
    Unlinked,
}

impl Cause {
    fn of(call: &Call, write: &Write) -> Option<Cause> {
        // The lookups save the usual call from a walk through its conditions.
        if !write.target.lookups.is_empty() || write.is_temporary() {
            return None;
        }
        let query = call.site.statement.query.as_ref().ok()?;
        if query.is_unrestricted(&query[query[write.source].block], call.values) {
            Some(if write.has_where { Cause::AlwaysTrue } else { Cause::NoWhere })
        } else {
            query.is_unlinked(write.source, call.values).then_some(Cause::Unlinked)
        }
    }
}

fn sweeps<'a>(call: &'a Call) -> impl Iterator<Item = (&'a Write, Cause)> {
    call.site.footprint().writes.iter().filter_map(|write| Some((write, Cause::of(call, write)?)))
}

fn sighting(call: &Call, write: &Write, cause: Cause) -> Sighting {
    let (table, verb) = (&write.target.table, write.operation.name());
    let (cause, addition) = match cause {
        Cause::NoWhere => ("it has no WHERE", "a WHERE"),
        Cause::AlwaysTrue => ("its WHERE is always true", "a WHERE"),
        Cause::Unlinked => ("no condition is about that table", "a condition on its columns"),
    };
    let detail = format!("this {verb}s every row of \"{}\": {cause}", table.name);
    let fix = format!("add {addition} that picks the rows to {verb}; if all are meant, suppress this with the reason");
    Sighting { problem: Problem::new(Some(table), detail, fix), site: call.site.clone(), occurrences: 1 }
}

impl Watcher for Sweeps {
    fn call(&mut self, call: &Call, found: &mut Vec<Sighting>) {
        let writes = &call.site.footprint().writes;
        if writes.is_empty() && self.previous.is_none() {
            return;
        }
        if self.previous.as_mut().is_some_and(|previous| previous.passes_over(call)) {
            return;
        }
        let mut previous = self.previous.take();
        for (write, cause) in sweeps(call) {
            let is_bare =
                cause == Cause::NoWhere || (cause == Cause::AlwaysTrue && call.site.orm() == Some(Orm::Prisma));
            if write.operation == Operation::Delete && is_bare {
                let neighbour = self.previous.take().or_else(|| previous.take());
                let is_clean_up = neighbour.is_some();
                found.extend(neighbour.map(|neighbour| BareDelete { is_clean_up, ..neighbour }.into_sighting()));
                self.previous = Some(BareDelete {
                    call: call.id,
                    table: write.target.id,
                    sighting: sighting(call, write, cause),
                    is_clean_up,
                });
            } else {
                found.push(sighting(call, write, cause));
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
        found.extend(sweeps(call).map(|(write, cause)| sighting(call, write, cause)));
    }

    fn looks_back(&self) -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::sequence::testing::Player;
    use crate::rules::testing::Shop;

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
    fn finds_conditions_that_are_only_about_other_tables() {
        let rule = Player::new(&RULE);
        let found = rule.only("UPDATE orders SET status = c.name FROM customers c WHERE c.id = 1");
        assert_eq!(found.problem.detail, r#"this updates every row of "orders": no condition is about that table"#);
        for sql in [
            "DELETE FROM orders USING customers c WHERE c.id = 1 AND orders.id = orders.id",
            "DELETE FROM orders USING orders o JOIN customers c ON c.id = o.customer_id WHERE c.id = 1",
            "DELETE FROM orders WHERE 1 = 1 AND EXISTS (SELECT 1 FROM customers WHERE id = 1)",
            "DELETE FROM orders WHERE (SELECT count(*) FROM customers) > 5",
            "WITH next AS (SELECT id FROM orders LIMIT 1) UPDATE orders SET status = 'a' FROM next",
            "WITH gone AS (DELETE FROM orders RETURNING id) SELECT id FROM gone WHERE id = 1",
        ] {
            rule.finds(sql, &["error orders"]);
        }
        let rule = rule.with(|_| Shop::new(Engine::MySql));
        rule.finds("DELETE o, c FROM orders o, customers c WHERE c.id > 1", &["error orders"]);
    }

    #[test]
    fn is_quiet_when_a_condition_may_be_about_its_rows() {
        let rule = Player::new(&RULE);
        for sql in [
            "DELETE FROM orders WHERE total > 1 AND EXISTS (SELECT 1 FROM customers WHERE id = 1)",
            "DELETE FROM orders WHERE EXISTS (SELECT 1 FROM customers WHERE id = customer_id)",
            "DELETE FROM orders WHERE EXISTS (SELECT 1 FROM (SELECT 1 FROM coupons WHERE code = coupon_code) d)",
            "DELETE FROM orders WHERE EXISTS (SELECT 1 FROM customers, unnest($1) n WHERE n = total)",
            "DELETE FROM orders o WHERE EXISTS (SELECT 1 FROM orders i WHERE i.id = 1 AND i.ctid = o.ctid)",
            "DELETE FROM orders WHERE EXISTS (SELECT 1 FROM customers WHERE is_active AND id IN (NULL))",
            "DELETE FROM orders USING customers c WHERE c.id = 1 AND $1",
            "DELETE FROM orders USING coupons c WHERE c.id = 1 AND random() < c.percent_off",
            "DELETE FROM orders WHERE is_chosen()",
        ] {
            rule.is_quiet(sql);
        }
        let rule = rule.with(|_| Shop::new(Engine::MySql));
        for sql in [
            "DELETE o FROM orders o LEFT JOIN shipments s ON s.order_id = o.id WHERE s.id IS NULL",
            "DELETE o FROM orders o, LATERAL (SELECT id FROM shipments WHERE order_id = o.id) s WHERE s.id = 1",
            "DELETE FROM orders WHERE EXISTS (SELECT 1 FROM customers WHERE id = 1) LIMIT 5",
        ] {
            rule.is_quiet(sql);
        }
    }

    #[test]
    fn a_cleaner_may_alter_its_tables() {
        let rule = Player::new(&RULE);
        rule.finds("DELETE FROM coupons\nALTER SEQUENCE coupons_id_seq RESTART", &["info coupons"]);
        rule.finds("DELETE FROM coupons\nALTER SEQUENCE reviews_id_seq RESTART", &["error coupons"]);
        rule.finds(
            "DELETE FROM coupons\nALTER TABLE reviews DISABLE TRIGGER ALL\nDELETE FROM reviews",
            &["info coupons", "info reviews"],
        );
        let rule = rule.with(|_| Shop::new(Engine::MySql));
        rule.finds("DELETE FROM coupons\nALTER TABLE coupons AUTO_INCREMENT = 1", &["info coupons"]);
        rule.finds("DELETE FROM coupons\nALTER TABLE reviews AUTO_INCREMENT = 1", &["error coupons"]);
        rule.finds("DELETE FROM coupons\nALTER TABLE coupons ADD note text", &["error coupons"]);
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
