use std::convert::identity;

use super::judge::{Judge, USUAL, warning_if};
use crate::engine::Engine;
use crate::model::{Block, Role, Source};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "limit-without-order-by",
    severity: Severity::Info,
    summary: "LIMIT with no ORDER BY returns whichever rows the server meets first.",
    explanation: "\
        Which rows those are changes with the plan. With an OFFSET above 0 it is a warning, since pages can then \
        repeat or skip rows.\n\n\
        It stays quiet for `LIMIT 1` with no OFFSET, for a single row, in EXISTS, and when the rows are only \
        counted.",
    bad: "SELECT id FROM products LIMIT 20",
    good: "SELECT id FROM products ORDER BY id LIMIT 20",
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    let skips = block.offset_count(judge.values).is_some_and(|offset| offset > 0);
    let takes_several = block.is_limited(judge.values) && block.limit_count(judge.values).is_none_or(|limit| limit > 1);
    let is_single = judge.query.returns_one_row(block.id, &[]);
    if !(skips || takes_several)
        || is_single
        || !block.targets.is_empty()
        || has_order(judge, block)
        || is_only_counted(judge, block)
    {
        return None;
    }
    let table = judge.block_name(block);
    let effect = if skips {
        format!("pages of {table} can repeat or skip rows")
    } else {
        format!("any rows of {table} can come back")
    };
    let problem =
        judge.in_block(block, format!("with no ORDER BY, {effect}"), "add an ORDER BY that ends in a unique key");
    Some(warning_if(skips, problem))
}

/// Its own, or one that it may inherit from a derived table, a view, or MariaDB's GROUP BY.
fn has_order(judge: &Judge, block: &Block) -> bool {
    let is_ordered = |source: &Source| {
        source.derived().map_or(source.base_table().is_none(), |inner| !judge.query[inner].order_by.is_empty())
    };
    !block.order_by.is_empty()
        || (judge.engine == Engine::MariaDb && block.is_grouped())
        || judge.query.sources_of(block).any(is_ordered)
}

fn is_only_counted(judge: &Judge, block: &Block) -> bool {
    let uses_no_column = |block: &Block| block.expressions().all(|expr| expr.sources.is_empty());
    // An ORM asks whether a page has any row with `SELECT 1`, and keeps the columns too if DISTINCT needs them.
    let mut is_constant = block.outputs.iter().map(|output| output.expr.is_value());
    let is_distinct = block.distinct || !block.distinct_on.is_empty();
    let probes = if is_distinct && block.limit_count(judge.values) == Some(1) {
        is_constant.any(identity)
    } else {
        is_constant.all(identity)
    };
    block.role == Role::Exists
        || probes
        || (matches!(block.role, Role::Derived { .. })
            && block.parent.is_some_and(|parent| uses_no_column(&judge.query[parent])))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn an_offset_is_a_warning() {
        Case::of(&RULE).finds_as(Severity::Warning, &["SELECT id FROM products LIMIT 1 OFFSET 2"]);
        Case::of(&RULE).on_innodb().finds_as(Severity::Warning, &["SELECT id FROM products LIMIT 2, 2"]);
        Case::of(&RULE).on_postgres().finds(&["SELECT id FROM products OFFSET 0 ROWS FETCH FIRST 5 ROWS ONLY"]);
    }

    #[test]
    fn ignores_a_limit_for_which_any_rows_do() {
        Case::of(&RULE).ignores(&[
            "SELECT id FROM orders LIMIT 1",
            "SELECT id FROM orders FETCH FIRST ROW ONLY",
            "SELECT id FROM orders WHERE id = 1 LIMIT 21",
            "SELECT id FROM coupons WHERE EXISTS (SELECT id FROM orders LIMIT 2)",
            "SELECT count(*) FROM (SELECT id FROM orders LIMIT 5 OFFSET 5) page",
            "SELECT 1 FROM orders LIMIT 1 OFFSET 5",
            "SELECT DISTINCT status, 1 AS a FROM orders LIMIT 1 OFFSET 5",
        ]);
    }
}
