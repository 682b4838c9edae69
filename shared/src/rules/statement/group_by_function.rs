use super::judge::{Judge, USUAL};
use crate::model::{Block, Kind};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "group-by-function",
    severity: Severity::Info,
    summary: "A whole table is grouped by a function of a column.",
    explanation: "\
        No index on the column gives those groups in order, so the function is worked out for every row, and the \
        rows are hashed or sorted.\n\n\
        It stays quiet with an index on the expression, and when an index narrows the rows.",
    bad: "SELECT date(placed_at), count(*) FROM orders GROUP BY date(placed_at)",
    good: "\
        SELECT date(placed_at), count(*) FROM orders WHERE placed_at >= '2024-02-01' GROUP BY date(placed_at)",
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    let key = block.group_by.iter().find(|key| {
        matches!(key.kind, Kind::Call(_) | Kind::Cast(_))
            && key.columns().next().is_some_and(|column| !judge.access.has_index_on(column.source, &[], key))
    })?;
    let table = judge.table_of(key, block).filter(|_| judge.access.scans_all(block))?;
    let detail = format!("all of \"{}\" is grouped by {}, which no index has", table.name, judge.text(key));
    let fix = "narrow the rows with a filter, or store the result in an indexed column and group by that";
    Some(judge.pointing(key, Problem::new(Some(table), detail, fix.into())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn follows_aliases_and_positions() {
        Case::of(&RULE).finds(&[
            "SELECT lower(status) AS s FROM orders GROUP BY s",
            "SELECT lower(status) FROM orders GROUP BY 1",
        ]);
    }

    #[test]
    fn ignores_aggregates_and_indexed_expressions() {
        Case::of(&RULE).with(|shop| shop.with_index("orders", &["lower(status)"], |_| {})).ignores(&[
            "SELECT customer_id, max(date(placed_at)) FROM orders GROUP BY customer_id",
            "SELECT lower(status) FROM orders GROUP BY 1",
        ]);
    }
}
