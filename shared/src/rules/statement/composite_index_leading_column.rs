use super::judge::{Judge, USUAL, info_if};
use super::scan::{Scan, before};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "composite-index-leading-column",
    severity: Severity::Warning,
    summary: "The filtered column is in an index, but never first.",
    explanation: "\
        An index on `(a, b)` is sorted by `a`, and cannot find a `b` on its own. PostgreSQL 18 can skip through \
        the values of `a`, which is quick when they are few, so there this is only info.\n\n\
        It stays quiet when the first column is filtered too, in any order.",
    bad: "SELECT order_id FROM shipments WHERE tracking_no = 'TRK1'",
    good: "SELECT order_id FROM shipments WHERE carrier = 'dhl' AND tracking_no = 'TRK1'",
    yields_to: before("composite-index-leading-column"),
    check: each!(scans, check),
    ..USUAL
};

fn check<'a>(judge: &Judge<'a>, scan: &Scan<'a>) -> Option<Problem> {
    let unindexed = judge.unindexed(scan)?;
    let (column, index) = unindexed.buried.as_ref()?;
    let detail = format!(
        "{} is scanned: {} is in the index \"{}\", but no index starts with it",
        judge.name(scan.source),
        judge.column_names(&[*column]),
        index.name
    );
    let skips = judge.engine.is_postgres() && judge.query.server.major() >= 18;
    Some(info_if(skips, judge.index_problem(scan, unindexed, |_| detail.clone())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn is_info_where_the_server_skips() {
        Case::of(&RULE).on_postgres().version(180_000).finds_as(Severity::Info, &[RULE.bad]);
    }

    #[test]
    fn ignores_the_order_of_filters() {
        Case::of(&RULE).ignores(&[
            "SELECT order_id FROM shipments WHERE tracking_no = 'a' AND carrier = 'b'",
            "SELECT id FROM orders WHERE total = 1",
        ]);
    }
}
