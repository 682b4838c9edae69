use super::judge::{Judge, USUAL};
use crate::model::Expr;
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "redundant-filter",
    severity: Severity::Info,
    summary: "One AND has the same filter twice.",
    explanation: "\
        It does no harm to the result, but often shows a scope that is applied twice, or a copy that was meant \
        to test another column.\n\n\
        It stays quiet when the values, the tables or the aliases differ, and across the arms of an OR.",
    bad: "SELECT id FROM orders WHERE coupon_code IS NULL AND customer_id = 1 AND coupon_code IS NULL",
    good: "SELECT id FROM orders WHERE coupon_code IS NULL AND customer_id = 1",
    check: each!(repeats, check),
    ..USUAL
};

impl<'a> Judge<'a> {
    fn repeats(&self) -> impl Iterator<Item = &'a Expr> {
        self.query.repeated_conjunct(self.values).into_iter()
    }
}

fn check(judge: &Judge, repeat: &Expr) -> Option<Problem> {
    let table = judge.table_of(repeat, &judge.query[judge.query[*repeat.sources.first()?].block])?;
    let detail = format!("{} is tested twice", judge.text(repeat));
    Some(judge.pointing(repeat, Problem::new(Some(table), detail, "remove one of the two".into())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn compares_values() {
        Case::of(&RULE)
            .finds(&[
                "SELECT id FROM orders o WHERE status = 'a' AND (total > 1 AND o.status = 'a')",
                "SELECT id FROM orders WHERE status = 'a' AND 'a' = status",
            ])
            .ignores(&["SELECT id FROM orders WHERE status <> 'a' AND status <> 'b'"]);
    }

    #[test]
    fn ignores_other_aliases_and_arms() {
        Case::of(&RULE).ignores(&[
            "SELECT 1 FROM orders a, orders b WHERE a.total = 1 AND b.total = 1",
            "SELECT id FROM orders WHERE (total = 1 AND id = 1) OR (total = 1 AND id = 2)",
        ]);
    }
}
