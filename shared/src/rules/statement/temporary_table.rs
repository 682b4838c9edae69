use super::judge::{Judge, USUAL};
use crate::engine::Engine;
use crate::model::Block;
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "temporary-table",
    severity: Severity::Info,
    engines: Engine::INNODB,
    summary: "Groups are stored in a temporary table, and then sorted by an aggregate.",
    explanation: "\
        No index holds an aggregate, so every group is worked out and stored before the first row is returned. A \
        large temporary table goes to disk.\n\n\
        It stays quiet when the order is by the grouped columns.",
    bad: "SELECT customer_id, count(*) FROM orders GROUP BY customer_id ORDER BY count(*) DESC",
    good: "SELECT customer_id, count(*) FROM orders GROUP BY customer_id ORDER BY customer_id",
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    let key = block.order_by.iter().find(|key| block.is_grouped() && key.expr.has_aggregate())?;
    let detail = format!(
        "the groups of {} go to a temporary table, to be sorted by {}",
        judge.block_name(block),
        judge.text(&key.expr)
    );
    Some(judge.in_block(
        block,
        detail,
        "if the groups are many, narrow the rows first, or keep the totals in an indexed column",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn follows_an_alias() {
        Case::of(&RULE).finds(&["SELECT customer_id, sum(total) AS n FROM orders GROUP BY customer_id ORDER BY n"]);
    }

    #[test]
    fn ignores_one_aggregate() {
        Case::of(&RULE).ignores(&["SELECT count(*) FROM orders ORDER BY count(*)"]);
    }
}
