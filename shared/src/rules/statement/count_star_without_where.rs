use super::judge::{Judge, USUAL};
use crate::model::Block;
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "count-star-without-where",
    severity: Severity::Info,
    summary: "Counting a whole table reads all of it.",
    explanation: "\
        Neither PostgreSQL nor InnoDB stores a row count, so `count(*)` with no WHERE takes longer as the table \
        grows.",
    bad: "SELECT count(*) FROM orders",
    good: "SELECT count(*) FROM orders WHERE customer_id = 1",
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    let source = judge.only_table(block).filter(|_| block.filter.is_none() && !block.is_grouped())?;
    let count = block
        .outputs
        .iter()
        .flat_map(|output| output.expr.walk())
        .find(|part| part.is_count() && part.sources.is_empty())?;
    let estimate =
        if judge.engine.is_postgres() { "pg_class.reltuples" } else { "information_schema.tables.table_rows" };
    let fix = format!("keep a counter, or take the estimate in {estimate}");
    Some(judge.pointing(
        count,
        judge.in_table(source, format!("all of {} is read to count its rows", judge.name(source)), fix),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn ignores_groups_joins_and_columns() {
        Case::of(&RULE).finds(&["SELECT count(1) FROM orders"]).ignores(&[
            "SELECT count(*) FROM orders GROUP BY status",
            "SELECT count(*) FROM orders o JOIN shipments s ON s.order_id = o.id",
            "SELECT count(coupon_code) FROM orders",
        ]);
    }
}
