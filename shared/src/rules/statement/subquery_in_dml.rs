use super::judge::{Judge, USUAL, info_if};
use crate::engine::Engine;
use crate::model::{Block, BlockKind, Kind, Reach};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "subquery-in-dml",
    severity: Severity::Warning,
    engines: &[Engine::MariaDb],
    summary: "MariaDB scans the target of an UPDATE or DELETE whose only filter is a subquery.",
    explanation: "\
        Before 11.1, MariaDB does not turn IN or EXISTS into a join in a one-table UPDATE or DELETE. It reads \
        every row of the target and runs the subquery for each. Since 11.1 it usually does, and this is only \
        info.\n\n\
        It stays quiet when another filter finds the rows.",
    bad: "DELETE FROM shipments WHERE order_id IN (SELECT id FROM orders WHERE customer_id = 1)",
    good: "DELETE s FROM shipments s JOIN orders o ON o.id = s.order_id WHERE o.customer_id = 1",
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    let target = judge.only_table(block).filter(|_| matches!(block.kind, BlockKind::Update | BlockKind::Delete))?;
    let test = block
        .filter
        .as_ref()?
        .conjuncts()
        .iter()
        .find(|test| matches!(test.kind, Kind::InQuery(_) | Kind::Exists(_)))?;
    if judge.access.reach(target.id) != Reach::Anchored || judge.access.by_filters(target.id) != Reach::Scanned {
        return None;
    }
    let detail =
        format!("{} is scanned: MariaDB does not use a subquery to find the rows to write", judge.name(target));
    let problem = judge.in_table(target, detail, "write it as a multi-table UPDATE or DELETE, with a JOIN");
    Some(info_if(judge.query.server.version >= 110_100, judge.pointing(test, problem)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn finds_exists() {
        Case::of(&RULE).finds(&["UPDATE orders SET total = 0 WHERE EXISTS (SELECT 1 FROM shipments s WHERE s.id = 1 AND s.order_id = orders.id)"]);
        Case::of(&RULE).version(110_400).finds_as(Severity::Info, &[RULE.bad]);
    }

    #[test]
    fn ignores_a_target_that_is_found_or_that_no_join_would_find() {
        Case::of(&RULE).ignores(&[
            "DELETE FROM shipments WHERE id = 1 AND order_id IN (SELECT id FROM orders WHERE customer_id = 1)",
            "DELETE FROM shipments WHERE order_id IN (SELECT id FROM orders)",
        ]);
    }
}
