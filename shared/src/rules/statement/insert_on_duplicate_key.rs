use super::judge::{Judge, USUAL};
use crate::engine::Engine;
use crate::model::{Block, OnConflict};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "insert-on-duplicate-key",
    severity: Severity::Info,
    engines: Engine::INNODB,
    summary: "An upsert on a table with a second unique key takes gap locks.",
    explanation: "\
        To check a unique index other than the primary key, InnoDB locks the gap before the entry, and \
        concurrent upserts can deadlock. The row that is changed may also be the one that matches the other key.\n\n\
        It stays quiet when the primary key is the only unique one.",
    bad: "\
        INSERT INTO coupons (id, code, percent_off) VALUES (1, 'SAVE1', 9) ON DUPLICATE KEY UPDATE percent_off = \
        9",
    good: "UPDATE coupons SET percent_off = 9 WHERE code = 'SAVE1'",
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Option<Problem> {
    block.insert.as_ref().filter(|insert| matches!(insert.on_conflict, OnConflict::Update | OnConflict::Replace))?;
    let table = judge.query.first_table(block)?;
    let unique = || table.indexes.iter().filter(|index| index.unique);
    // With no primary key, InnoDB makes the first unique index one.
    let second = unique().rfind(|index| !index.primary).filter(|_| unique().count() > 1)?;
    let detail = format!("an upsert into \"{}\" locks gaps in the unique index \"{}\"", table.name, second.name);
    Some(judge.in_block(block, detail, "retry on a deadlock, or UPDATE first and INSERT only if no row matched"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn finds_replace() {
        Case::of(&RULE).finds(&["REPLACE INTO coupons (id, code) VALUES (1, 'a')"]);
    }

    #[test]
    fn ignores_the_primary_key_alone() {
        Case::of(&RULE).ignores(&[
            "INSERT INTO old_coupons (id) VALUES (1) AS new ON DUPLICATE KEY UPDATE id = new.id",
            "INSERT IGNORE INTO coupons (id) VALUES (1)",
        ]);
    }
}
