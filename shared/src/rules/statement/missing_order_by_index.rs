use super::judge::{Judge, USUAL};
use crate::model::Block;
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "missing-order-by-index",
    severity: Severity::Info,
    summary: "A whole table is sorted by a column that no index starts with.",
    explanation: "\
        When all rows are returned, a sort is often the best plan. An index helps if the rows are many and are \
        read as a stream.\n\n\
        It stays quiet when an index narrows the rows.",
    bad: "SELECT id FROM customers ORDER BY name",
    good: "CREATE INDEX customers_name_idx ON customers (name);\nSELECT id FROM customers ORDER BY name",
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    let detail = |table: &str, column: &str| format!("all of {table} is sorted: no index starts with {column}");
    (!block.is_limited(judge.values)).then(|| judge.unindexed_sort(block, detail))?
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn ignores_few_rows_and_other_causes() {
        Case::of(&RULE).ignores(&[
            "SELECT id FROM orders WHERE customer_id = 1 ORDER BY total",
            "SELECT id FROM orders ORDER BY total LIMIT 3",
            "SELECT id FROM orders WHERE lower(status) = 'a' ORDER BY total",
        ]);
    }
}
