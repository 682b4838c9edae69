use super::judge::{Judge, USUAL};
use super::scan::{Scan, before};
use crate::model::Reach;
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "implicit-type-conversion",
    severity: Severity::Warning,
    summary: "A value of another type makes the server convert an indexed column.",
    explanation: "\
        MySQL and MariaDB compare a string column with a number by converting the string in every row, so \
        `'4001x' = 4001` is true and the index is of no use. PostgreSQL does the same to an integer column that \
        meets a decimal or a float.\n\n\
        It stays quiet for a quoted number against a number column, for integers of different widths, and when \
        another index finds the rows.",
    bad: "SELECT id FROM products WHERE barcode = 4001 OR id = 2.0",
    good: "SELECT id FROM products WHERE barcode = '4001' OR id = 2",
    yields_to: before("implicit-type-conversion"),
    check: each!(scans, check),
    ..USUAL
};

pub(super) fn check<'a>(judge: &Judge<'a>, scan: &Scan<'a>) -> Option<Problem> {
    let converted = scan.predicates.iter().find(|predicate| {
        judge.access.converts_subject(predicate)
            && judge.access.support_for_any_type(scan.source.id, predicate) == Reach::Anchored
    })?;
    let column = judge.column_names(&[converted.subject.column()?]);
    let (met, wanted) = if judge.engine.is_postgres() { ("a decimal", "an integer") } else { ("a number", "a string") };
    let detail = format!(
        "{} is scanned: {column} is compared with {met}, so it is converted in every row",
        judge.name(scan.source)
    );
    Some(judge.in_scan(scan, converted.condition, detail, format!("pass the value for {column} as {wanted}")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn finds_a_converted_column() {
        Case::of(&RULE)
            .on_innodb()
            .finds(&["SELECT id FROM products WHERE 4001 = barcode", "SELECT id FROM products WHERE sku IN (1, 2)"]);
        Case::of(&RULE)
            .on_postgres()
            .finds(&["SELECT id FROM orders WHERE customer_id = 2.0", "SELECT id FROM orders WHERE id = 2::numeric"]);
    }

    #[test]
    fn ignores_a_converted_value() {
        Case::of(&RULE).ignores(&[
            "SELECT id FROM orders WHERE customer_id = '2'",
            "SELECT id FROM orders WHERE customer_id = 5000000000",
            "SELECT id FROM products WHERE price = 5",
            "SELECT id FROM products WHERE id = 1 AND barcode = 4001",
        ]);
        Case::of(&RULE).on_postgres().ignores(&["SELECT id FROM orders WHERE id = 2.0::bigint"]);
    }
}
