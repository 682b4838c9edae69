use super::judge::{Judge, USUAL};
use super::sorting::keeps_order;
use crate::model::{Block, Predicate, Reach};
use crate::problem::{MAX_KEYS, NewIndex};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "filesort",
    severity: Severity::Info,
    summary: "All rows that match are sorted to return the first few.",
    explanation: "\
        An index finds the rows by equality, but not in the wanted order. With the sort column after the \
        equality columns, the server stops at the LIMIT.\n\n\
        It stays quiet for a single row, and for a sort by the primary key.",
    bad: "SELECT id FROM orders WHERE customer_id = 1 ORDER BY placed_at DESC LIMIT 3",
    good: "\
        CREATE INDEX orders_recent_idx ON orders (customer_id, placed_at);\n\
        SELECT id FROM orders WHERE customer_id = 1 ORDER BY placed_at DESC LIMIT 3",
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    let source = judge.only_table(block).filter(|source| !judge.query.is_single_row(source.id))?;
    let equated = judge.query.equated(source.id, Predicate::is_filter);
    let served = judge.query.equated(source.id, |equality| {
        equality.is_filter() && judge.access.support(source.id, equality) == Reach::Anchored
    });
    let order: Vec<_> =
        block.order_by.iter().filter(|key| !equated.iter().any(|fixed| fixed.same_form(&key.expr))).cloned().collect();
    let (first, leading) = (&order.first()?.expr, *served.first()?);
    let sorted = judge.query.column_name(first.column()?);
    let table = source.table()?;
    let is_primary = table
        .indexes
        .iter()
        .any(|index| index.primary && index.keys.first().is_some_and(|key| key.column.as_deref() == Some(sorted)));
    if is_primary
        || !block.is_limited(judge.values)
        || !keeps_order(block)
        || judge.access.has_index_on(source.id, &equated, first)
    {
        return None;
    }
    let keys = judge.sort_keys(source, &order).filter(|keys| judge.engine.is_postgres() || keys.len() < MAX_KEYS)?;
    let index = NewIndex::btree(judge.statement, table, vec![judge.key(leading)?], keys);
    let detail = format!(
        "the rows of {} are found by {}, and then all sorted by \"{sorted}\"",
        judge.name(source),
        judge.text(leading)
    );
    Some(judge.pointing(first, judge.in_table(source, detail, "")).with_indexes(vec![index]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn the_fix_puts_the_sort_after_the_equality() {
        Case::of(&RULE)
            .fixes(RULE.bad, "CREATE INDEX orders_customer_id_placed_at_idx ON orders (customer_id, placed_at);");
    }

    #[test]
    fn ignores_one_row_the_primary_key_and_no_limit() {
        Case::of(&RULE).ignores(&[
            "SELECT id FROM orders WHERE id = 1 ORDER BY total LIMIT 3",
            "SELECT id FROM orders WHERE customer_id = 1 ORDER BY id LIMIT 3",
            "SELECT id FROM orders WHERE customer_id = 1 ORDER BY total",
            "SELECT id FROM shipments WHERE carrier = 'a' ORDER BY carrier, tracking_no LIMIT 3",
        ]);
    }
}
