use super::judge::{Judge, USUAL};
use crate::model::{Block, ColumnRef, Expr, Kind, Via};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "not-in-subquery",
    severity: Severity::Error,
    summary: "NOT IN over a nullable column matches no row once that column holds a NULL.",
    explanation: "\
        With one NULL among the subquery's rows, `x NOT IN (...)` is never true. Tests rarely have that row, and \
        production does.\n\n\
        It stays quiet when the column is NOT NULL, or the subquery's filters exclude NULL.",
    bad: "SELECT id FROM customers WHERE id NOT IN (SELECT referrer_id FROM customers)",
    good: "SELECT id FROM customers c WHERE NOT EXISTS (SELECT 1 FROM customers r WHERE r.referrer_id = c.id)",
    check: each!(all_blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Vec<Problem> {
    let tests = block.conditions().chain(&block.having).flat_map(|condition| negated_tests(condition, false));
    let problems = tests.filter_map(|test| {
        let inner = &judge.query[test.subquery()?];
        let column = (0..inner.outputs.len()).find_map(|place| nullable_output(judge, inner, place))?;
        let (name, table) = (judge.column_names(&[column]), judge.name(&judge.query[column.source]));
        let detail = format!("NOT IN matches no row once {name} of {table} is NULL in its subquery");
        let problem = Problem::new(
            judge.query.first_table(block).or(judge.query[column.source].table()),
            detail,
            format!("use NOT EXISTS, or add {name} IS NOT NULL to the subquery"),
        );
        Some(judge.pointing(test, problem))
    });
    problems.collect()
}

fn negated_tests(condition: &Expr, negated: bool) -> Vec<&Expr> {
    match condition.kind {
        Kind::InQuery(_) if negated => vec![condition],
        Kind::Not => negated_tests(&condition.args[0], !negated),
        Kind::And | Kind::Or => condition.args.iter().flat_map(|part| negated_tests(part, negated)).collect(),
        _ => Vec::new(),
    }
}

/// The table's column that the output copies, if it can be NULL there.
fn nullable_output(judge: &Judge, block: &Block, place: usize) -> Option<ColumnRef> {
    if !block.arms().is_empty() {
        return block.arms().iter().find_map(|&arm| nullable_output(judge, &judge.query[arm], place));
    }
    let column = block.outputs.get(place)?.expr.column()?;
    let (source, origin) = (&judge.query[column.source], judge.query.origin(column));
    let excludes_null =
        |column: ColumnRef, condition: &Expr| condition.has_opaque() || condition.non_null_columns().contains(&column);
    let is_restricted = |column: ColumnRef| {
        let source = &judge.query[column.source];
        let mut firm = source.restrictions.iter().filter(|restriction| restriction.via <= Via::Derived);
        !source.optional && firm.any(|restriction| excludes_null(column, &restriction.condition))
    };
    let is_excluded = block.filter.iter().chain(&block.having).any(|condition| excludes_null(column, condition))
        || is_restricted(column)
        || is_restricted(origin);
    // A view's columns all claim to be nullable.
    judge.query[origin.source].base_table()?;
    let is_nullable = judge.query.column(origin)?.nullable || source.optional || judge.query[origin.source].optional;
    (is_nullable && !is_excluded && source.block == block.id).then_some(origin)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn finds_each_form() {
        Case::of(&RULE).finds(&["SELECT id FROM coupons k WHERE NOT (k.code IN (SELECT U0.coupon_code FROM orders U0) AND k.id > 1)", "SELECT id FROM coupons WHERE code <> ALL (SELECT d.c FROM (SELECT coupon_code AS c FROM orders) d)", "SELECT id FROM orders WHERE id NOT IN (SELECT s.order_id FROM coupons LEFT JOIN shipments s ON s.id = coupons.id)"]);
    }

    #[test]
    fn ignores_a_column_that_cannot_be_null() {
        Case::of(&RULE).ignores(&["SELECT id FROM customers WHERE id NOT IN (SELECT customer_id FROM orders)", "SELECT id FROM customers WHERE id IN (SELECT referrer_id FROM customers)", "SELECT id FROM coupons WHERE code NOT IN (SELECT coupon_code FROM orders WHERE coupon_code IS NOT NULL)", "SELECT id FROM coupons WHERE code NOT IN (SELECT coupon_code FROM orders WHERE coupon_code LIKE 'a%')", "SELECT id FROM coupons WHERE code NOT IN (SELECT coupon_code FROM orders JOIN old_coupons k ON k.code = coupon_code)", "SELECT id FROM coupons WHERE code NOT IN (SELECT coalesce(coupon_code, '') FROM orders)"]);
    }
}
