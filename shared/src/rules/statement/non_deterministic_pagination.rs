use super::judge::{Judge, USUAL};
use super::sorting::keeps_order;
use crate::model::{Block, BlockKind, Predicate, SourceId};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "non-deterministic-pagination",
    severity: Severity::Info,
    summary: "Rows that tie in the ORDER BY can move between pages.",
    explanation: "\
        The sort columns and the equality filters cover no unique key, so the server may put equal rows in any \
        order, and another order for the next page.\n\n\
        It stays quiet for a single row, and for grouped results.",
    bad: "SELECT id FROM orders ORDER BY placed_at LIMIT 20 OFFSET 20",
    good: "SELECT id FROM orders ORDER BY placed_at, id LIMIT 20 OFFSET 20",
    yields_to: &["order-by-rand", "order-by-limit-without-index"],
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    let query = judge.query;
    let first = &block.order_by.first()?.expr;
    let is_plain =
        query.sources_of(block).all(|source| source.base_table().is_some()) && block.kind == BlockKind::Select;
    let sorted: Vec<_> = block.order_by.iter().map(|key| &key.expr).collect();
    let is_unique = |&source: &SourceId| {
        let known = [sorted.clone(), query.equated(source, Predicate::is_filter)].concat();
        !query.is_single_row(source) && query.covers_unique_key(source, &known)
    };
    let can_tie = sorted.iter().all(|key| key.column().is_some())
        && !query.returns_one_row(block.id, &[])
        && !block.sources.iter().any(is_unique);
    (is_plain && can_tie && block.is_limited(judge.values) && keeps_order(block)).then(|| {
        let detail =
            format!("rows that tie on {} come in any order, so a page can repeat or skip them", judge.text(first));
        judge.pointing(
            first,
            Problem::new(judge.table_of(first, block), detail, "end the ORDER BY with the primary key".into()),
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn ignores_an_order_with_no_ties() {
        Case::of(&RULE).ignores(&[
            "SELECT id FROM products ORDER BY sku LIMIT 5",
            "SELECT id FROM orders WHERE id = 1 ORDER BY placed_at LIMIT 5",
            "SELECT customer_id FROM orders GROUP BY customer_id ORDER BY customer_id LIMIT 5",
            "SELECT id FROM orders ORDER BY placed_at",
            "SELECT id FROM orders ORDER BY total LIMIT 5",
        ]);
    }
}
