use super::judge::{Judge, USUAL, info_if};
use crate::capture::SlotKind;
use crate::model::{Block, Comparison, Expr, Kind};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "null-comparison",
    severity: Severity::Error,
    summary: "A comparison with NULL is never true.",
    explanation: "\
        `= NULL` and `<> NULL` are neither true nor false, so they match no row, and neither does NOT IN with a \
        NULL in its list. When the NULL was a bound parameter it may be no more than a missing id, and is only \
        info.\n\n\
        It stays quiet for IS NULL, `<=>`, IS DISTINCT FROM, `SET c = NULL`, `IN (NULL)`, which ORMs send for an \
        empty list, and the optional filter `? IS NULL OR c = ?`.",
    bad: "SELECT id FROM orders WHERE coupon_code = NULL",
    good: "SELECT id FROM orders WHERE coupon_code IS NULL",
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Vec<Problem> {
    let mut faults = Vec::new();
    let cases = block.outputs.iter().map(|output| &output.expr).filter(|output| output.kind == Kind::Case);
    block
        .conditions()
        .chain(&block.having)
        .chain(cases)
        .for_each(|condition| search(judge, condition, false, &mut faults));
    faults.into_iter().filter_map(|fault| report(judge, block, fault)).collect()
}

struct Fault<'a> {
    test: &'a Expr,
    subject: &'a Expr,
    null: &'a Expr,
}

fn search<'a>(judge: &Judge, condition: &'a Expr, negated: bool, faults: &mut Vec<Fault<'a>>) {
    let has_null = |item: &&Expr| item.value(judge.values).is_some_and(|value| value.has_null());
    match (&condition.kind, &*condition.args) {
        (Kind::Not, [inner]) => search(judge, inner, !negated, faults),
        (Kind::Operator(operator), parts) if operator == "XOR" => {
            parts.iter().for_each(|part| search(judge, part, negated, faults))
        }
        (Kind::And | Kind::Or | Kind::Case, parts) => {
            let mut inner = Vec::new();
            parts.iter().for_each(|part| search(judge, part, negated, &mut inner));
            if !inner.is_empty() && !allows_for_null(judge, condition) {
                let tested: Vec<_> =
                    condition.walk().filter(|part| part.kind == Kind::IsNull).map(|test| &test.args[0]).collect();
                // `c = ? OR c IS NULL` is right whatever the value.
                let is_covered = |fault: &Fault| {
                    condition.kind == Kind::Or && tested.iter().any(|column| column.same_form(fault.subject))
                };
                faults.extend(inner.into_iter().filter(|fault| !is_covered(fault)));
            }
        }
        (Kind::Compare(Comparison::Equal | Comparison::NotEqual), [left, right]) => {
            let sides = [(left, right), (right, left)].into_iter();
            let faulty = sides.filter(|(subject, null)| !subject.is_value() && null.is_null(judge.values));
            faults.extend(faulty.map(|(subject, null)| Fault { test: condition, subject, null }));
        }
        (Kind::In | Kind::InArray, [subject, items @ ..]) if negated => {
            faults.extend(items.iter().find(has_null).map(|null| Fault { test: condition, subject, null }));
        }
        _ => {}
    }
}

/// One of its operands tests the value for NULL, or decides it whatever the others are.
fn allows_for_null(judge: &Judge, condition: &Expr) -> bool {
    let tests_value = |test: &Expr| {
        test.kind == Kind::IsNull
            && test.args[0].slots().any(|slot| judge.values.get(slot).is_some_and(|value| value.has_null()))
    };
    match condition.kind {
        Kind::And => condition.args.iter().any(|part| tests_value(part.negated().unwrap_or(part))),
        _ => condition.walk().any(tests_value) || judge.query.is_always_true(condition, judge.values),
    }
}

fn report(judge: &Judge, block: &Block, Fault { test, subject, null }: Fault) -> Option<Problem> {
    let name = judge.text(subject);
    let (detail, fix) = match test.kind {
        Kind::Compare(comparison) => {
            let (operator, test) =
                if comparison == Comparison::Equal { ("=", "IS NULL") } else { ("<>", "IS NOT NULL") };
            (format!("{name} {operator} NULL is never true"), format!("write {name} {test}"))
        }
        _ => (format!("{name} NOT IN (...) is never true with NULL in its list"), "take NULL out of the list".into()),
    };
    let is_bound = matches!(judge.statement.shape.slots[null.slot()?].kind, SlotKind::Parameter(_));
    let problem = Problem::new(Some(judge.table_of(subject, block)?), detail, fix);
    Some(info_if(is_bound, judge.pointing(test, problem)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn finds_each_form() {
        Case::of(&RULE).finds(&[
            "SELECT id FROM orders WHERE NULL <> coupon_code",
            "SELECT CASE WHEN coupon_code = NULL THEN 0 END FROM orders",
            "SELECT id FROM orders WHERE id = 1 AND coupon_code NOT IN ('a', NULL)",
            "SELECT id FROM orders WHERE NOT (coupon_code IN (NULL, 'a'))",
            "SELECT 1 FROM orders o JOIN coupons c ON c.code = o.coupon_code OR o.coupon_code = NULL",
            "SELECT status FROM orders GROUP BY status HAVING max(coupon_code) = NULL",
        ]);
    }

    #[test]
    fn a_parameter_is_info() {
        Case::of(&RULE)
            .on_innodb()
            .binding(&[crate::capture::Input::NULL])
            .finds_as(Severity::Info, &["SELECT id FROM orders WHERE customer_id = ?"]);
    }

    #[test]
    fn ignores_null_handled_on_purpose() {
        Case::of(&RULE).ignores(&[
            "UPDATE orders SET coupon_code = NULL WHERE id = 1",
            "SELECT id FROM orders WHERE customer_id IN (NULL)",
            "SELECT id FROM orders WHERE (id NOT IN (NULL) OR (1 = 1))",
            "SELECT id FROM orders WHERE NULL IS NULL OR coupon_code = NULL",
            "SELECT id FROM orders WHERE coupon_code = NULL OR coupon_code IS NULL",
            "SELECT id FROM orders WHERE CASE WHEN NULL IS NULL THEN true ELSE coupon_code = NULL END",
            "SELECT id FROM orders WHERE coupon_code IS DISTINCT FROM NULL",
        ]);
        Case::of(&RULE).on_innodb().ignores(&[
            "SELECT id FROM orders WHERE coupon_code <=> NULL",
            "SELECT id FROM orders WHERE coupon_code = ?",
        ]);
    }
}
