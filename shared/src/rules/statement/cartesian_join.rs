use super::judge::{Judge, USUAL};
use crate::model::{Block, Expr, JoinKind, Role, Source, SourceId, Test};
use crate::rules::{Problem, Rule, Severity};
use crate::schema::TableKind;

pub(super) const RULE: Rule = Rule {
    id: "cartesian-join",
    severity: Severity::Error,
    summary: "Nothing links two tables, so every row of one is paired with every row of the other.",
    explanation: "\
        A join's condition is missing, or names the wrong table. The result has the product of the two tables' \
        sizes.\n\n\
        It stays quiet when the product is asked for with CROSS JOIN or `ON true`, when one side is a single \
        row, a view, LATERAL or a function, and when each side has an equality filter.",
    bad: "SELECT c.name, o.total FROM customers c, orders o",
    good: "SELECT c.name, o.total FROM customers c JOIN orders o ON o.customer_id = c.id",
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    let is_unsure = |condition: &Expr| condition.has_opaque() || judge.query.is_never_true(condition, judge.values);
    if block.sources.len() < 2 || block.conditions().any(is_unsure) {
        return None;
    }
    let mut sides = linked_groups(judge, block);
    sides.retain(|side| {
        !side.iter().any(|source| is_open_ended(judge, source)) && !side.iter().all(|source| is_one_row(judge, source))
    });
    let [one, other, ..] = &sides[..] else { return None };
    if sides.iter().all(|side| side.iter().any(|source| has_equality(judge, source))) {
        return None;
    }
    let (one, other) = (judge.name(one[0]), other[0]);
    let detail = format!("nothing links {} to {one}, so every pair of their rows is made", judge.name(other));
    let problem = judge.in_block(block, detail, "add the join's condition, or write CROSS JOIN if every pair is meant");
    Some(Problem { span: Some(other.span.clone()), ..problem })
}

/// The block's sources, in groups that conditions or deliberate products link.
fn linked_groups<'a>(judge: &Judge<'a>, block: &Block) -> Vec<Vec<&'a Source>> {
    let mut groups: Vec<_> = block.sources.iter().map(|&source| vec![&judge.query[source]]).collect();
    let mut link = |sources: &[SourceId]| {
        let touched = groups.extract_if(.., |group| group.iter().any(|source| sources.contains(&source.id)));
        let mut merged: Vec<_> = touched.flatten().collect();
        merged.sort_by_key(|source| source.id);
        groups.extend(Some(merged).filter(|merged| !merged.is_empty()));
    };
    let pushed_in =
        judge.query.sources_of(block).flat_map(|source| &source.restrictions).map(|restriction| &restriction.condition);
    let conjuncts = block.conditions().chain(&block.having).flat_map(Expr::conjuncts).chain(pushed_in);
    conjuncts.filter(|conjunct| conjunct.sources.len() > 1).for_each(|conjunct| link(&conjunct.sources));
    for join in &block.joins {
        if join.kind == JoinKind::Cross || join.on.as_ref().is_some_and(|on| on.sources.is_empty()) {
            link(&block.sources[join.left.start..join.right.end]);
        }
    }
    groups.sort_by_key(|group| group[0].id);
    groups
}

/// The block that gives a derived table or CTE its rows. An INSERT returns those of its VALUES or query.
fn rows_of<'a>(judge: &Judge<'a>, source: &Source) -> Option<&'a Block> {
    let inner = &judge.query[source.derived()?];
    Some(inner.insert.as_ref().and_then(|insert| insert.source).map_or(inner, |rows| &judge.query[rows]))
}

/// How many rows it has, or which other source they depend on, is not known.
fn is_open_ended(judge: &Judge, source: &Source) -> bool {
    match rows_of(judge, source) {
        Some(inner) => {
            matches!(inner.role, Role::Derived { lateral: true } | Role::Cte { recursive: true, .. })
                || judge.query.first_table(inner).is_none_or(|table| table.kind != TableKind::Table)
        }
        None => source.base_table().is_none(),
    }
}

fn is_one_row(judge: &Judge, source: &Source) -> bool {
    judge.query.is_single_row(source.id)
        || rows_of(judge, source).is_some_and(|inner| judge.query.returns_one_row(inner.id, judge.values))
}

fn has_equality(judge: &Judge, source: &Source) -> bool {
    let is_outside = |operand: &&Expr| operand.sources.iter().all(|&other| judge.query[other].block != source.block);
    let mut predicates = judge.query.required_predicates(source.id);
    predicates.any(|predicate| {
        matches!(predicate.test, Test::Equal | Test::List) && predicate.operands.iter().all(is_outside)
    }) || rows_of(judge, source).is_some_and(|inner| inner.filter.is_some())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn finds_an_unlinked_table() {
        Case::of(&RULE).finds(&[
            "SELECT 1 FROM orders o, customers c, coupons k WHERE c.id = o.customer_id",
            "SELECT 1 FROM orders o JOIN customers c ON o.id = o.customer_id",
            "SELECT 1 FROM orders o, products p WHERE o.status = 'a'",
        ]);
    }

    #[test]
    fn an_insert_has_the_rows_that_it_is_given() {
        let with = |rows: &str| format!("WITH n AS (INSERT INTO coupons {rows} RETURNING id) SELECT 1 FROM n, orders");
        Case::of(&RULE).on_postgres().finds(&[&with("(code) SELECT code FROM old_coupons")]).ignores(&[
            &with("DEFAULT VALUES"),
            &with("(code) VALUES ('a')"),
            &with("(code) VALUES ('a'), ('b')"),
            &with("(code) SELECT code FROM old_coupons WHERE id = 1"),
            &with("(code) SELECT code FROM old_coupons LIMIT 1"),
        ]);
    }

    #[test]
    fn ignores_deliberate_and_small_products() {
        Case::of(&RULE).ignores(&["SELECT 1 FROM customers CROSS JOIN products", "SELECT 1 FROM customers JOIN products ON true", "SELECT 1 FROM products p, coupons c WHERE c.code = 'a'", "SELECT 1 FROM products p, (SELECT max(total) FROM orders) m", "SELECT 1 FROM products p, (SELECT total FROM orders LIMIT 1) m", "SELECT 1 FROM products p, orders o WHERE p.name = 'a' AND o.status = 'b'", "SELECT 1 FROM products p, orders o WHERE p.price < o.total OR p.stock = 0", "SELECT 1 FROM products p, orders o WHERE EXISTS (SELECT 1 FROM order_items WHERE order_id = o.id AND product_id = p.id)", "SELECT 1 FROM products p, LATERAL (SELECT rating FROM reviews WHERE product_id = p.id) r", "SELECT 1 FROM products p, generate_series(1, 3) n", "SELECT 1 FROM coupons NATURAL JOIN old_coupons"]);
    }
}
