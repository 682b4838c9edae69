use std::rc::Rc;

use super::judge::{USUAL, warning_if};
use crate::capture::{Class, Value};
use crate::problem::{qualified, quoted, table_sql};
use crate::rules::{Check, Options, Problem, Rule, Severity};
use crate::schema::{Index, Table, TableKind};
use crate::statement::Statement;

pub(super) const RULE: Rule = Rule {
    id: "redundant-index",
    severity: Severity::Info,
    summary: "An index repeats the start of another.",
    explanation: "\
        Every write keeps both up to date, and the longer one serves the same queries. Two identical indexes are \
        a warning. A mere prefix is info: it is a little smaller, and Django makes such indexes by itself.\n\n\
        It stays quiet for a unique index, and when the method, the operator class or the predicate differs.",
    bad: "\
        CREATE INDEX orders_both_idx ON orders (customer_id, status);\n\
        SELECT id FROM orders WHERE customer_id = 1",
    good: "\
        CREATE INDEX orders_both_idx ON orders (status, customer_id);\n\
        SELECT id FROM orders WHERE customer_id = 1",
    check: Check::Statement(check),
    ..USUAL
};

fn check(statement: &Statement, _: &[Value], _: &Options, found: &mut Vec<Problem>) {
    // A partition's indexes are made, and dropped, with its parent's.
    let tables = statement.user_tables().filter(|table| table.kind == TableKind::Table && table.partition_of.is_none());
    for table in tables.filter(|_| statement.shape.class == Class::Call) {
        found.extend(table.indexes.iter().filter_map(|index| redundant(statement, table, index)));
    }
}

fn redundant(statement: &Statement, table: &Rc<Table>, index: &Index) -> Option<Problem> {
    let others = table.indexes.iter().filter(|other| other.name != index.name && covers(other, index));
    // Of two twins, only the one with the later name is to go.
    let other =
        others.filter(|other| !covers(index, other) || other.name < index.name).min_by_key(|other| other.keys.len())?;
    let is_identical = other.keys.len() == index.keys.len() && other.included == index.included;
    let relation = if is_identical { "is the same as" } else { "repeats the start of" };
    let detail = format!("the index \"{}\" of \"{}\" {relation} \"{}\"", index.name, table.name, other.name);
    let engine = statement.shape.server.engine;
    let fix = match engine.is_postgres() {
        true => format!("DROP INDEX {};", qualified(statement, table, &index.name)),
        false => format!("DROP INDEX {} ON {};", quoted(&index.name, engine), table_sql(statement, table)),
    };
    let keys: Vec<_> =
        index.keys.iter().filter_map(|key| key.column.as_deref().or(key.expression.as_deref())).collect();
    let problem =
        Problem { column: Some(keys.join(", ")), about_schema: true, ..Problem::new(Some(table), detail, fix) };
    Some(warning_if(is_identical, problem))
}

/// The facts keep no literals, so what has one in it cannot be compared.
fn covers(longer: &Index, shorter: &Index) -> bool {
    let texts = shorter.keys.iter().filter_map(|key| key.expression.as_ref()).chain(&shorter.predicate);
    let is_prefix =
        if shorter.method == "btree" { longer.keys.starts_with(&shorter.keys) } else { longer.keys == shorter.keys };
    let is_held = |name: &String| {
        longer.included.contains(name) || longer.keys.iter().any(|key| key.column.as_ref() == Some(name))
    };
    !shorter.unique
        && !longer.unusable
        && !shorter.unusable
        && (&longer.method, &longer.predicate) == (&shorter.method, &shorter.predicate)
        && is_prefix
        && shorter.included.iter().all(is_held)
        && texts.into_iter().all(|text| !text.contains('?'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::statement::case::Case;

    #[test]
    fn of_two_twins_one_is_a_warning() {
        let case =
            Case::of(&RULE).with(|shop| shop.with_index("orders", &["placed_at"], |index| index.name = "twin".into()));
        case.finds_as(Severity::Warning, &["SELECT id FROM orders"])
            .on_innodb()
            .fixes("SELECT id FROM orders", "DROP INDEX twin ON orders;");
    }

    #[test]
    fn ignores_an_index_that_does_another_job() {
        let differences: [fn(&mut Index); 4] = [
            |index| index.method = "hash".into(),
            |index| index.keys[0].operator_class = Some("varchar_pattern_ops".into()),
            |index| index.predicate = Some("stock > ?".into()),
            |index| index.unusable = true,
        ];
        for difference in differences {
            Case::of(&RULE)
                .with(|shop| shop.with_index("products", &["name", "stock"], difference))
                .ignores(&["SELECT id FROM products"]);
        }
        Case::of(&RULE)
            .with(|shop| shop.with_index("products", &["sku", "stock"], |_| {}))
            .ignores(&["SELECT id FROM products"]);
    }
}
