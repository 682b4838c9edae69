use super::judge::{Judge, USUAL};
use super::scan::{Scan, before};
use crate::model::BlockKind;
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "dml-without-index",
    severity: Severity::Warning,
    summary: "An UPDATE or DELETE reads the whole table to find its rows.",
    explanation: "\
        No index starts with a column of its filter, so the write takes longer as the table grows. InnoDB also \
        locks every row that it reads.\n\n\
        It stays quiet when another index finds the rows, and for an UPDATE of a table with one column, \
        which is a counter.",
    bad: "UPDATE orders SET status = 'void' WHERE coupon_code = 'SAVE1'",
    good: "\
        CREATE INDEX orders_coupon_code_idx ON orders (coupon_code);\n\
        UPDATE orders SET status = 'void' WHERE coupon_code = 'SAVE1'",
    yields_to: before("dml-without-index"),
    check: each!(scans, check),
    ..USUAL
};

fn check<'a>(judge: &Judge<'a>, scan: &Scan<'a>) -> Option<Problem> {
    let (table, block) = (judge.name(scan.source), &judge.query[scan.source.block]);
    let unindexed = judge.unindexed(scan).filter(|_| block.targets.contains(&scan.source.id))?;
    let verb = if block.kind == BlockKind::Delete { "delete" } else { "update" };
    Some(judge.index_problem(scan, unindexed, |columns| {
        format!("{table} is scanned for the rows to {verb}: no index starts with {columns}")
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn finds_the_target() {
        Case::of(&RULE)
            .finds(&["DELETE FROM payments WHERE payments.amount < 15"])
            .finds_as(Severity::Info, &["DELETE FROM customers WHERE NOT is_active"]);
    }

    #[test]
    fn ignores_a_counter() {
        let one_column = |table: &mut crate::schema::Table| {
            (table.columns, table.indexes) = (table.columns.split_off(1), Vec::new())
        };
        Case::of(&RULE)
            .with(|shop| shop.with_table("visits_seq: next_val bigint").changing("visits_seq", one_column))
            .ignores(&["UPDATE visits_seq SET next_val = 51 WHERE next_val = 1"]);
    }

    #[test]
    fn ignores_found_rows_and_other_tables() {
        Case::of(&RULE).ignores(&[
            "UPDATE orders SET status = 'void' WHERE customer_id = 1 AND coupon_code = 'a'",
            "DELETE FROM orders WHERE customer_id IN (SELECT id FROM customers WHERE phone = 'a')",
        ]);
    }
}
