use super::judge::{Judge, USUAL};
use super::scan::{Scan, before};
use crate::model::{Kind, Predicate, Test};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "case-in-where",
    severity: Severity::Warning,
    summary: "A filter compares a CASE over the columns, which hides them from every index.",
    explanation: "\
        The server has to work out the CASE for every row. Written as an OR of plain comparisons, each arm can \
        use an index.\n\n\
        It stays quiet when the CASE holds only values, and when another index finds the rows.",
    bad: "SELECT id FROM products WHERE CASE WHEN stock > 0 THEN price ELSE 0 END > 40",
    good: "SELECT id FROM products WHERE stock > 0 AND price > 40",
    yields_to: before("case-in-where"),
    check: each!(scans, check),
    ..USUAL
};

pub(super) fn check<'a>(judge: &Judge<'a>, scan: &Scan<'a>) -> Option<Problem> {
    // A CASE that is the whole filter, and that tests a value, is an optional filter which the server folds.
    let is_compared = |predicate: &&Predicate| {
        predicate.test != Test::Function || predicate.subject.args.first().is_some_and(|first| !first.is_value())
    };
    let mut parts = scan.predicates.iter().filter(is_compared).flat_map(|predicate| predicate.subject.walk());
    let case = parts.find(|part| part.kind == Kind::Case && !part.sources.is_empty())?;
    let detail = format!("{} is scanned: its filter is worked out by a CASE for every row", judge.name(scan.source));
    Some(judge.in_scan(scan, case, detail, "compare the columns themselves, with one arm of an OR for each WHEN"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn finds_a_case_that_is_the_whole_filter() {
        Case::of(&RULE)
            .finds(&["SELECT id FROM orders WHERE CASE WHEN status = 'a' THEN true ELSE false END"])
            .ignores(&["SELECT id FROM orders WHERE CASE WHEN 1 IS NULL THEN true ELSE id = 1 END"]);
    }

    #[test]
    fn ignores_a_case_of_values_and_a_found_row() {
        Case::of(&RULE).ignores(&[
            "SELECT id FROM products WHERE stock > CASE WHEN 1 = 1 THEN 40 ELSE 0 END",
            "SELECT id FROM products WHERE id = 1 AND CASE WHEN stock > 0 THEN price END > 40",
        ]);
    }
}
