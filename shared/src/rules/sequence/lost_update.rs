//! Read, calculate, write, with room for another writer between.

use foldhash::{HashMap, HashSet};

use super::footprint::{Operand, Read, Row, TableId, Write};
use super::n_plus_one::key::{is_key_column, is_named_like_key};
use super::per_connection::PerConnection;
use crate::capture::Operation;
use crate::engine::Engine;
use crate::journal::Boundary;
use crate::rules::{Call, Check, Problem, Rule, Severity, Sighting, Site, Watcher};
use crate::schema::TypeFamily;

pub(super) const RULE: Rule = Rule {
    id: "lost-update",
    severity: Severity::Warning,
    on_by_default: true,
    engines: Engine::ALL,
    summary: "A number is read and then overwritten, with no lock on its row",
    explanation: "\
In one transaction a plain SELECT reads a number from one row, and an UPDATE then sets it to a value. If another \
transaction changes the row between the two, its change is overwritten. It is `info` when the SELECT read more of \
the row, as an ORM does when it loads one, since the new value may have nothing to do with the old.

It stays quiet when the server does the arithmetic, when the UPDATE has a further condition such as a version, when \
the transaction had locked or written the row or inserted into the table, under SERIALIZABLE, and under PostgreSQL's \
REPEATABLE READ. It also does when the row was read under a lock that makes others wait their turn: LOCK TABLE, an \
exclusive advisory lock or `GET_LOCK`, taken in the same test. A lock that was only tried counts as taken.",
    bad: "\
BEGIN;
SELECT stock FROM products WHERE id = 1;
UPDATE products SET stock = 99 WHERE id = 1;
COMMIT;",
    good: "UPDATE products SET stock = stock - 1 WHERE id = 1;",
    options: &[],
    yields_to: &[],
    check: Check::Sequence(|_| Box::<Transactions>::default()),
};

/// How many rows of one transaction are remembered, of those read and of those held.
const MOST_ROWS: usize = 1024;

#[derive(Default)]
struct Transactions(PerConnection<Transaction>);

#[derive(Default)]
struct Transaction {
    /// The last plain read of each row.
    read: HashMap<Row, Site>,
    /// The rows that it locked or wrote.
    held: HashSet<Row>,
    /// For each table with such rows, the key that names them all in `held`, if one does.
    held_by: HashMap<TableId, Option<u64>>,
}

impl Transaction {
    fn hold(&mut self, table: TableId, row: Option<Row>) {
        let row = row.filter(|_| self.held.len() < MOST_ROWS);
        let key = row.map(|row| row.key);
        self.held_by.entry(table).and_modify(|known| *known = known.filter(|_| *known == key)).or_insert(key);
        self.held.extend(row);
    }

    fn may_hold(&self, row: &Row) -> bool {
        self.held_by.get(&row.table).is_some_and(|key| *key != Some(row.key) || self.held.contains(row))
    }

    fn read(&mut self, call: &Call, read: &Read) {
        for used in &read.uses {
            let is_locked = used.is_locked || (read.lock.is_some() && read.uses.iter().all(|used| !used.is_locked));
            if is_locked || call.holds_mutex {
                self.hold(used.id, used.row(call));
            } else if let Some(row) = used.row(call).filter(|_| !used.selected.is_empty() && call.rows != Some(0)) {
                if self.read.len() >= MOST_ROWS {
                    self.read.clear();
                }
                self.read.insert(row, call.site.clone());
            }
        }
    }

    fn overwrite(&self, call: &Call, update: &Write) -> Option<Problem> {
        let target = &update.target;
        let row = target.row(call).filter(|row| target.conditions == target.key.len() && !self.may_hold(row))?;
        let select = self.read.get(&row).filter(|_| update.operation == Operation::Update && !update.is_temporary())?;
        let loaded =
            select.footprint().read.as_ref()?.uses.iter().find(|used| used.id == row.table && !used.key.is_empty())?;
        let is_number = |name: &String| {
            let column = target.table.columns.iter().find(|column| column.name == *name);
            column.is_some_and(|column| matches!(column.family, TypeFamily::Integer | TypeFamily::Decimal))
        };
        let is_set = |name: &String| match update.operand(name) {
            Some(Operand::Slot(slot)) => !call.value(slot).has_null(),
            other => other == Some(Operand::Constant),
        };
        let data = || loaded.selected.iter().filter(|name| !is_key_column(&target.table, name));
        let column = data().find(|name| is_number(name) && is_set(name) && !is_named_like_key(name))?;
        let is_whole_row = data().count() > 1 || loaded.selected.len() == target.table.columns.len();
        let detail = format!(
            "\"{column}\" of a row of \"{}\" was read and then overwritten, with no lock between",
            target.table.name
        );
        let fix = format!("let the server calculate (SET {column} = {column} + ...), or read the row with FOR UPDATE");
        Some(Problem {
            severity: is_whole_row.then_some(Severity::Info),
            column: Some(column.clone()),
            parent: Some(select.statement.shape.text.clone()),
            ..Problem::new(Some(&target.table), detail, fix)
        })
    }
}

impl Watcher for Transactions {
    fn call(&mut self, call: &Call, found: &mut Vec<Sighting>) {
        if !call.flags.in_transaction || call.flags.prevents_lost_updates {
            self.0.take(call.connection);
            return;
        }
        let transaction = self.0.entry(call.connection);
        if let Some(read) = call.read() {
            transaction.read(call, read);
        }
        for write in call.writes() {
            let problem = transaction.overwrite(call, write);
            found.extend(problem.map(|problem| Sighting { problem, site: call.site.clone(), occurrences: 1 }));
            transaction.hold(write.target.id, write.target.row(call));
        }
    }

    fn boundary(&mut self, connection: u32, boundary: Boundary, _found: &mut Vec<Sighting>) {
        match (boundary, self.0.get(connection)) {
            (Boundary::RollbackToSavepoint, Some(transaction)) => transaction.read.clear(),
            _ => drop(self.0.take(connection)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::sequence::testing::Player;
    use crate::rules::testing::Shop;

    #[test]
    fn an_orm_loading_the_row_is_info() {
        let rule = Player::new(&RULE);
        let found = rule.only(
            "WRAPPED
             SELECT stock FROM products WHERE id = 1
             UPDATE products SET stock = 99 WHERE id = 1",
        );
        assert_eq!(
            found.problem.detail,
            r#""stock" of a row of "products" was read and then overwritten, with no lock between"#
        );
        rule.finds(
            "BEGIN
             UPDATE products SET stock = 0 WHERE id = 2
             SELECT stock FROM products WHERE id = 1
             UPDATE products SET stock = 99 WHERE id = 1",
            &["warning products"],
        );
        rule.finds(
            "BEGIN\nSELECT stock FROM products WHERE id = 1\nUPDATE products SET stock = 7 - 1 WHERE id = 1",
            &["warning products"],
        );
        rule.finds(
            "BEGIN
             SELECT * FROM products WHERE id = 1
             UPDATE products SET stock = 99 WHERE id = 1",
            &["info products"],
        );
    }

    #[test]
    fn is_quiet_when_the_row_is_guarded() {
        let rule = Player::new(&RULE);
        rule.is_quiet(
            "BEGIN
             SELECT stock FROM products WHERE id = 1 FOR UPDATE
             UPDATE products SET stock = 99 WHERE id = 1",
        );
        rule.is_quiet(
            "BEGIN
             SELECT stock FROM products WHERE id = 1
             SELECT stock FROM products WHERE id = 1 FOR UPDATE
             UPDATE products SET stock = 99 WHERE id = 1",
        );
        rule.is_quiet(
            "BEGIN
             SELECT id FROM products WHERE sku = 'A' FOR UPDATE
             SELECT stock FROM products WHERE id = 1
             UPDATE products SET stock = 99 WHERE id = 1",
        );
        rule.is_quiet(
            "BEGIN
             UPDATE products SET stock = 0 WHERE id IN (1, 2)
             SELECT stock FROM products WHERE id = 1
             UPDATE products SET stock = 99 WHERE id = 1",
        );
        rule.is_quiet(
            "BEGIN
             INSERT INTO products (sku) VALUES ('A')
             SELECT stock FROM products WHERE id = 1
             UPDATE products SET stock = 99 WHERE id = 1",
        );
        rule.is_quiet(
            "BEGIN
             SELECT stock FROM products WHERE id = 1
             UPDATE products SET stock = 99 WHERE id = 1 AND lock_version = 0",
        );
        rule.is_quiet(
            "BEGIN
             SELECT stock FROM products WHERE id = 1 -- serializable
             UPDATE products SET stock = 99 WHERE id = 1 -- serializable",
        );
    }

    const READ: &str = "SELECT stock FROM products WHERE id = 1";
    const WRITE: &str = "UPDATE products SET stock = 99 WHERE id = 1";

    #[test]
    fn a_table_lock_or_named_lock_guards_it_while_that_is_held() {
        for (engine, before, is_guarded) in [
            (Engine::Postgres, "BEGIN; LOCK products", true),
            (Engine::Postgres, "BEGIN; LOCK TABLE products IN SHARE ROW EXCLUSIVE MODE", true),
            (Engine::Postgres, "BEGIN; LOCK TABLE products IN ROW EXCLUSIVE MODE", false),
            (Engine::Postgres, "BEGIN; LOCK TABLE products IN ACCESS SHARE MODE", false),
            (Engine::Postgres, "BEGIN; LOCK products; COMMIT; BEGIN", false),
            (Engine::Postgres, "BEGIN -- on=2; LOCK products -- on=2; BEGIN", false),
            (Engine::Postgres, "BEGIN; SELECT pg_catalog.pg_advisory_xact_lock(1)", true),
            (Engine::Postgres, "BEGIN; SELECT pg_advisory_xact_lock_shared(1)", false),
            (Engine::Postgres, "SELECT pg_advisory_xact_lock(1); BEGIN", false),
            (Engine::Postgres, "SELECT pg_advisory_lock(1); BEGIN; COMMIT; BEGIN", true),
            (Engine::Postgres, "SELECT pg_advisory_lock(1) -- error=1; BEGIN", false),
            (Engine::Postgres, "SELECT pg_advisory_lock(1); SELECT pg_advisory_unlock_all(); BEGIN", false),
            (Engine::Postgres, "SELECT pg_advisory_lock(1); DISCARD ALL; BEGIN", false),
            (Engine::Postgres, "SELECT pg_advisory_lock(id) FROM orders -- rows=0; BEGIN", false),
            (Engine::MySql, "LOCK TABLES products WRITE; COMMIT; AUTOCOMMIT OFF", true),
            (Engine::MySql, "LOCK TABLES products WRITE; UNLOCK TABLES; AUTOCOMMIT OFF", false),
            (Engine::MySql, "LOCK TABLES products WRITE; BEGIN", false),
            (Engine::MySql, "SELECT GET_LOCK('a', 1), GET_LOCK('b', 1); SELECT RELEASE_LOCK('b'); BEGIN", true),
            (Engine::MySql, "SELECT GET_LOCK('a', 1); SELECT RELEASE_LOCK('a'); BEGIN", false),
        ] {
            let script = [&before.replace("; ", "\n"), READ, WRITE].join("\n");
            let expected: &[&str] = if is_guarded { &[] } else { &["warning products"] };
            Player::new(&RULE).with(|_| Shop::new(engine)).finds(&script, expected);
        }
    }

    #[test]
    fn a_table_lock_guards_only_what_is_read_after_it() {
        let rule = Player::new(&RULE);
        rule.only(&["BEGIN", READ, "LOCK products", WRITE].join("\n"));
        rule.is_quiet(&["BEGIN", READ, "LOCK products", READ, WRITE].join("\n"));
    }

    #[test]
    fn is_quiet_unless_one_transaction_overwrites_what_it_read() {
        let rule = Player::new(&RULE);
        rule.is_quiet(
            "SELECT stock FROM products WHERE id = 1
             UPDATE products SET stock = 99 WHERE id = 1",
        );
        rule.is_quiet(
            "BEGIN
             SELECT stock FROM products WHERE id = 1
             COMMIT
             BEGIN
             UPDATE products SET stock = 99 WHERE id = 1",
        );
        rule.is_quiet(
            "BEGIN
             SELECT stock FROM products WHERE id = 1
             BEGIN -- on=2
             UPDATE products SET stock = 99 WHERE id = 1 -- on=2",
        );
        rule.is_quiet(
            "BEGIN
             SELECT stock FROM products WHERE id = 1
             UPDATE products SET stock = 99 WHERE id = 10",
        );
        rule.is_quiet(
            "BEGIN
             SELECT stock FROM products WHERE id = 1
             UPDATE products SET stock = stock - 1 WHERE id = 1",
        );
        rule.is_quiet(
            "BEGIN
             SELECT stock FROM products WHERE id = 1
             UPDATE products SET price = 1 WHERE id = 1",
        );
        rule.is_quiet(
            "BEGIN
             SELECT referrer_id FROM customers WHERE id = 1
             UPDATE customers SET referrer_id = 2 WHERE id = 1",
        );
    }
}
