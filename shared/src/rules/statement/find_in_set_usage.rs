use super::judge::{Judge, USUAL};
use super::scan::{Scan, before};
use crate::engine::Engine;
use crate::rules::{Problem, Rule, Severity};
use crate::schema::TypeFamily;

pub(super) const RULE: Rule = Rule {
    id: "find-in-set-usage",
    severity: Severity::Warning,
    engines: Engine::INNODB,
    summary: "`FIND_IN_SET` searches a list that is stored in a string.",
    explanation: "\
        No index serves `FIND_IN_SET(value, column)`, so every row's string is split and searched. A table with \
        one row for each item can be indexed.\n\n\
        It stays quiet for a column of type SET, in the select list, and when another index finds the rows.",
    bad: "SELECT id FROM products WHERE FIND_IN_SET('red', colours)",
    good: "SELECT product_id FROM product_colours WHERE colour = 'red'",
    yields_to: before("find-in-set-usage"),
    check: each!(scans, check),
    ..USUAL
};

pub(super) fn check<'a>(judge: &Judge<'a>, scan: &Scan<'a>) -> Option<Problem> {
    let (search, list) = scan.predicates.iter().find_map(|predicate| match &*predicate.subject.args {
        [item, list] if predicate.subject.is_call(&["find_in_set"]) && item.is_value() => {
            let list = list
                .column()
                .filter(|&list| judge.query.column(list).is_some_and(|list| list.family != TypeFamily::Set))?;
            Some((predicate.subject, judge.column_names(&[list])))
        }
        _ => None,
    })?;
    let detail = format!("{} is scanned: no index serves FIND_IN_SET on {list}", judge.name(scan.source));
    Some(judge.in_scan(
        scan,
        search,
        detail,
        format!("move the items of {list} to a table with one row for each, and index that"),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn finds_a_search() {
        Case::of(&RULE).finds(&["SELECT id FROM products WHERE find_in_set('red', colours) > 0"]);
    }

    #[test]
    fn ignores_sets_and_results() {
        Case::of(&RULE).with(|shop| shop.with_table("shirts: sizes set")).ignores(&[
            "SELECT id FROM shirts WHERE FIND_IN_SET('s', sizes)",
            "SELECT FIND_IN_SET('red', colours) FROM products",
            "SELECT id FROM products WHERE FIND_IN_SET(id, '1,2')",
        ]);
    }
}
