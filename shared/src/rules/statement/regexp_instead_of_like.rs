use super::judge::{Judge, USUAL};
use super::scan::{Scan, before};
use crate::model::{Predicate, Test};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "regexp-instead-of-like",
    severity: Severity::Warning,
    summary: "A regular expression is matched against every row.",
    explanation: "\
        A B-tree cannot serve `REGEXP`, `RLIKE`, `regexp_like`, `~` or `~*`. A prefix is better written as `LIKE \
        'x%'`, and on PostgreSQL a trigram index serves any pattern.\n\n\
        It stays quiet with such an index, for PostgreSQL's `~ '^x'` on an indexed column, and when another \
        index finds the rows.",
    bad: "SELECT id FROM products WHERE regexp_like(name, '^Lamp')",
    good: "SELECT id FROM products WHERE name LIKE 'Lamp%'",
    yields_to: before("regexp-instead-of-like"),
    check: each!(scans, check),
    ..USUAL
};

pub(super) fn check<'a>(judge: &Judge<'a>, scan: &Scan<'a>) -> Option<Problem> {
    let is_match = |predicate: &Predicate| matches!(predicate.test, Test::Regexp { .. });
    let found = scan.predicates.iter().find(|predicate| is_match(predicate))?;
    let detail = format!(
        "{} is scanned: no index serves the regular expression on {}",
        judge.name(scan.source),
        judge.text(found.subject)
    );
    let fix = "match a prefix with LIKE 'x%' on an indexed column, or search words with a full-text index";
    let problem = judge.in_scan(scan, found.condition, detail, fix);
    // Only the operators use a trigram index.
    let is_operator = !judge.text(found.condition).starts_with("regexp_like");
    Some(if is_operator { judge.fixed_by_index(scan, &is_match, problem) } else { problem })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn finds_each_spelling() {
        Case::of(&RULE).on_innodb().finds(&[
            "SELECT id FROM products WHERE name REGEXP '^a'",
            "SELECT id FROM products WHERE name RLIKE BINARY 'a'",
        ]);
        Case::of(&RULE).on_postgres().fixes("SELECT id FROM products WHERE name::text ~* 'a'", "CREATE EXTENSION IF NOT EXISTS pg_trgm; CREATE INDEX products_name_trgm_idx ON products USING gin (name gin_trgm_ops);");
    }

    #[test]
    fn ignores_served_and_negated_matches() {
        let case = Case::of(&RULE).on_postgres();
        case.ignores(&[
            "SELECT id FROM products WHERE name ~ '^a'",
            "SELECT id FROM products WHERE name !~ 'a'",
            "SELECT id FROM products WHERE id = 1 AND name ~ 'a'",
        ]);
        case.with(|shop| shop.with_trigrams("products", "name"))
            .ignores(&["SELECT id FROM products WHERE name ~* 'a'"]);
    }
}
