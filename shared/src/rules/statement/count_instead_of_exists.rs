use super::judge::{Judge, USUAL};
use crate::model::{Block, Comparison, Expr, Kind};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "count-instead-of-exists",
    severity: Severity::Info,
    summary: "Rows are counted only to see whether there are any.",
    explanation: "\
        A count reads every match, where EXISTS stops at the first.\n\n\
        It stays quiet when the count is returned, and in HAVING.",
    bad: "SELECT count(*) > 0 FROM orders WHERE customer_id = 1",
    good: "SELECT EXISTS (SELECT 1 FROM orders WHERE customer_id = 1)",
    check: each!(all_blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    let parts = || block.outputs.iter().map(|output| &output.expr).chain(block.conditions()).flat_map(Expr::walk);
    let counted = |count: &Expr| match count.kind {
        Kind::Subquery(inner) => Some(&judge.query[inner])
            .filter(|inner| inner.is_one_aggregate() && inner.outputs.iter().all(|output| output.expr.is_count())),
        // Any other aggregate needs all the rows anyway.
        _ => Some(block).filter(|_| {
            count.is_count()
                && !block.is_grouped()
                && parts().filter(|part| matches!(part.kind, Kind::Aggregate { .. })).count() == 1
        }),
    };
    parts().find_map(|test| {
        let (&Kind::Compare(comparison), [left, right]) = (&test.kind, &*test.args) else { return None };
        let (count, comparison, bound) =
            if left.slot().is_some() { (right, comparison.mirrored(), left) } else { (left, comparison, right) };
        let bound = bound.value(judge.values)?;
        let asks_for_any = match comparison {
            Comparison::GreaterOrEqual | Comparison::Less => bound.is_one(),
            _ => bound.is_blank(),
        };
        let table = judge.query.first_table(counted(count).filter(|_| asks_for_any)?)?;
        let detail = format!("every matching row of \"{}\" is counted, only to see whether there is one", table.name);
        Some(Problem {
            span: Some(test.span.clone()),
            ..Problem::new(Some(table), detail, "use EXISTS or NOT EXISTS".into())
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn finds_a_compared_subquery() {
        Case::of(&RULE).finds(&[
            "SELECT id FROM customers c WHERE 0 = (SELECT count(*) FROM orders WHERE customer_id = c.id)",
            "SELECT (SELECT count(*) FROM orders) >= 1",
        ]);
    }

    #[test]
    fn ignores_a_count_that_matters() {
        Case::of(&RULE).ignores(&[
            "SELECT count(*) FROM orders",
            "SELECT count(*) >= 5 FROM orders",
            "SELECT count(*), count(*) > 0 FROM orders",
            "SELECT status FROM orders GROUP BY status HAVING count(*) > 0",
        ]);
    }
}
