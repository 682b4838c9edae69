use super::judge::{Judge, USUAL};
use crate::model::Block;
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "insert-select-all",
    severity: Severity::Info,
    summary: "An INSERT copies `SELECT *` of a table.",
    explanation: "\
        It breaks, or fills the wrong columns, as soon as the two tables' columns differ.\n\n\
        It stays quiet for `*` in EXISTS.",
    bad: "INSERT INTO old_coupons SELECT * FROM coupons WHERE id < 3",
    good: "\
        INSERT INTO old_coupons (id, code, percent_off) SELECT id, code, percent_off FROM coupons WHERE id < 3",
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    let (star, source) = judge.starred_table(&judge.query[block.insert.as_ref()?.source?])?;
    let detail = format!(
        "an INSERT into {} relies on the order of the columns of {}",
        judge.block_name(block),
        judge.name(source)
    );
    Some(Problem { span: Some(star.span.clone()), ..judge.in_block(block, detail, "name the columns on both sides") })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn ignores_a_star_in_exists() {
        Case::of(&RULE)
            .ignores(&["INSERT INTO old_coupons (code) SELECT code FROM coupons WHERE EXISTS (SELECT * FROM orders)"]);
    }
}
