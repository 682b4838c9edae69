use super::RULES;
use super::case::Case;
use crate::engine::Engine;
use crate::rules::Rule;

/// An example's last line is its statement. Those before it create indexes, or set the threshold.
fn example(rule: &'static Rule, text: &'static str) -> (Case, &'static str) {
    let mut lines = text.lines().rev();
    let statement = lines.next().unwrap();
    let case = lines.fold(Case::of(rule), |case, line| match line.strip_prefix("-- with threshold = ") {
        Some(threshold) => case.threshold(threshold.parse().unwrap()),
        None => {
            let (table, keys) = line.split_once(" ON ").unwrap().1.trim_end_matches(");").split_once(" (").unwrap();
            case.with(|shop| shop.with_index(table, &Vec::from_iter(keys.split(", ")), |_| {}))
        }
    });
    // PostgreSQL refuses to compare a string with a number.
    (if rule.id == "join-type-mismatch" { case.on(Engine::INNODB) } else { case }, statement)
}

#[test]
fn each_bad_example_gets_its_finding_and_each_good_one_does_not() {
    for rule in RULES {
        let (case, bad) = example(rule, rule.bad);
        case.finds(&[bad]);
        let (case, good) = example(rule, rule.good);
        case.ignores(&[good]);
    }
}
