use super::judge::{Judge, USUAL, warning_if};
use crate::engine::Engine;
use crate::model::{Block, ColumnRef, Expr, Output, SourceId};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "having-misuse",
    severity: Severity::Info,
    summary: "A condition in HAVING has no aggregate, and belongs in WHERE.",
    explanation: "\
        PostgreSQL and MariaDB move it there by themselves. MySQL groups every row first, so there it is a \
        warning when an index would have served it.\n\n\
        It stays quiet for an aggregate's alias, with ROLLUP, and in an OR with an aggregate.",
    bad: "SELECT status, count(*) FROM orders GROUP BY status HAVING status <> 'void'",
    good: "SELECT status, count(*) FROM orders WHERE status <> 'void' GROUP BY status",
    check: each!(blocks, check),
    ..USUAL
};

fn check(judge: &Judge, block: &Block) -> Vec<Problem> {
    // In MySQL's HAVING, an aggregate's alias hides a column of the same name.
    let is_hidden = |column: ColumnRef| {
        let is_named = |output: &&Output| {
            output.name.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(judge.query.column_name(column)))
        };
        !judge.engine.is_postgres() && block.outputs.iter().filter(is_named).any(|output| output.expr.has_aggregate())
    };
    let conjuncts =
        block.having.iter().filter(|_| !block.group_by.is_empty() && !block.rolls_up).flat_map(Expr::conjuncts);
    let misplaced = conjuncts.filter(|conjunct| {
        let is_plain = conjunct.walk().all(|part| part.subquery().is_none())
            && !conjunct.has_aggregate()
            && !conjunct.has_opaque();
        is_plain && !conjunct.sources.is_empty() && !conjunct.columns().any(is_hidden)
    });
    let problems = misplaced.map(|conjunct| {
        let would_anchor =
            |&source: &SourceId| judge.access.is_scanned(&judge.query[source]) && judge.access.serves(source, conjunct);
        let text = judge.text(conjunct);
        let problem = Problem::new(
            judge.table_of(conjunct, block),
            format!("HAVING {text} has no aggregate"),
            format!("move {text} to WHERE"),
        );
        warning_if(
            judge.engine == Engine::MySql && conjunct.sources.iter().any(would_anchor),
            judge.pointing(conjunct, problem),
        )
    });
    problems.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn is_a_warning_where_it_costs_an_index() {
        let sql = ["SELECT customer_id FROM orders GROUP BY customer_id HAVING count(*) > 1 AND customer_id = 1"];
        Case::of(&RULE).on(&[Engine::MySql]).finds_as(Severity::Warning, &sql);
        Case::of(&RULE).on(&[Engine::Postgres, Engine::MariaDb]).finds(&sql);
    }

    #[test]
    fn ignores_what_needs_the_groups() {
        Case::of(&RULE).on_innodb().ignores(&[
            "SELECT status, count(*) AS n FROM orders GROUP BY status HAVING n > 1",
            "SELECT status, sum(total) AS total FROM orders GROUP BY status HAVING total > 1",
            "SELECT status FROM orders GROUP BY status WITH ROLLUP HAVING status IS NULL",
            "SELECT status FROM orders GROUP BY status HAVING status = 'a' OR count(*) > 1",
        ]);
    }
}
