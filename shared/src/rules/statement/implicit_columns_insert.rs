use super::judge::{Judge, USUAL};
use crate::model::Block;
use crate::problem::quoted;
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "implicit-columns-insert",
    severity: Severity::Info,
    summary: "An INSERT has no column list.",
    explanation: "\
        Its values go to the columns by position, so it breaks, or fills the wrong ones, when a column is added \
        or moved.\n\n\
        It stays quiet for `INSERT ... SET` and DEFAULT VALUES.",
    bad: "INSERT INTO coupons VALUES (50, 'NEW', 5)",
    good: "INSERT INTO coupons (id, code, percent_off) VALUES (50, 'NEW', 5)",
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    let insert = block.insert.as_ref().filter(|insert| !insert.lists_columns)?;
    let row = judge.query[insert.source?].rows.first().filter(|row| !row.is_empty())?;
    let columns: Vec<_> = insert
        .columns
        .iter()
        .flatten()
        .take(row.len())
        .map(|&column| quoted(judge.query.column_name(column), judge.engine))
        .collect();
    let fix = if columns.is_empty() {
        "name the columns".into()
    } else {
        format!("name the columns: ({})", columns.join(", "))
    };
    Some(judge.in_block(
        block,
        format!("an INSERT into {} relies on the order of its columns", judge.block_name(block)),
        fix,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn the_fix_names_the_columns() {
        Case::of(&RULE).fixes(RULE.bad, "name the columns: (id, code, percent_off)");
    }

    #[test]
    fn ignores_forms_with_no_positions() {
        Case::of(&RULE).on_postgres().ignores(&["INSERT INTO coupons DEFAULT VALUES"]);
        Case::of(&RULE)
            .on_innodb()
            .ignores(&["INSERT INTO coupons SET code = 'a'", "INSERT INTO coupons () VALUES ()"]);
    }
}
