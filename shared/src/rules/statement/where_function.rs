use super::judge::{Judge, USUAL};
use super::scan::{Scan, before};
use crate::engine::Engine;
use crate::model::{Expr, Kind, Predicate, Test};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "where-function",
    severity: Severity::Error,
    summary: "A function or cast wraps a column, so no index on the column serves the filter.",
    explanation: "\
        An index on `email` cannot find `lower(email)`. The same goes for casts, COALESCE and ILIKE, and for a \
        function in a join's condition that wraps the column to be looked up. Index the expression, or move the \
        work to the value's side.\n\n\
        It stays quiet with an index on that expression, when the function wraps the value, when another index \
        finds the rows, and for what MariaDB rewrites by itself: `date(c)` and `year(c)` since 11.1, `upper(c)` \
        since 11.3.",
    bad: "SELECT id FROM orders WHERE date(placed_at) = '2024-02-01'",
    good: "SELECT id FROM orders WHERE placed_at >= '2024-02-01' AND placed_at < '2024-02-02'",
    yields_to: before("where-function"),
    check: each!(scans, check),
    ..USUAL
};

pub(super) fn check<'a>(judge: &Judge<'a>, scan: &Scan<'a>) -> Option<Problem> {
    let table = judge.name(scan.source);
    let is_hidden =
        |predicate: &Predicate| predicate.test == Test::Like { ignores_case: true } || is_wrapped(judge, predicate);
    if let Some(join) = judge.joins_into(scan.source).find(|join| is_wrapped(judge, join)) {
        let detail = format!("{table} is scanned for its join: no index has {}", judge.text(join.subject));
        let problem = judge.in_join(scan, join.subject, detail, rewrite(judge, join.subject));
        return Some(match judge.index_for(scan.source, &[join]) {
            Some(index) => problem.with_indexes(vec![index]),
            None => problem,
        });
    }
    let filter = scan.comparisons().find(|predicate| is_hidden(predicate))?;
    let cause = match filter.subject.column() {
        Some(column) => format!("no index serves ILIKE on {}", judge.column_names(&[column])),
        None => format!("no index has {}", judge.text(filter.subject)),
    };
    let problem =
        judge.in_scan(scan, filter.subject, format!("{table} is scanned: {cause}"), rewrite(judge, filter.subject));
    Some(judge.fixed_by_index(scan, &is_hidden, problem))
}

pub(super) fn is_wrapped(judge: &Judge, predicate: &Predicate) -> bool {
    let wraps = |part: &Expr| matches!(part.kind, Kind::Call(_) | Kind::Cast(_)) && !part.sources.is_empty();
    // These only spell an operator, or have a rule of their own.
    let is_other = |part: &Expr| part.is_call(&["mod", "find_in_set"]) || part.subquery().is_some();
    let subject = predicate.subject;
    !matches!(predicate.test, Test::Operator | Test::Function | Test::Truth)
        && subject.walk().any(wraps)
        && !subject.walk().any(is_other)
        && !judge.opens_document(subject)
}

fn rewrite(judge: &Judge, subject: &Expr) -> String {
    let Some(column) = subject.columns().next() else { return "compare a column itself".into() };
    let name = judge.column_names(&[column]);
    let is_period = subject
        .walk()
        .any(|part| part.kind == Kind::Cast("date".into()) || part.is_call(&["year", "extract year", "date_trunc"]));
    if is_period {
        format!("compare {name} itself with the period's bounds (>= its start AND < its end), and index it")
    } else if subject.is_call(&["coalesce", "ifnull"]) {
        format!("compare {name} itself, and add OR {name} IS NULL where the default matches")
    } else if !judge.engine.is_postgres() && subject.is_call(&["lower", "upper"]) {
        format!("compare {name} itself, under a collation that ignores case, and index it")
    } else if judge.engine == Engine::MariaDb {
        format!(
            "compare {name} itself, or add a generated column for {}, index it and filter on it",
            judge.text(subject)
        )
    } else {
        format!("compare {name} itself and move the work to the value, or index the expression {}", judge.text(subject))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn finds_functions_and_casts() {
        Case::of(&RULE).finds(&[
            "SELECT id FROM orders WHERE COALESCE(customer_id, 0) = 2",
            "SELECT id FROM products p WHERE 'SKU' = LEFT(p.sku, 3)",
            "SELECT id FROM orders WHERE EXTRACT(YEAR FROM placed_at) IN (2024, 2025)",
            "SELECT c.id FROM coupons k JOIN customers c ON lower(c.email) = k.code WHERE k.id = 1",
        ]);
        Case::of(&RULE)
            .on_postgres()
            .finds(&["SELECT id FROM products WHERE name ILIKE 'a%'", "SELECT id FROM orders WHERE id::text = '1'"]);
        Case::of(&RULE).on_innodb().finds(&["SELECT id FROM products WHERE BINARY name = 'a' AND stock = 1"]);
    }

    #[test]
    fn the_fix_is_an_index_where_one_can_be_written() {
        let sql = "SELECT id FROM customers c WHERE lower(c.email) = 'a'";
        Case::of(&RULE).says(sql, r#""customers" is scanned: no index has lower(c.email)"#);
        Case::of(&RULE)
            .on(&[Engine::Postgres, Engine::MySql])
            .fixes(sql, "CREATE INDEX customers_lower_email_idx ON customers ((lower(email)));");
        Case::of(&RULE)
            .on(&[Engine::MariaDb])
            .fixes(sql, r#"compare "email" itself, under a collation that ignores case, and index it"#);
    }

    #[test]
    fn an_index_for_another_filter_is_the_fix_where_none_can_be_written() {
        let sql = "SELECT id FROM orders WHERE left(status, 1) = 'a' AND total BETWEEN 1 AND 2";
        Case::of(&RULE)
            .says(sql, r#""orders" is scanned: no index has LEFT(status, ?), and no index starts with "total""#)
            .fixes(sql, "CREATE INDEX orders_total_idx ON orders (total);");
    }

    #[test]
    fn ignores_what_an_index_serves() {
        let case = Case::of(&RULE);
        case.ignores(&[
            "SELECT id FROM customers WHERE email = lower('A')",
            "SELECT id FROM customers WHERE id = 1 AND lower(email) = 'a'",
            "SELECT id FROM customers WHERE lower(email) <> 'a'",
            "SELECT c.id FROM coupons k JOIN customers c ON c.email = lower(k.code) WHERE k.id = 1",
        ]);
        case.on_postgres().ignores(&["SELECT id FROM customers WHERE email::text = 'a'"]);
        case.on_innodb().ignores(&["SELECT id FROM customers WHERE email = BINARY 'a'"]);
        case.with(|shop| shop.with_index("customers", &["lower(email)"], |_| {}))
            .ignores(&["SELECT id FROM customers WHERE LOWER(email) = 'a'"])
            .finds(&["SELECT id FROM customers WHERE upper(email) = 'A'"]);
        case.on(&[Engine::MariaDb])
            .version(110_400)
            .ignores(&[RULE.bad, "SELECT id FROM customers WHERE upper(email) = 'A'"]);
    }
}
