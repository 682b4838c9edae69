use super::judge::{Judge, USUAL};
use crate::model::{Block, Role};
use crate::rules::{Problem, Rule, RuleOption, Severity};

pub(super) const RULE: Rule = Rule {
    id: "excessive-column-fetch",
    severity: Severity::Info,
    summary: "A SELECT names very many columns.",
    explanation: "\
        An ORM loads whole rows unless it is told otherwise. Wide rows cost memory and network, and rule out \
        reading from an index alone.\n\n\
        It stays quiet for aggregates.",
    bad: "-- with threshold = 3\nSELECT id, email, name, phone, country FROM customers WHERE id = 1",
    good: "-- with threshold = 3\nSELECT name FROM customers WHERE id = 1",
    options: &[RuleOption {
        name: "threshold",
        default: 15.0,
        meaning: "The most columns that a select list may name.",
    }],
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    let named = block.outputs.iter().filter(|output| !output.starred && output.expr.column().is_some()).count();
    let is_result = block.role == Role::Outermost && block.targets.is_empty() && !block.is_aggregated();
    let detail = || format!("a SELECT of {} fetches {named} columns", judge.block_name(block));
    (is_result && named as u64 > judge.options.threshold())
        .then(|| judge.in_block(block, detail(), "fetch only the columns that are used"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn ignores_stars_and_aggregates() {
        Case::of(&RULE)
            .threshold(1.0)
            .ignores(&["SELECT * FROM orders", "SELECT status, total, count(*) FROM orders GROUP BY 1, 2"]);
    }
}
