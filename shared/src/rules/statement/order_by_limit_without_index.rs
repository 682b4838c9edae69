use super::judge::{Judge, USUAL};
use crate::model::Block;
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "order-by-limit-without-index",
    severity: Severity::Warning,
    summary: "A whole table is sorted to return its first rows.",
    explanation: "\
        With an index that starts with the sort column, the server reads only the rows that it returns, forwards \
        or backwards.\n\n\
        It stays quiet when an index narrows the rows, for grouped or DISTINCT results, and when no index could \
        give the order: a sort by an expression, or on MySQL and MariaDB by columns of two tables.",
    bad: "SELECT id FROM orders ORDER BY total DESC LIMIT 3",
    good: "CREATE INDEX orders_total_idx ON orders (total);\nSELECT id FROM orders ORDER BY total DESC LIMIT 3",
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    let detail =
        |table: &str, column: &str| format!("all of {table} is sorted for a few rows: no index starts with {column}");
    block.is_limited(judge.values).then(|| judge.unindexed_sort(block, detail))?
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn the_fix_gives_the_whole_order() {
        Case::of(&RULE).fixes(
            "SELECT id, total AS t FROM orders ORDER BY t DESC, id LIMIT 3",
            "CREATE INDEX orders_total_id_desc_idx ON orders (total, id DESC);",
        );
        Case::of(&RULE).on_postgres().fixes(
            "SELECT id FROM orders ORDER BY total DESC NULLS LAST LIMIT 3",
            "CREATE INDEX orders_total_nulls_idx ON orders (total NULLS FIRST);",
        );
    }

    #[test]
    fn a_weak_filter_does_not_hide_it() {
        Case::of(&RULE).finds(&["SELECT id FROM customers WHERE is_active ORDER BY name LIMIT 3"]);
    }

    #[test]
    fn ignores_sorts_that_an_index_would_not_spare() {
        Case::of(&RULE).ignores(&[
            "SELECT id FROM orders ORDER BY placed_at DESC LIMIT 3",
            "SELECT id FROM orders WHERE customer_id = 1 ORDER BY total LIMIT 3",
            "SELECT id FROM orders WHERE status = 'a' ORDER BY total LIMIT 3",
            "SELECT DISTINCT total FROM orders ORDER BY total LIMIT 3",
            "SELECT id FROM orders ORDER BY total * 2 LIMIT 3",
            "SELECT o.id FROM orders o LEFT JOIN coupons c ON c.code = o.coupon_code ORDER BY c.percent_off LIMIT 3",
        ]);
    }
}
