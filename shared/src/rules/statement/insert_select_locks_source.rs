use super::judge::{Judge, USUAL};
use crate::engine::Engine;
use crate::model::Block;
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "insert-select-locks-source",
    severity: Severity::Info,
    engines: Engine::INNODB,
    summary: "`INSERT ... SELECT` locks the rows that it reads.",
    explanation: "\
        Under REPEATABLE READ, InnoDB takes a shared lock on every source row, so writers to that table wait \
        until the transaction ends. READ COMMITTED takes none.\n\n\
        It stays quiet when the source is no table, or a single row.",
    bad: "INSERT INTO old_coupons (id, code) SELECT id, code FROM coupons WHERE id < 3",
    good: "INSERT INTO old_coupons (id, code) VALUES (1, 'SAVE1'), (2, 'SAVE2')",
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    let rows = &judge.query[block.insert.as_ref()?.source?];
    judge.query.first_table(rows)?;
    let source = judge.tables().find(|source| !judge.query.is_single_row(source.id))?;
    let detail =
        format!("an INSERT into {} locks the rows that it reads from {}", judge.block_name(block), judge.name(source));
    Some(judge.in_table(source, detail, "copy in small batches, or use READ COMMITTED"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn ignores_no_table_and_one_row() {
        Case::of(&RULE).ignores(&[
            "INSERT INTO old_coupons (id) SELECT 1 FROM DUAL",
            "INSERT INTO old_coupons (id) SELECT id FROM coupons WHERE code = 'a'",
        ]);
    }
}
