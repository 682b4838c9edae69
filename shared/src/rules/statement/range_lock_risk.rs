use super::judge::{Judge, USUAL};
use crate::engine::Engine;
use crate::model::{Predicate, Reach, Source, Test};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "range-lock-risk",
    severity: Severity::Info,
    engines: Engine::INNODB,
    summary: "A locking read of a range also locks the gaps in it.",
    explanation: "\
        Under REPEATABLE READ, InnoDB makes every INSERT into the range wait until the transaction ends. READ \
        COMMITTED takes no gap locks.\n\n\
        It stays quiet for a single row.",
    bad: "SELECT id FROM orders WHERE placed_at >= '2024-02-04' FOR UPDATE",
    good: "SELECT id FROM orders WHERE id IN (4, 5) FOR UPDATE",
    yields_to: &["lock-outside-transaction"],
    check: each!(tables, check),
    ..USUAL
};

fn check(judge: &Judge, source: &Source) -> Option<Problem> {
    let is_served = |range: &Predicate| range.is_filter() && judge.access.support(source.id, range) == Reach::Anchored;
    let range = judge
        .query
        .required_predicates(source.id)
        .find(|range| matches!(range.test, Test::Range | Test::Like { .. }) && is_served(range))?;
    (source.locked && !judge.query.is_single_row(source.id)).then(|| {
        let detail = format!(
            "locking {} makes INSERTs into that range of {} wait",
            judge.text(range.condition),
            judge.name(source)
        );
        judge.pointing(
            range.condition,
            judge.in_table(source, detail, "find the rows first and lock them by primary key, or use READ COMMITTED"),
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn ignores_one_row_and_unserved_ranges() {
        Case::of(&RULE).ignores(&[
            "SELECT id FROM orders WHERE id = 1 AND placed_at > '2024-01-01' FOR UPDATE",
            "SELECT id FROM orders WHERE total > 1 FOR UPDATE",
            "SELECT id FROM orders WHERE id > 1",
        ]);
    }
}
