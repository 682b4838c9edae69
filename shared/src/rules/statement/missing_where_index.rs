use super::judge::{Judge, USUAL};
use super::scan::{Scan, before};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "missing-where-index",
    severity: Severity::Error,
    summary: "No index serves any filter of a table, so all of it is read.",
    explanation: "\
        A column is compared with a value by `=`, IN, a range, IS NULL or `LIKE 'x%'`, and no usable index \
        starts with it. On a test's few rows that costs nothing; in production it grows with the table. The \
        catalog decides, not the plan. Invalid and invisible indexes do not count, and a partial one only when \
        the filters imply its predicate. A predicate that may keep most rows, such as `deleted_at IS NULL`, does not \
        stand in for an index on the other filters: they get the finding, as info unless the partial index is \
        unique.\n\n\
        It stays quiet when another filter or a join finds the rows, for negations, for one column against \
        another, and for views and temporary tables. Booleans, enums and IS NULL often match too many rows for \
        an index to help, and give only info. \
        So does a filter in the ON of an outer join, or in NOT EXISTS, when an index serves the join itself.",
    bad: "SELECT id FROM orders WHERE status = 'new'",
    good: "CREATE INDEX orders_status_idx ON orders (status);\nSELECT id FROM orders WHERE status = 'new'",
    yields_to: before("missing-where-index"),
    check: each!(scans, check),
    ..USUAL
};

fn check<'a>(judge: &Judge<'a>, scan: &Scan<'a>) -> Option<Problem> {
    let (table, unindexed) = (judge.name(scan.source), judge.unindexed(scan)?);
    Some(judge.index_problem(scan, unindexed, |columns| format!("{table} is scanned: no index starts with {columns}")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;
    use crate::schema::{Index, TableKind};

    #[test]
    fn finds_a_filter_in_any_block() {
        Case::of(&RULE).finds(&[
            "SELECT id FROM orders WHERE 5 < total",
            "SELECT id FROM customers WHERE email = 'x' OR phone = 'x'",
            "SELECT d.id FROM (SELECT c.id, c.phone AS tel FROM customers c) d WHERE d.tel LIKE '5%'",
            "WITH o AS (SELECT * FROM orders) SELECT id FROM o WHERE status IN ('a', 'b')",
            "SELECT id FROM coupons WHERE id = 1 UNION ALL SELECT id FROM orders WHERE total BETWEEN 1 AND 2",
            "INSERT INTO old_coupons (code) SELECT status FROM orders WHERE total = (SELECT max(price) FROM products)",
            "SELECT c.id FROM customers c LEFT JOIN orders o ON o.customer_id = c.id AND o.id = 1 WHERE c.phone = 'a'",
            "SELECT id FROM orders WHERE 'a' IS NULL OR status = 'a'",
        ]);
    }

    #[test]
    fn the_fix_puts_equalities_first() {
        Case::of(&RULE).fixes(
            "SELECT id FROM orders WHERE total > 5 AND status = 'a' AND coupon_code IS NULL",
            "CREATE INDEX orders_status_total_idx ON orders (status, total);",
        );
        Case::of(&RULE).on_postgres().fixes(
            "SELECT id FROM orders WHERE status LIKE 'a%'",
            "CREATE INDEX orders_status_like_idx ON orders (status text_pattern_ops);",
        );
        Case::of(&RULE)
            .on_innodb()
            .fixes("SELECT id FROM reviews WHERE body = 'a'", "CREATE INDEX reviews_body_idx ON reviews (body(255));");
    }

    #[test]
    fn weak_filters_are_info() {
        Case::of(&RULE).finds_as(
            Severity::Info,
            &[
                "SELECT id FROM customers WHERE is_active = true",
                "SELECT id FROM customers WHERE is_active",
                "SELECT id FROM customers WHERE id = 1 OR phone IS NULL",
            ],
        );
    }

    #[test]
    fn a_table_that_an_index_can_look_up_for_each_outer_row_is_info() {
        Case::of(&RULE).finds_as(Severity::Info, &[
        "SELECT o.id FROM customers c LEFT JOIN orders o ON o.customer_id = c.id AND o.status = 'a'",
        "SELECT id FROM customers c WHERE NOT EXISTS (SELECT 1 FROM orders WHERE customer_id = c.id AND total > 1)",
    ]).finds(&["SELECT id FROM customers c WHERE EXISTS (SELECT 1 FROM orders WHERE customer_id = c.id AND total > 1)"]);
    }

    #[test]
    fn ignores_anchored_tables() {
        Case::of(&RULE).ignores(&["SELECT c.id FROM orders o JOIN customers c ON c.id = o.customer_id WHERE o.id = 1 AND c.country = 'DE'", "SELECT c.id FROM customers c LEFT JOIN orders o ON c.id = o.customer_id WHERE o.id = 1 AND c.country = 'DE'", "SELECT id FROM customers WHERE country = 'DE' AND id IN (SELECT customer_id FROM orders WHERE id = 1)", "SELECT id FROM customers c WHERE country = 'DE' AND EXISTS (SELECT 1 FROM orders WHERE id = 1 AND customer_id = c.id)", "SELECT id FROM customers WHERE id = 1 AND id IN (SELECT customer_id FROM orders WHERE status = 'a')", "SELECT (SELECT count(*) FROM orders o WHERE o.customer_id = c.id AND status = 'a') FROM customers c", "SELECT * FROM (SELECT id, status FROM orders WHERE total = 1) d WHERE d.id = 1", "SELECT id FROM orders WHERE (id, status) IN ((1, 'a'), (2, 'b'))", "SELECT id FROM orders WHERE status = 'a' AND NOT (id > 5)"]);
    }

    #[test]
    fn ignores_what_no_index_would_help() {
        Case::of(&RULE).ignores(&[
            "SELECT id FROM orders WHERE status <> 'a'",
            "SELECT id FROM orders WHERE status = coupon_code",
            "SELECT id FROM orders WHERE status = 'a' OR total <> 5",
            "SELECT id FROM orders WHERE status = NULL",
            "SELECT id FROM orders WHERE status = 'a' AND 1 = 0",
            "SELECT id FROM orders WHERE NULL IS NULL OR status = NULL",
            "SELECT * FROM (SELECT status FROM orders ORDER BY id LIMIT 5) d WHERE status = 'a'",
            "SELECT c.id FROM customers c LEFT JOIN orders o ON c.id = o.customer_id WHERE o.status IS NULL",
        ]);
    }

    #[test]
    fn ignores_views_and_their_neighbours() {
        for kind in [TableKind::View, TableKind::Temporary, TableKind::Opaque] {
            Case::of(&RULE).with(|shop| shop.with_kind("orders", kind)).ignores(&[
                RULE.bad,
                "SELECT 1 FROM orders o JOIN customers c ON c.id = o.customer_id WHERE c.phone = 'a'",
            ]);
        }
    }

    #[test]
    fn counts_only_usable_indexes() {
        let with = |adjust: fn(&mut Index)| Case::of(&RULE).with(|shop| shop.with_index("orders", &["total"], adjust));
        with(|index| index.unusable = true).finds(&["SELECT id FROM orders WHERE total = 1"]);
        with(|index| index.predicate = Some("status::text = ?::text".into()))
            .on_postgres()
            .finds(&["SELECT id FROM orders WHERE total = 1"])
            .ignores(&["SELECT id FROM orders WHERE total = 1 AND status = 'new'"]);
    }

    #[test]
    fn a_soft_delete_index_hides_no_other() {
        let with = |predicate: &'static str, unique| {
            Case::of(&RULE).on_postgres().with(|shop| {
                shop.with_index("orders", &["total"], |index| {
                    (index.predicate, index.unique) = (Some(predicate.into()), unique)
                })
            })
        };
        let unserved = "SELECT id FROM orders WHERE coupon_code IS NULL AND status = 'a'";
        with("coupon_code IS NULL", false).finds_as(Severity::Info, &[unserved]);
        with("coupon_code IS NULL", true)
            .finds(&[unserved])
            .fixes(unserved, "CREATE INDEX orders_status_idx ON orders (status);")
            .ignores(&[
                "SELECT id FROM orders WHERE coupon_code IS NULL",
                &format!("{unserved} AND total = 1"),
                &format!("{unserved} AND id = 1"),
            ]);
        with("coupon_code = ?", true).ignores(&["SELECT id FROM orders WHERE coupon_code = 'a' AND status = 'a'"]);
    }

    #[test]
    fn the_planner_has_the_last_word() {
        let answering =
            |filter_served| {
                let answer = crate::schema::PlannerAnswer {
                    table: "orders".into(),
                    alias: "o".into(),
                    filter_served,
                    ..Default::default()
                };
                Case::of(&RULE).on_postgres().with(|mut shop| {
                    shop.planner.push(answer.clone());
                    shop.with_index("orders", &["total"], |index| index.predicate = Some("status = ?".into()))
                        .with_index("orders", &["coupon_code"], |_| {})
                })
            };
        answering(true).ignores(&["SELECT id FROM orders o WHERE total = 1"]);
        answering(false)
            .finds(&["SELECT id FROM orders o WHERE total = 1 AND status = 'old'"])
            .ignores(&["SELECT id FROM orders o WHERE total = 1 AND coupon_code LIKE 'a%'"]);
    }
}
