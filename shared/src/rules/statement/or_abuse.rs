use std::collections::HashSet;

use super::judge::{Judge, USUAL};
use super::scan::{Scan, before};
use crate::model::Kind;
use crate::rules::{Problem, Rule, RuleOption, Severity};

pub(super) const RULE: Rule = Rule {
    id: "or-abuse",
    severity: Severity::Warning,
    summary: "A long OR over several columns has an arm that no index serves.",
    explanation: "\
        The server can combine indexes for an OR only if every arm has one. One arm without makes it read the \
        whole table.\n\n\
        It stays quiet when all arms test one column, when every arm is served, and when another index finds the \
        rows.",
    bad: "SELECT id FROM customers WHERE email = 'x' OR phone = 'x' OR name = 'x' OR id = 9",
    good: "\
        CREATE INDEX customers_phone_idx ON customers (phone);\n\
        CREATE INDEX customers_name_idx ON customers (name);\n\
        SELECT id FROM customers WHERE email = 'x' OR phone = 'x' OR name = 'x' OR id = 9",
    options: &[RuleOption { name: "threshold", default: 3.0, meaning: "The fewest ORs that it reports." }],
    yields_to: before("or-abuse"),
    check: each!(scans, check),
    ..USUAL
};

fn check<'a>(judge: &Judge<'a>, scan: &Scan<'a>) -> Option<Problem> {
    let &or = scan.filters.iter().find(|filter| {
        let ors: usize = filter.walk().filter(|part| part.kind == Kind::Or).map(|or| or.args.len() - 1).sum();
        filter.kind == Kind::Or
            && ors as u64 >= judge.options.threshold()
            && filter.columns().collect::<HashSet<_>>().len() > 1
            && judge.unserved_arms(scan.source, filter).next().is_some()
    })?;
    let unserved = judge.unserved_arms(scan.source, or).count();
    let detail = format!(
        "{} is scanned: no index serves {unserved} of the {} arms of an OR",
        judge.name(scan.source),
        or.args.len()
    );
    let problem = judge.in_scan(scan, or, detail, "give every arm an index, or run the arms as separate queries");
    Some(judge.fixed_by_index(scan, &|predicate| judge.lacks_index(scan.source, predicate), problem))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn ignores_short_served_and_one_column_ors() {
        Case::of(&RULE).ignores(&[
            "SELECT id FROM customers WHERE email = 'x' OR phone = 'x' OR id = 9",
            "SELECT id FROM products WHERE id = 1 OR sku = 'x' OR name = 'x' OR barcode = 'x'",
            "SELECT id FROM orders WHERE status = 'a' OR status = 'b' OR status = 'c' OR status = 'd'",
        ]);
    }
}
