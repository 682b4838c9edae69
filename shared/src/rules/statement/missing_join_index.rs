use super::judge::{Judge, USUAL};
use super::scan::Scan;
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "missing-join-index",
    severity: Severity::Error,
    summary: "A join leads from a few rows to a table with no index on the joined column.",
    explanation: "\
        One side is found by an index, and then all of the other table is read to match it. IN and EXISTS count \
        as joins, and so does a subquery that runs for each outer row.\n\n\
        It stays quiet when the unindexed column is on the side that is already found, and when no side is, \
        since a hash join is then the right plan.",
    bad: "SELECT o.id FROM coupons c JOIN orders o ON o.coupon_code = c.code WHERE c.id = 1",
    good: "\
        CREATE INDEX orders_coupon_code_idx ON orders (coupon_code);\n\
        SELECT o.id FROM coupons c JOIN orders o ON o.coupon_code = c.code WHERE c.id = 1",
    yields_to: &["join-type-mismatch"],
    check: each!(scans, check),
    ..USUAL
};

fn check<'a>(judge: &Judge<'a>, scan: &Scan<'a>) -> Option<Problem> {
    let mut joins: Vec<_> = judge.joins_into(scan.source).collect();
    if joins.iter().any(|join| super::where_function::is_wrapped(judge, join)) {
        return None;
    }
    joins.retain(|join| judge.lacks_index(scan.source, join));
    let first = joins.first()?;
    let column = judge.column_names(&[first.subject.column()?]);
    let detail = format!("{} is scanned for its join: no index starts with {column}", judge.name(scan.source));
    let problem = judge.in_join(scan, first.subject, detail, "");
    Some(Problem {
        span: Some(first.condition.span.clone()),
        ..problem.with_indexes(vec![judge.index_for(scan.source, &joins)?])
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;
    use crate::schema::TableKind;

    #[test]
    fn finds_joins_in_every_spelling() {
        Case::of(&RULE).finds(&["SELECT b.email FROM customers a, customers b WHERE a.id = b.referrer_id AND a.email = 'a'", "SELECT 1 FROM coupons c LEFT JOIN old_coupons USING (code) WHERE c.id = 1", "SELECT id FROM orders WHERE coupon_code IN (SELECT code FROM coupons WHERE id = 1)", "SELECT 1 FROM coupons c WHERE id = 1 AND NOT EXISTS (SELECT 1 FROM orders WHERE coupon_code = c.code)", "SELECT (SELECT count(*) FROM orders o WHERE o.coupon_code = c.code) FROM coupons c", "SELECT 1 FROM (SELECT code FROM coupons LIMIT 5) c JOIN (SELECT * FROM orders) o ON o.coupon_code = c.code"]);
    }

    #[test]
    fn ignores_joins_that_need_no_index() {
        Case::of(&RULE).ignores(&[
            "SELECT 1 FROM orders o JOIN coupons c ON o.coupon_code = c.code WHERE o.id = 1",
            "SELECT 1 FROM orders o JOIN coupons c ON o.coupon_code = c.code",
            "SELECT 1 FROM orders o LEFT JOIN coupons c ON o.coupon_code = c.code AND c.id = 1",
            "SELECT 1 FROM orders o WHERE NOT EXISTS (SELECT 1 FROM coupons WHERE id = 1 AND code = o.coupon_code)",
            "SELECT 1 FROM coupons c JOIN orders o ON o.coupon_code = c.code WHERE c.id = 1 AND o.customer_id = 1",
        ]);
        Case::of(&RULE).with(|shop| shop.with_kind("coupons", TableKind::View)).ignores(&[RULE.bad]);
    }
}
