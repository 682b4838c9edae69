use super::judge::{Judge, USUAL};
use crate::model::{Block, Expr, Kind};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "distinct-misuse",
    severity: Severity::Info,
    summary: "DISTINCT has nothing to remove.",
    explanation: "\
        The select list has a NOT NULL unique key of the only table, or every GROUP BY column, so the rows \
        differ already. The server may still sort or hash them.\n\n\
        It stays quiet for joins, DISTINCT ON and `count(DISTINCT c)`.",
    bad: "SELECT DISTINCT id, name FROM customers",
    good: "SELECT id, name FROM customers",
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    let outputs = || block.outputs.iter().map(|output| &output.expr);
    // On PostgreSQL any function may return a set, and so repeat a row.
    let may_expand =
        judge.engine.is_postgres() && outputs().flat_map(Expr::walk).any(|part| matches!(part.kind, Kind::Call(_)));
    if !block.distinct || block.rolls_up || may_expand {
        return None;
    }
    let reason = if block.is_grouped() {
        block
            .group_by
            .iter()
            .all(|key| outputs().any(|output| output.same_form(key)))
            .then_some("every GROUP BY column")?
    } else {
        let is_never_null = |output: &&Expr| {
            output.column().and_then(|column| judge.query.column(column)).is_some_and(|column| !column.nullable)
        };
        judge
            .query
            .covers_unique_key(judge.only_table(block)?.id, &Vec::from_iter(outputs().filter(is_never_null)))
            .then_some("a unique key")?
    };
    let detail = format!("DISTINCT removes no row of {}: the select list has {reason}", judge.block_name(block));
    Some(judge.in_block(block, detail, "remove DISTINCT"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn finds_grouped_columns() {
        Case::of(&RULE).finds(&["SELECT DISTINCT status, count(*) FROM orders GROUP BY status"]);
    }

    #[test]
    fn ignores_rows_that_can_repeat() {
        Case::of(&RULE).with(|shop| shop.with_table("badges: code varchar ? !")).ignores(&[
            "SELECT DISTINCT c.id FROM customers c JOIN orders o ON o.customer_id = c.id",
            "SELECT DISTINCT code FROM badges",
            "SELECT DISTINCT status FROM orders GROUP BY status, total",
            "SELECT count(DISTINCT id) FROM orders",
            "SELECT DISTINCT ON (status) id FROM orders",
        ]);
    }
}
