use super::judge::{Judge, USUAL};
use crate::model::{Block, Expr, Kind};
use crate::rules::{Problem, Rule, RuleOption, Severity};

pub(super) const RULE: Rule = Rule {
    id: "large-in-list",
    severity: Severity::Info,
    summary: "An IN list has very many values.",
    explanation: "\
        A long list is slow to parse and to plan, and runs into the limit on parameters. Prefetching makes such \
        lists as the data grows.\n\n\
        It stays quiet for `= ANY(array)` and for the rows of VALUES.",
    bad: "-- with threshold = 3\nSELECT id FROM products WHERE id IN (1, 2, 3, 4, 5)",
    good: "\
        -- with threshold = 3\n\
        SELECT id FROM products WHERE id IN (SELECT product_id FROM order_items WHERE order_id = 1)",
    options: &[RuleOption { name: "threshold", default: 100.0, meaning: "The most values that a list may have." }],
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Vec<Problem> {
    let lists = block.expressions().flat_map(Expr::walk).filter(|part| part.kind == Kind::In);
    let long = lists
        .map(|list| (list, judge.query.list_length(&list.args[1..])))
        .filter(|&(_, length)| length > judge.options.threshold());
    let instead = if judge.engine.is_postgres() { "pass one array with = ANY(...)" } else { "join a temporary table" };
    let problems = long.map(|(list, length)| {
        let detail = format!("the IN list for {} has {length} values", judge.text(&list.args[0]));
        judge.pointing(
            list,
            Problem::new(
                judge.table_of(list, block),
                detail,
                format!("send the values in batches, use a subquery, or {instead}"),
            ),
        )
    });
    problems.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn ignores_the_threshold_arrays_and_rows() {
        Case::of(&RULE).threshold(3.0).ignores(&[
            "SELECT id FROM products WHERE id IN (1, 2, 3)",
            "SELECT id FROM products WHERE id = ANY (ARRAY[1, 2, 3, 4])",
            "INSERT INTO coupons (id) VALUES (1), (2), (3), (4)",
        ]);
    }
}
