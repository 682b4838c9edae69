//! A parent's row goes, and its children have to be searched for.

use std::rc::Rc;

use indexmap::IndexMap;

use super::footprint::{Operand, TableId, Write};
use crate::capture::Operation;
use crate::engine::Engine;
use crate::problem::{Key, NewIndex};
use crate::rules::{Call, Check, Problem, Rule, Severity, Sighting, Watcher};
use crate::schema::{ForeignKey, Table, TableKind};
use crate::statement::Statement;

pub(super) const RULE: Rule = Rule {
    id: "unindexed-foreign-key",
    severity: Severity::Warning,
    on_by_default: true,
    engines: &[Engine::Postgres],
    summary: "Deleting a row scans a table whose foreign key has no index",
    explanation: "\
For each row that is deleted, or whose key changes, PostgreSQL looks for the rows that refer to it. It does not \
index a foreign key by itself, so without an index each such row costs a scan of the whole referring table. The \
finding names that table.

It stays quiet when no row was hit, when other columns are updated, and for a DELETE with no WHERE.",
    bad: "DELETE FROM customers WHERE id = 6;",
    good: "DELETE FROM orders WHERE id = 6;",
    options: &[],
    yields_to: &[],
    check: Check::Sequence(|_| Box::<Removals>::default()),
};

#[derive(Default)]
struct Removals {
    /// By the referring table and the name of its foreign key.
    scans: IndexMap<(TableId, String), Sighting>,
}

/// Whether the UPDATE gives a column another value. ORMs write back every column, changed or not.
fn changes(call: &Call, update: &Write, column: &str) -> bool {
    match (update.operand(column), update.target.lookup(column)) {
        (None | Some(Operand::Unchanged | Operand::Unknown), _) => false,
        (Some(Operand::Computed | Operand::Constant), _) => true,
        (Some(Operand::Slot(new)), Some(old)) => call.value(new).identity() != call.value(old.slot).identity(),
        (Some(Operand::Slot(_)), None) => update.cells.len() == 1,
    }
}

fn checks(call: &Call, write: &Write, key: &ForeignKey) -> bool {
    let parent = &write.target.table;
    key.parent_table == parent.name
        && key.parent_schema == parent.schema
        && match write.operation {
            Operation::Delete => write.has_where,
            Operation::Update => key.parent_columns.iter().any(|column| changes(call, write, column)),
            _ => false,
        }
}

fn is_indexed(child: &Table, key: &ForeignKey) -> bool {
    let usable = child.indexes.iter().filter(|index| !index.unusable);
    usable.filter_map(|index| index.keys.first()?.column.as_ref()).any(|first| key.columns.contains(first))
}

fn problem(statement: &Statement, child: &Rc<Table>, key: &ForeignKey) -> Problem {
    let detail = format!(
        "removing a key of \"{}\" scans \"{}\", since no index starts with its foreign key \"{}\"",
        key.parent_table,
        child.name,
        key.columns.join("\", \"")
    );
    let columns = child.columns.iter().filter(|column| key.columns.contains(&column.name));
    let keys = columns.map(|column| Key::column(column, Engine::Postgres)).collect();
    let problem = Problem::new(Some(child), detail, String::new());
    Problem { column: key.columns.first().cloned(), about_schema: true, ..problem }.with_indexes(vec![NewIndex::btree(
        statement,
        child,
        keys,
        Vec::new(),
    )])
}

impl Watcher for Removals {
    fn heeds_plain_reads(&self) -> bool {
        false
    }

    fn call(&mut self, call: &Call, _found: &mut Vec<Sighting>) {
        let statement = &call.site.statement;
        if call.rows.is_none_or(|rows| rows == 0) || matches!(statement.shape.operation, Operation::Insert) {
            return;
        }
        for write in call.writes() {
            for child in statement.tables.iter().map(|bound| &bound.facts).filter(|it| it.kind == TableKind::Table) {
                for key in child.foreign_keys.iter().filter(|key| checks(call, write, key) && !is_indexed(child, key)) {
                    let first = || Sighting {
                        problem: problem(statement, child, key),
                        site: call.site.clone(),
                        occurrences: 0,
                    };
                    self.scans.entry((TableId::of(child), key.name.clone())).or_insert_with(first).occurrences += 1;
                }
            }
        }
    }

    fn finish(&mut self, _ended: bool, found: &mut Vec<Sighting>) {
        found.extend(self.scans.drain(..).map(|(_, sighting)| sighting));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::sequence::testing::Player;

    #[test]
    fn names_only_the_child_without_an_index() {
        let rule = Player::new(&RULE);
        let found = rule.only("DELETE FROM customers WHERE id = 6 -- x2");
        assert_eq!(
            found.problem.detail,
            r#"removing a key of "customers" scans "reviews", since no index starts with its foreign key "author_id""#
        );
        assert_eq!(found.problem.fix, "CREATE INDEX reviews_author_id_idx ON reviews (author_id);");
        assert_eq!(found.occurrences, 2);
        rule.finds("UPDATE customers SET id = 60 WHERE id = 6", &["warning reviews"]);
    }

    #[test]
    fn is_quiet_when_no_key_goes() {
        let rule = Player::new(&RULE);
        rule.is_quiet("DELETE FROM customers WHERE id = 6 -- rows=0");
        rule.is_quiet("DELETE FROM customers");
        rule.is_quiet("UPDATE customers SET name = 'B' WHERE id = 6");
        rule.is_quiet("UPDATE customers SET id = 6, name = 'B' WHERE id = 6");
        rule.is_quiet("UPDATE customers SET id = id WHERE id = 6");
    }

    #[test]
    fn an_index_must_start_with_the_key() {
        let rule = Player::new(&RULE);
        let rule = rule.with(|shop| shop.with_index("reviews", &["rating", "author_id"], |_| {}));
        rule.finds("DELETE FROM customers WHERE id = 6", &["warning reviews"]);
        rule.with(|shop| shop.with_index("reviews", &["author_id", "rating"], |_| {}))
            .is_quiet("DELETE FROM customers WHERE id = 6");
    }
}
