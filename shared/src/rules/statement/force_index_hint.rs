use super::judge::{Judge, USUAL};
use crate::engine::Engine;
use crate::model::Source;
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "force-index-hint",
    severity: Severity::Info,
    engines: Engine::INNODB,
    summary: "An index hint overrules the optimiser.",
    explanation: "\
        FORCE, USE and IGNORE INDEX keep today's plan after the data has changed, and fail once the index is \
        renamed or dropped.",
    bad: "SELECT id FROM orders FORCE INDEX (orders_customer_id_idx) WHERE customer_id = 1",
    good: "SELECT id FROM orders WHERE customer_id = 1",
    check: each!(tables, check),
    ..USUAL
};

fn check(judge: &Judge, source: &Source) -> Option<Problem> {
    source.has_index_hint.then(|| {
        let detail = format!("a hint chooses the indexes of {}", judge.name(source));
        Problem {
            span: Some(source.span.clone()),
            ..judge.in_table(source, detail, "remove the hint, and run ANALYZE TABLE if the plan is then wrong")
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn finds_each_hint_but_no_comment() {
        Case::of(&RULE)
            .finds(&[
                "SELECT id FROM orders o USE KEY FOR JOIN (a, b)",
                "UPDATE orders IGNORE INDEX (a) SET total = 1",
                "SELECT id FROM orders USE INDEX ()",
            ])
            .ignores(&["SELECT id FROM orders /* FORCE INDEX (a) */"]);
    }
}
