use super::judge::{Judge, USUAL};
use super::scan::{Scan, before};
use crate::rules::{Problem, Rule, Severity};

pub(super) const RULE: Rule = Rule {
    id: "string-concat-in-where",
    severity: Severity::Warning,
    summary: "Columns are concatenated before they are compared.",
    explanation: "\
        An index on the columns cannot find a concatenation of them. Split the value in the application and \
        compare each column with its part.\n\n\
        It stays quiet when only values are concatenated, with an index on the expression, and when another \
        index finds the rows.",
    bad: "SELECT id FROM shipments WHERE concat(carrier, '-', tracking_no) = 'dhl-TRK1'",
    good: "SELECT id FROM shipments WHERE carrier = 'dhl' AND tracking_no = 'TRK1'",
    yields_to: before("string-concat-in-where"),
    check: each!(scans, check),
    ..USUAL
};

pub(super) fn check<'a>(judge: &Judge<'a>, scan: &Scan<'a>) -> Option<Problem> {
    let mut parts = scan.comparisons().flat_map(|comparison| comparison.subject.walk());
    let joined = parts.find(|part| {
        (part.is_call(&["concat", "concat_ws"]) || part.is_operator(&["||"]))
            && !part.sources.is_empty()
            && !judge.opens_document(part)
    })?;
    let detail =
        format!("{} is scanned: {} hides its columns from every index", judge.name(scan.source), judge.text(joined));
    Some(judge.in_scan(
        scan,
        joined,
        detail,
        "split the value in the application, and compare each column with its part",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn finds_the_operator() {
        Case::of(&RULE)
            .on_postgres()
            .finds(&["SELECT id FROM shipments WHERE lower(carrier || '-' || tracking_no) = 'a'"]);
    }

    #[test]
    fn ignores_values_and_indexed_expressions() {
        Case::of(&RULE).ignores(&["SELECT id FROM customers WHERE name = concat('a', 'b')"]);
        Case::of(&RULE)
            .on_postgres()
            .with(|shop| shop.with_index("shipments", &["((carrier::text || ?::text) || tracking_no::text)"], |_| {}))
            .ignores(&["SELECT id FROM shipments WHERE carrier || '-' || tracking_no = 'a'"]);
    }
}
