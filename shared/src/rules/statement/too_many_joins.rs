use super::judge::{Judge, USUAL};
use crate::model::Block;
use crate::rules::{Problem, Rule, RuleOption, Severity};

pub(super) const RULE: Rule = Rule {
    id: "too-many-joins",
    severity: Severity::Info,
    summary: "One block joins many tables.",
    explanation: "\
        Each join multiplies the plans to consider and the errors in their estimates. Loading some of the tables \
        in a second query is often quicker.",
    bad: "\
        -- with threshold = 1\n\
        SELECT c.name, s.carrier FROM orders o JOIN customers c ON c.id = o.customer_id JOIN shipments s ON \
        s.order_id = o.id",
    good: "-- with threshold = 1\nSELECT c.name FROM orders o JOIN customers c ON c.id = o.customer_id",
    options: &[RuleOption { name: "threshold", default: 5.0, meaning: "The most joins that one block may have." }],
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    let joins = Some(block.joins.len()).filter(|&joins| joins as u64 > judge.options.threshold())?;
    let detail = format!("{} is read with {joins} joins", judge.block_name(block));
    Some(judge.in_block(
        block,
        detail,
        "drop the joins that this use does not need, or load some tables in a second query",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn counts_each_block_apart() {
        Case::of(&RULE).threshold(1.0).ignores(&["SELECT 1 FROM orders o JOIN customers c ON c.id = o.customer_id \
         WHERE o.id IN (SELECT order_id FROM order_items i JOIN products p ON p.id = i.product_id)"]);
    }
}
