use super::judge::{Judge, USUAL};
use super::scan::{Scan, before};
use crate::model::{Predicate, Test};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "like-leading-wildcard",
    severity: Severity::Warning,
    summary: "A LIKE pattern starts with a wildcard, so no B-tree serves it.",
    explanation: "\
        A B-tree finds strings by their start. With `%` or `_` first, every row is read. The pattern is followed \
        through `concat`, `||`, `upper`, `lower` and casts, bound or not. On PostgreSQL a trigram index serves \
        it.\n\n\
        It stays quiet with such an index, for an escaped wildcard, for NOT LIKE, and when another index finds \
        the rows.",
    bad: "SELECT id FROM products WHERE name LIKE '%lamp%'",
    good: "SELECT id FROM products WHERE name LIKE 'lamp%'",
    yields_to: before("like-leading-wildcard"),
    check: each!(scans, check),
    ..USUAL
};

pub(super) fn check<'a>(judge: &Judge<'a>, scan: &Scan<'a>) -> Option<Problem> {
    let is_open = |predicate: &Predicate| {
        matches!(predicate.test, Test::Like { .. }) && judge.has_wildcard_first(predicate) == Some(true)
    };
    let like = scan.predicates.iter().find(|predicate| is_open(predicate))?;
    let detail = format!(
        "{} is scanned: the pattern for {} starts with a wildcard",
        judge.name(scan.source),
        judge.text(like.subject)
    );
    let words = if judge.engine.is_postgres() {
        "a tsvector and a GIN index"
    } else {
        "a FULLTEXT index and MATCH ... AGAINST"
    };
    let fix = format!("match a prefix with LIKE 'x%', or search whole words with {words}");
    Some(judge.fixed_by_index(scan, &is_open, judge.in_scan(scan, like.condition, detail, fix)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn follows_the_pattern() {
        Case::of(&RULE).finds(&[
            "SELECT id FROM products WHERE name LIKE '_amp'",
            "SELECT id FROM products WHERE name LIKE replace('%a', '!', '!!')",
            "SELECT id FROM products WHERE name LIKE concat('', '%', 'a')",
            "SELECT id FROM products WHERE lower(name) LIKE lower('%a')",
        ]);
        Case::of(&RULE).on_innodb().finds(&["SELECT id FROM products WHERE name LIKE BINARY '%a' AND stock > 0"]);
        Case::of(&RULE).on_postgres().finds(&["SELECT id FROM products WHERE sku ILIKE '%' || 'a' || '%'"]);
    }

    #[test]
    fn the_fix_has_an_index_for_each_arm() {
        Case::of(&RULE).on_postgres().fixes(
            "SELECT id FROM customers c WHERE UPPER(c.name::text) LIKE UPPER('%a%') OR phone = 'a' OR id = 1",
            "CREATE EXTENSION IF NOT EXISTS pg_trgm; CREATE INDEX customers_phone_idx ON customers (phone); \
             CREATE INDEX customers_upper_name_trgm_idx ON customers USING gin ((upper(name)) gin_trgm_ops);",
        );
    }

    #[test]
    fn ignores_what_is_served_or_unknown() {
        Case::of(&RULE).ignores(&[
            r"SELECT id FROM products WHERE name LIKE '\%a'",
            "SELECT id FROM products WHERE name NOT LIKE '%a'",
            "SELECT id FROM products WHERE name LIKE replace('%a', '%', '!%') ESCAPE '!'",
            "SELECT id FROM products WHERE name LIKE '%a' AND id = 1",
            "SELECT id FROM products WHERE name LIKE concat('a', '%')",
        ]);
        Case::of(&RULE).on_innodb().ignores(&["SELECT id FROM products WHERE name LIKE ?"]);
        Case::of(&RULE)
            .on_postgres()
            .with(|shop| shop.with_trigrams("products", "name"))
            .ignores(&["SELECT id FROM products WHERE name LIKE '%a'"]);
    }
}
