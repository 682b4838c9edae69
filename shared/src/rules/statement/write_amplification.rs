use super::judge::{Judge, USUAL};
use crate::model::Block;
use crate::rules::{Problem, Rule, RuleOption, Severity};

pub(super) const RULE: Rule = Rule {
    id: "write-amplification",
    severity: Severity::Info,
    summary: "A table that is written has many indexes.",
    explanation: "\
        Each INSERT and DELETE, and many an UPDATE, changes every one of them. The primary key counts.\n\n\
        It stays quiet for a table that is only read.",
    bad: "-- with threshold = 4\nUPDATE products SET stock = 1 WHERE id = 1",
    good: "-- with threshold = 4\nUPDATE coupons SET percent_off = 1 WHERE id = 1",
    options: &[RuleOption {
        name: "threshold",
        default: 6.0,
        meaning: "The most indexes that a written table may have.",
    }],
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Vec<Problem> {
    let tables = block.targets.iter().filter_map(|&target| judge.query[target].base_table());
    let problems = tables.filter(|table| table.indexes.len() as u64 > judge.options.threshold()).map(|table| {
        let detail = format!("a write to \"{}\" keeps {} indexes up to date", table.name, table.indexes.len());
        Problem {
            about_schema: true,
            ..Problem::new(Some(table), detail, "drop the indexes that production does not use".into())
        }
    });
    problems.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn ignores_reads_and_the_threshold() {
        Case::of(&RULE).threshold(4.0).ignores(&["INSERT INTO coupons (code) SELECT sku FROM products"]);
        Case::of(&RULE).threshold(5.0).ignores(&["DELETE FROM products WHERE id = 1"]);
    }
}
