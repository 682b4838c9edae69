use std::collections::HashSet;

use super::judge::{Judge, USUAL};
use crate::model::{Block, ColumnRef, Expr};
use crate::problem::{MAX_KEYS, NewIndex};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "missing-group-by-index",
    severity: Severity::Info,
    summary: "A whole table is grouped by columns that no index starts with.",
    explanation: "\
        The server has to hash or sort every row. An index on the grouped columns gives it the groups in order.\n\n\
        It stays quiet when an index narrows the rows, and when only expressions are grouped.",
    bad: "SELECT country, count(*) FROM customers GROUP BY country",
    good: "\
        CREATE INDEX customers_country_idx ON customers (country);\n\
        SELECT country, count(*) FROM customers GROUP BY country",
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    let grouped: Vec<_> = block.group_by.iter().filter_map(|key| Some((key, judge.ordering_column(key)?))).collect();
    let &(first, (source, _)) = grouped.first()?;
    let is_indexed = |column: ColumnRef| judge.access.has_index_on(column.source, &[], &Expr::of_column(column));
    if grouped.iter().any(|(_, (_, column))| is_indexed(*column)) || !judge.reads_everything(block) {
        return None;
    }
    let mut columns: Vec<_> =
        grouped.iter().map(|(_, (_, column))| *column).filter(|column| column.source == source.id).collect();
    let mut seen = HashSet::new();
    columns.retain(|&column| seen.len() < MAX_KEYS && seen.insert(column));
    let keys = columns.iter().map(|&column| judge.key(&Expr::of_column(column))).collect::<Option<_>>()?;
    let detail =
        format!("all of {} is grouped: no index starts with {}", judge.name(source), judge.column_names(&columns));
    let index = NewIndex::btree(judge.statement, source.table()?, keys, Vec::new());
    Some(judge.pointing(first, judge.in_table(source, detail, "")).with_indexes(vec![index]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn ignores_indexed_narrowed_and_computed_groups() {
        Case::of(&RULE).ignores(&[
            "SELECT status, customer_id FROM orders GROUP BY 1, 2",
            "SELECT status FROM orders WHERE customer_id = 1 GROUP BY status",
            "SELECT lower(status) FROM orders GROUP BY lower(status)",
        ]);
    }
}
