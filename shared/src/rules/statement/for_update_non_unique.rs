use super::judge::{Judge, USUAL};
use crate::engine::Engine;
use crate::model::{Reach, Source, Test};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "for-update-non-unique",
    severity: Severity::Info,
    engines: Engine::INNODB,
    summary: "A locking read by a non-unique index also locks the gaps beside its rows.",
    explanation: "\
        Under REPEATABLE READ, InnoDB makes INSERTs with that value, and with neighbouring ones, wait until the \
        transaction ends. READ COMMITTED takes no gap locks.\n\n\
        It stays quiet for `=` and IN on a unique key.",
    bad: "SELECT id FROM orders WHERE customer_id = 1 FOR UPDATE",
    good: "SELECT id FROM orders WHERE id = 1 FOR UPDATE",
    yields_to: &["range-lock-risk", "lock-outside-transaction"],
    check: each!(tables, check),
    ..USUAL
};

fn check(judge: &Judge, source: &Source) -> Option<Problem> {
    let equalities: Vec<_> = judge
        .query
        .required_predicates(source.id)
        .filter(|test| test.is_filter() && matches!(test.test, Test::Equal | Test::List))
        .collect();
    let served = equalities.iter().find(|equality| judge.access.support(source.id, equality) == Reach::Anchored)?;
    let is_unique = judge.query.is_single_row(source.id)
        || judge
            .query
            .covers_unique_key(source.id, &Vec::from_iter(equalities.iter().map(|equality| equality.subject)));
    (source.locked && !is_unique).then(|| {
        let detail = format!(
            "{} is not unique, so locking {} by it makes INSERTs nearby wait",
            judge.text(served.subject),
            judge.name(source)
        );
        judge.pointing(
            served.condition,
            judge.in_table(source, detail, "lock the rows, or their parent, by primary key, or use READ COMMITTED"),
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn ignores_unique_keys_and_yields_to_ranges() {
        Case::of(&RULE).ignores(&[
            "SELECT id FROM products WHERE sku IN ('a', 'b') FOR UPDATE",
            "SELECT id FROM orders WHERE customer_id = 1 AND placed_at > '2024-01-01' FOR UPDATE",
            "SELECT id FROM orders WHERE customer_id = 1",
        ]);
    }
}
