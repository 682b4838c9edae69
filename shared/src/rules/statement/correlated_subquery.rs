use super::judge::{Judge, USUAL};
use crate::model::Block;
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "correlated-subquery",
    severity: Severity::Info,
    summary: "A subquery in the select list runs once for each row.",
    explanation: "\
        With an index each run is one probe, which is fine for a page of rows. For many rows, one grouped join \
        is quicker.\n\n\
        It stays quiet for a subquery that does not refer to the outer row, for one in WHERE, and when the outer \
        table is a single row.",
    bad: "SELECT c.id, (SELECT count(*) FROM orders o WHERE o.customer_id = c.id) FROM customers c",
    good: "SELECT c.id, count(o.id) FROM customers c LEFT JOIN orders o ON o.customer_id = c.id GROUP BY c.id",
    yields_to: &["missing-join-index"],
    check: each!(blocks, check),
    ..USUAL
};

fn check<'a>(judge: &Judge<'a>, block: &'a Block) -> Option<Problem> {
    let mut outer = block.correlated_with.iter().map(|&source| &judge.query[source]);
    let outer = outer.find(|outer| {
        block.in_select_list && Some(outer.block) == block.parent && !judge.query.is_single_row(outer.id)
    })?;
    // The missing index is the cause, whichever of the subquery's tables lacks it.
    if judge
        .query
        .sources_of(block)
        .any(|source| judge.access.is_scanned(source) && judge.joins_into(source).next().is_some())
    {
        return None;
    }
    let detail = format!("a subquery reads {} once for each row of {}", judge.block_name(block), judge.name(outer));
    Some(judge.in_block(block, detail, "if the rows are many, join the table once and group by the outer row"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn ignores_what_runs_once_or_has_another_cause() {
        Case::of(&RULE).ignores(&[
            "SELECT c.id, (SELECT count(*) FROM orders) FROM customers c",
            "SELECT c.id FROM customers c WHERE 1 < (SELECT count(*) FROM orders o WHERE o.customer_id = c.id)",
            "SELECT (SELECT count(*) FROM orders o WHERE o.customer_id = c.id) FROM customers c WHERE c.id = 1",
            "SELECT (SELECT count(*) FROM orders o WHERE o.coupon_code = c.code) FROM coupons c",
        ]);
    }
}
