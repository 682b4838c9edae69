use super::judge::{Judge, USUAL};
use super::scan::{Scan, before};
use crate::engine::Engine;
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "for-update-without-index",
    severity: Severity::Error,
    engines: Engine::INNODB,
    summary: "A locking read has no index, so InnoDB locks every row of the table.",
    explanation: "\
        InnoDB locks each row that it reads, not only those that match. With no index for the filter, `FOR \
        UPDATE` and `FOR SHARE` block every writer until the transaction ends.\n\n\
        PostgreSQL locks only the matches, and gets `missing-where-index` for the scan.",
    bad: "SELECT id FROM orders WHERE status = 'new' FOR UPDATE",
    good: "\
        CREATE INDEX orders_status_idx ON orders (status);\n\
        SELECT id FROM orders WHERE status = 'new' FOR UPDATE",
    yields_to: before("for-update-without-index"),
    check: each!(scans, check),
    ..USUAL
};

fn check<'a>(judge: &Judge<'a>, scan: &Scan<'a>) -> Option<Problem> {
    let (table, unindexed) = (judge.name(scan.source), judge.unindexed(scan).filter(|_| scan.source.locked)?);
    Some(judge.index_problem(scan, unindexed, |columns| {
        format!("every row of {table} is locked: no index starts with {columns}")
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn finds_shared_locks_and_buried_columns() {
        Case::of(&RULE).finds(&[
            "SELECT id FROM orders WHERE total > 5 LOCK IN SHARE MODE",
            "SELECT id FROM shipments WHERE tracking_no = 'a' FOR UPDATE",
        ]);
    }

    #[test]
    fn ignores_plain_reads_and_found_rows() {
        Case::of(&RULE).ignores(&[
            "SELECT id FROM orders WHERE status = 'new'",
            "SELECT id FROM orders WHERE id = 1 AND status = 'new' FOR UPDATE",
        ]);
    }
}
