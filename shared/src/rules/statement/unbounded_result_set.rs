use super::judge::{Judge, USUAL};
use crate::model::{Block, BlockKind, Reach, Role, Source, Test};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "unbounded-result-set",
    severity: Severity::Info,
    summary: "A SELECT has no LIMIT, and its result grows with the table.",
    explanation: "\
        Nothing bounds how many rows the application has to hold: there is no LIMIT, and no `=` or IN that an \
        index serves.\n\n\
        It stays quiet for aggregates, GROUP BY, locking reads and cursors.",
    bad: "SELECT id FROM orders WHERE placed_at > '2024-01-01'",
    good: "SELECT id FROM orders WHERE placed_at > '2024-01-01' ORDER BY placed_at, id LIMIT 100",
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    let is_bounded = |source: &Source| {
        let tests = source.restrictions.iter().flat_map(|restriction| restriction.condition.walk());
        let mut predicates = tests.flat_map(|test| judge.query.predicates(test, source.id));
        let reach = judge.access.reach(source.id);
        reach == Reach::Maybe
            || (reach == Reach::Anchored && source.base_table().is_none())
            || predicates.any(|predicate| {
                matches!(predicate.test, Test::Equal | Test::List)
                    && (predicate.is_filter() || (predicate.subquery.is_some() && reach == Reach::Anchored))
                    && judge.access.support(source.id, &predicate) != Reach::Scanned
            })
    };
    let is_plain_read =
        block.role == Role::Outermost && block.kind == BlockKind::Select && block.lock.is_none() && !judge.query.cursor;
    let is_unbounded = is_plain_read
        && !block.is_limited(judge.values)
        && !block.is_aggregated()
        && !judge.query.sources_of(block).any(is_bounded);
    let detail = || format!("the result grows with {}: there is no LIMIT", judge.block_name(block));
    is_unbounded.then(|| judge.in_block(block, detail(), "add a LIMIT and read page by page, or use a cursor"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn ignores_bounded_results() {
        Case::of(&RULE).ignores(&[
            "SELECT id FROM order_items WHERE order_id IN (1, 2)",
            "SELECT count(*) FROM orders",
            "SELECT status FROM orders GROUP BY status",
            "SELECT id FROM orders FOR UPDATE",
            "DECLARE c CURSOR FOR SELECT id FROM orders",
            "CREATE TABLE copy AS SELECT id FROM orders",
        ]);
    }
}
