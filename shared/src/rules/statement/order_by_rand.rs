use super::judge::{Judge, USUAL, info_if};
use crate::model::Block;
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "order-by-rand",
    severity: Severity::Error,
    summary: "ORDER BY a random number reads and sorts every row.",
    explanation: "\
        Each row gets a random number and all are sorted, however few are returned. When an index or \
        TABLESAMPLE has narrowed the rows first, it is only info.\n\n\
        It stays quiet for a random number in the select list alone.",
    bad: "SELECT id FROM products ORDER BY random() LIMIT 1",
    good: "SELECT id FROM products WHERE id >= 4711 ORDER BY id LIMIT 1",
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    let key = block.order_by.iter().find(|key| key.expr.walk().any(|part| part.is_call(&["rand", "random"])))?;
    let is_all =
        judge.access.scans_all(block) || block.arms().iter().any(|&arm| judge.access.scans_all(&judge.query[arm]));
    let rows = if is_all { "every row" } else { "each matching row" };
    let detail = format!("{rows} of {} is read and sorted by {}", judge.block_name(block), judge.text(&key.expr));
    let fix = "pick a random key in the application, and read from there: WHERE id >= ... ORDER BY id LIMIT n";
    Some(info_if(!is_all, judge.pointing(&key.expr, judge.in_block(block, detail, fix))))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn follows_aliases() {
        Case::of(&RULE).finds(&[
            "SELECT id, RAND() AS r FROM products ORDER BY r",
            "SELECT id, random() FROM products ORDER BY 2",
        ]);
    }

    #[test]
    fn an_anchored_table_is_info() {
        Case::of(&RULE).finds_as(Severity::Info, &["SELECT id FROM orders WHERE customer_id = 1 ORDER BY random()"]);
    }

    #[test]
    fn a_sample_is_info() {
        let sampled = "SELECT id FROM orders o TABLESAMPLE SYSTEM (1) ORDER BY random() LIMIT 1";
        Case::of(&RULE).on_postgres().finds_as(Severity::Info, &[sampled]);
    }

    #[test]
    fn ignores_the_select_list_and_rows_of_no_table() {
        Case::of(&RULE).ignores(&[
            "SELECT random() FROM products ORDER BY id",
            "SELECT n FROM generate_series(1, 5) n ORDER BY random()",
        ]);
    }
}
