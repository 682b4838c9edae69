use super::judge::{Judge, USUAL};
use crate::model::{Block, BlockKind, JoinKind, Role, Source};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "implicit-join",
    severity: Severity::Info,
    summary: "Tables are listed with commas and linked in WHERE.",
    explanation: "\
        The plan is the same as with JOIN, but a forgotten condition silently gives every pair of rows.\n\n\
        It stays quiet for functions, LATERAL, `UPDATE ... FROM` and `DELETE ... USING`.",
    bad: "SELECT c.name FROM orders o, customers c WHERE c.id = o.customer_id AND o.id = 1",
    good: "SELECT c.name FROM orders o JOIN customers c ON c.id = o.customer_id WHERE o.id = 1",
    yields_to: &["cartesian-join"],
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    let filter = block.filter.as_ref().filter(|_| block.kind == BlockKind::Select)?;
    let is_table = |source: &Source| {
        source.table().is_some()
            || source.derived().is_some_and(|inner| judge.query[inner].role != Role::Derived { lateral: true })
    };
    let link = block.joins.iter().filter(|join| join.kind == JoinKind::Comma).find_map(|join| {
        filter.conjuncts().iter().find(|conjunct| {
            let touches = |side: &std::ops::Range<usize>| {
                conjunct
                    .sources
                    .iter()
                    .any(|source| block.sources[side.clone()].contains(source) && is_table(&judge.query[*source]))
            };
            touches(&join.left) && touches(&join.right)
        })
    })?;
    let detail = format!("{} is joined with a comma and a condition in WHERE", judge.block_name(block));
    Some(Problem {
        span: Some(link.span.clone()),
        ..judge.in_block(block, detail, format!("write JOIN ... ON {}", judge.text(link)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn ignores_commas_that_have_no_join_form() {
        Case::of(&RULE).on_postgres().ignores(&[
            "SELECT 1 FROM orders o, generate_series(1, 3) n WHERE n.n = o.id",
            "UPDATE orders o SET status = c.name FROM customers c WHERE c.id = o.customer_id",
            "DELETE FROM orders o USING customers c WHERE c.id = o.customer_id",
            "SELECT 1 FROM orders o, customers c, coupons k WHERE c.id = o.customer_id",
        ]);
    }
}
