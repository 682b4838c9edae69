use super::judge::{Judge, USUAL};
use super::scan::{Scan, before};
use crate::model::{ColumnRef, Expr};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "non-sargable-expression",
    severity: Severity::Error,
    summary: "Arithmetic on a column hides it from its index.",
    explanation: "\
        The server does not solve `price * 2 > 50` for `price`, so it works the left side out for every row. \
        Move the arithmetic to the value.\n\n\
        It stays quiet for arithmetic on the value's side or in SET, with an index on the expression, and when \
        another index finds the rows.",
    bad: "SELECT id FROM products WHERE price * 1.19 > 50",
    good: "SELECT id FROM products WHERE price > 50 / 1.19",
    yields_to: before("non-sargable-expression"),
    check: each!(scans, check),
    ..USUAL
};

pub(super) fn check<'a>(judge: &Judge<'a>, scan: &Scan<'a>) -> Option<Problem> {
    let (subject, column) = scan.comparisons().find_map(|comparison| {
        let subject = comparison.subject;
        Some((subject, only_column(subject).filter(|_| subject.column().is_none() && !judge.opens_document(subject))?))
    })?;
    let column = judge.column_names(&[column]);
    let detail =
        format!("{} is scanned: {} hides {column} from every index", judge.name(scan.source), judge.text(subject));
    Some(judge.in_scan(
        scan,
        subject,
        detail,
        format!("move the arithmetic to the value, so that {column} stands alone, and index it"),
    ))
}

/// The one column of an expression that is otherwise made of `+ - * /` and values.
fn only_column(expr: &Expr) -> Option<ColumnRef> {
    let mut varying = expr.args.iter().filter(|operand| !operand.is_value());
    match (varying.next(), varying.next()) {
        (Some(operand), None) if expr.is_operator(&["+", "-", "*", "/"]) => only_column(operand),
        _ => expr.column(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn finds_nested_arithmetic() {
        Case::of(&RULE).finds(&[
            "SELECT id FROM products WHERE 40 < (price - 5) * 2",
            "SELECT id FROM orders WHERE placed_at + INTERVAL '1' DAY > now()",
        ]);
    }

    #[test]
    fn ignores_what_cannot_be_solved_or_is_served() {
        Case::of(&RULE).ignores(&[
            "SELECT id FROM products WHERE price * stock > 50",
            "SELECT id FROM products WHERE id % 2 = 0",
            "UPDATE products SET stock = stock + 1 WHERE id = 1",
        ]);
        Case::of(&RULE)
            .with(|shop| shop.with_index("products", &["(stock + ?)"], |_| {}))
            .ignores(&["SELECT id FROM products WHERE stock + 1 = 5"]);
    }
}
