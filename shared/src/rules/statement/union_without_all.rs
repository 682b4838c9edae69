use super::judge::{Judge, USUAL};
use crate::model::{Block, BlockKind, Role};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "union-without-all",
    severity: Severity::Info,
    summary: "UNION sorts or hashes all rows to remove duplicates.",
    explanation: "\
        When the arms cannot overlap, or duplicates do no harm, UNION ALL returns the rows as they come.\n\n\
        It stays quiet in a recursive CTE, where UNION is what ends a cycle.",
    bad: "SELECT code FROM coupons UNION SELECT code FROM old_coupons",
    good: "SELECT code FROM coupons UNION ALL SELECT code FROM old_coupons",
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    let removes = matches!(block.kind, BlockKind::SetOperation { has_union_distinct: true, .. });
    let detail =
        || format!("UNION looks for duplicates among all rows from {} and the other arms", judge.block_name(block));
    (removes && !matches!(block.role, Role::Cte { recursive: true, .. }))
        .then(|| judge.in_block(block, detail(), "write UNION ALL, unless duplicates have to go"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn ignores_recursion_and_other_operations() {
        Case::of(&RULE).ignores(&["WITH RECURSIVE r AS (SELECT id FROM customers UNION SELECT c.id FROM customers c JOIN r ON c.referrer_id = r.id) \
         SELECT id FROM r", "SELECT code FROM coupons EXCEPT SELECT code FROM old_coupons"]);
    }
}
