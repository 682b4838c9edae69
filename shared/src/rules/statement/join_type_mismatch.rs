use super::judge::{Judge, USUAL};
use super::scan::Scan;
use crate::model::Reach;
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "join-type-mismatch",
    severity: Severity::Warning,
    summary: "A join converts the indexed column that it would look rows up by.",
    explanation: "\
        The two columns differ in type, and the server converts the one on the side to be looked up, so its \
        index is of no use. On MySQL and MariaDB that is a string against a number, or latin1 against UTF-8; on \
        PostgreSQL, an integer against a decimal.\n\n\
        It stays quiet for integers of different widths, when the converted column is on the side that is \
        already found, and when another index finds the rows.",
    bad: "SELECT p.amount FROM orders o JOIN payments p ON p.order_ref = o.id WHERE o.id = 1",
    good: "SELECT p.amount FROM orders o JOIN payments p ON p.order_ref = CAST(o.id AS char) WHERE o.id = 1",
    check: each!(scans, check),
    ..USUAL
};

fn check<'a>(judge: &Judge<'a>, scan: &Scan<'a>) -> Option<Problem> {
    let join = judge.joins_into(scan.source).find(|join| {
        judge.access.converts_subject(join)
            && judge.access.support_for_any_type(scan.source.id, join) == Reach::Anchored
    })?;
    let column = judge.query.column(join.subject.column()?)?;
    let charset = column.charset.as_ref().map(|charset| format!(", {charset}")).unwrap_or_default();
    let detail = format!(
        "{} is scanned: {} converts \"{}\" ({}{charset}) in every row",
        judge.name(scan.source),
        judge.text(join.condition),
        column.name,
        column.type_name
    );
    let fix = format!("give both columns one type, or cast the other side to that of \"{}\"", column.name);
    Some(judge.in_join(scan, join.condition, detail, fix))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;
    use crate::schema::Table;

    #[test]
    fn finds_decimals_and_character_sets() {
        Case::of(&RULE)
            .on_postgres()
            .finds(&["SELECT o.total FROM payments p JOIN orders o ON o.id = p.order_no WHERE p.id = 1"]);
        let charset = |name: &'static str| move |table: &mut Table| table.columns[1].charset = Some(name.into());
        Case::of(&RULE)
            .on_innodb()
            .with(|shop| shop.changing("coupons", charset("latin1")).changing("products", charset("utf8mb4")))
            .finds(&["SELECT 1 FROM products p JOIN coupons c ON c.code = p.sku WHERE p.id = 1"])
            .ignores(&["SELECT 1 FROM products p JOIN coupons c ON c.code = p.sku WHERE c.id = 1"]);
    }

    #[test]
    fn ignores_the_anchored_side() {
        Case::of(&RULE).ignores(&[
            "SELECT o.total FROM payments p JOIN orders o ON o.id = p.order_ref WHERE p.id = 1",
            "SELECT 1 FROM orders o JOIN payments p ON p.order_ref = o.id WHERE o.id = 1 AND p.id = 1",
            "SELECT 1 FROM products p JOIN orders o ON o.id = p.stock WHERE p.id = 1",
        ]);
    }
}
