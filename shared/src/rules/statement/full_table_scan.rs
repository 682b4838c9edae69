use super::judge::{Judge, USUAL};
use super::scan::{Scan, before};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "full-table-scan",
    severity: Severity::Info,
    summary: "A table has filters, and none of a kind that a plain index serves.",
    explanation: "\
        Negations, `%`, comparisons of two columns, and JSON and array operators are tested on every row. That \
        may be fine, as when most rows match.\n\n\
        It stays quiet when the table has no filter at all, and when an index finds the rows.",
    bad: "SELECT id FROM orders WHERE status <> 'paid'",
    good: "SELECT id FROM orders WHERE customer_id = 1 AND status <> 'paid'",
    yields_to: before("full-table-scan"),
    check: each!(scans, check),
    ..USUAL
};

fn check(judge: &Judge, scan: &Scan) -> Option<Problem> {
    let filter = scan.filters.first()?;
    let detail = format!("{} is scanned: no index serves {}", judge.name(scan.source), judge.text(filter));
    Some(judge.in_scan(
        scan,
        filter,
        detail,
        "if few rows match, add a filter that an index serves, or an index made for this one",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn finds_what_no_other_rule_does() {
        Case::of(&RULE).finds(&[
            "SELECT id FROM orders WHERE id % 2 = 0",
            "SELECT id FROM orders WHERE status = coupon_code",
            "SELECT id FROM orders WHERE status NOT IN ('a', 'b')",
        ]);
        Case::of(&RULE)
            .with(|shop| shop.with_table("events: doc jsonb"))
            .finds(&["SELECT id FROM events WHERE doc ->> 'a' = 'b'"]);
    }

    #[test]
    fn ignores_a_table_with_no_filter() {
        Case::of(&RULE).ignores(&[
            "SELECT id FROM orders",
            "SELECT id FROM orders WHERE 1 = 1",
            "SELECT id FROM orders WHERE status = 'a'",
            "SELECT id FROM customers c WHERE NOT EXISTS (SELECT 1 FROM orders WHERE customer_id = c.id)",
        ]);
    }

    #[test]
    fn ignores_what_a_gin_or_fulltext_index_serves() {
        Case::of(&RULE)
            .on_postgres()
            .with(|shop| {
                shop.with_table("events: doc jsonb").with_index("events", &["doc"], |index| index.method = "gin".into())
            })
            .ignores(&["SELECT id FROM events WHERE doc @> '{}'", "SELECT id FROM events WHERE doc ? 'a'"]);
        Case::of(&RULE)
            .on_innodb()
            .ignores(&["SELECT id FROM reviews WHERE MATCH (body) AGAINST ('a' IN BOOLEAN MODE) > 0"]);
    }
}
