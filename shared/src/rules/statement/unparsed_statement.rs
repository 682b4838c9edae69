use super::judge::USUAL;
use crate::capture::Value;
use crate::rules::{Check, Options, Problem, Rule, Severity};
use crate::statement::Statement;

pub(super) const RULE: Rule = Rule {
    id: "unparsed-statement",
    severity: Severity::Info,
    summary: "A statement could not be analysed, so no rule has judged it.",
    explanation: "\
        Its calls are still counted. The statement is too long or too deeply nested, its syntax is wrong, or it \
        uses syntax that query_audit does not know. In the last case, please report it.",
    bad: "SELEKT id FROM orders",
    good: "SELECT id FROM orders",
    check: Check::Statement(check),
    ..USUAL
};

fn check(statement: &Statement, _: &[Value], _: &Options, found: &mut Vec<Problem>) {
    if let Err(unparsed) = &statement.query {
        let detail = format!("the statement was not analysed: {}", unparsed.reason);
        let fix = "if the server accepts it, simplify it or report it to query_audit";
        found.push(Problem::new(statement.user_tables().next(), detail, fix.into()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn names_the_cause() {
        let deep = format!("SELECT id FROM orders WHERE {}1{}", "(".repeat(65), ")".repeat(65));
        Case::of(&RULE).says(&deep, "the statement was not analysed: it is nested more than 64 levels deep").says(
            "SELECT id FROM orders WHERE AND",
            r#"the statement was not analysed: its syntax is not understood at "AND""#,
        );
    }

    #[test]
    fn ignores_statements_that_run_no_query() {
        Case::of(&RULE).ignores(&[
            "FETCH 10 FROM c",
            "CALL p(1)",
            "SHOW TABLES",
            "VACUUM orders",
            "LOCK TABLE orders",
            "EXPLAIN SELECT weird ( FROM orders",
            "ALTER TABLE orders ADD x int",
        ]);
    }
}
