use super::judge::{Judge, USUAL, info_if};
use crate::engine::Engine;
use crate::model::{Block, BlockKind, Join, JoinKind, Role, Source};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "unused-join",
    severity: Severity::Warning,
    summary: "A LEFT JOINed table is used only in its own ON.",
    explanation: "\
        Such a join filters nothing and adds no column. Joined on no unique key, it repeats each row once for \
        every match, which is a warning. Where that cannot show, as under DISTINCT or GROUP BY, it is only \
        wasted work, and info.\n\n\
        It stays quiet for `*`, and for a join on a unique key on PostgreSQL and MariaDB, which remove it.",
    bad: "SELECT o.total FROM orders o LEFT JOIN order_items i ON i.order_id = o.id WHERE o.customer_id = 1",
    good: "SELECT o.total FROM orders o WHERE o.customer_id = 1",
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Vec<Problem> {
    let left_joins = block.joins.iter().filter(|join| join.kind == JoinKind::Left && !judge.query.partial);
    left_joins.filter_map(|join| unused(judge, block, join)).collect()
}

fn unused(judge: &Judge, block: &Block, join: &Join) -> Option<Problem> {
    let (query, &[joined]) = (judge.query, &block.sources[join.right.clone()]) else { return None };
    let own = join.on.as_ref()?;
    let is_used = block.expressions().any(|expr| !std::ptr::eq(expr, own) && expr.mentions(joined))
        || query
            .sources_of(block)
            .filter_map(Source::derived)
            .any(|lateral| query[lateral].correlated_with.contains(&joined));
    let source = Some(&query[joined]).filter(|source| source.base_table().is_some() && !source.locked)?;
    let is_unique = query.covers_unique_key(joined, &query.equated(joined, |_| true));
    if is_used || block.targets.contains(&joined) || (is_unique && judge.engine != Engine::MySql) {
        return None;
    }
    let repeats = !is_unique && shows_repeats(judge, block);
    let effect =
        if repeats { format!("only repeats the rows of {}", judge.block_name(block)) } else { "is not used".into() };
    let name = judge.name(source);
    let problem =
        judge.in_block(block, format!("the LEFT JOIN of {name} {effect}"), format!("remove the join of {name}"));
    Some(info_if(!repeats, Problem { span: Some(source.span.clone()), ..problem }))
}

/// Whether a repeated row gets as far as the statement's result.
fn shows_repeats(judge: &Judge, block: &Block) -> bool {
    std::iter::successors(Some(block), |inner| inner.parent.map(|parent| &judge.query[parent])).all(|block| {
        let takes_first = block.limit_count(judge.values) == Some(1) && block.offset.is_none();
        let merges = match block.kind {
            BlockKind::Select => block.distinct || !block.distinct_on.is_empty() || block.is_aggregated(),
            BlockKind::SetOperation { has_union_distinct, .. } => has_union_distinct,
            BlockKind::Insert | BlockKind::Values => false,
            BlockKind::Update | BlockKind::Delete | BlockKind::Merge => true,
        };
        !takes_first && !merges && !matches!(block.role, Role::Exists | Role::In)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn is_info_when_no_row_is_repeated() {
        Case::of(&RULE).finds_as(
            Severity::Info,
            &["SELECT DISTINCT o.total FROM orders o LEFT JOIN order_items i ON i.order_id = o.id"],
        );
        let by_key = ["SELECT o.total FROM orders o LEFT JOIN customers c ON c.id = o.customer_id"];
        Case::of(&RULE).on(&[Engine::MySql]).finds_as(Severity::Info, &by_key);
        Case::of(&RULE).on(&[Engine::Postgres, Engine::MariaDb]).ignores(&by_key);
    }

    #[test]
    fn ignores_any_use() {
        Case::of(&RULE).ignores(&["SELECT * FROM orders o LEFT JOIN order_items i ON i.order_id = o.id", "SELECT o.id FROM orders o LEFT JOIN order_items i ON i.order_id = o.id WHERE i.id IS NULL", "SELECT o.id FROM orders o LEFT JOIN order_items i ON i.order_id = o.id ORDER BY quantity", "SELECT p.name FROM orders o LEFT JOIN order_items i ON i.order_id = o.id LEFT JOIN products p ON p.id = i.product_id", "SELECT (SELECT name FROM products WHERE id = i.product_id) FROM orders o LEFT JOIN order_items i ON i.order_id = o.id"]);
    }
}
