//! Two transactions that would deadlock if they ran together.

use std::collections::VecDeque;
use std::rc::Rc;

use super::footprint::{Read, Row, TableId, TableUse};
use super::per_connection::PerConnection;
use super::test_ends::TestByTest;
use crate::capture::Operation;
use crate::engine::Engine;
use crate::journal::Boundary;
use crate::model::Wait;
use crate::rules::{Call, Check, Problem, Rule, Severity, Sighting, Site, Watcher};
use crate::schema::Table;

pub(super) const RULE: Rule = Rule {
    id: "inconsistent-lock-order",
    severity: Severity::Warning,
    on_by_default: true,
    engines: Engine::ALL,
    summary: "Two transactions lock the same two rows in opposite orders",
    explanation: "\
Run at the same time, each can get its first row and wait for the other's, until the server ends one with a deadlock \
error. A test that runs them one after the other never sees it. A row is locked by an UPDATE, a DELETE or a FOR \
UPDATE that names it by a unique key.

It stays quiet when both lock one common row first, when both first take a table lock, an exclusive advisory lock or \
`GET_LOCK`, when one statement locked several rows of the table before, for NOWAIT and SKIP LOCKED, in autocommit, \
and for transactions that were rolled back.",
    bad: "\
BEGIN;
UPDATE products SET stock = stock - 1 WHERE id = 1;
UPDATE orders SET status = 'packed' WHERE id = 1;
COMMIT;
BEGIN;
UPDATE orders SET status = 'packed' WHERE id = 1;
UPDATE products SET stock = stock - 1 WHERE id = 1;
COMMIT;",
    good: "\
BEGIN;
UPDATE products SET stock = stock - 1 WHERE id = 1;
UPDATE orders SET status = 'packed' WHERE id = 1;
COMMIT;
BEGIN;
UPDATE products SET stock = stock - 1 WHERE id = 1;
UPDATE orders SET status = 'packed' WHERE id = 1;
COMMIT;",
    options: &[],
    yields_to: &[],
    check: Check::Sequence(|_| TestByTest::boxed(Orders::default())),
};

/// How many locks of a transaction are compared, and how many transactions it is compared with.
const MOST_LOCKS: usize = 32;
const MOST_TRANSACTIONS: usize = 32;

#[derive(Default)]
struct Orders {
    open: PerConnection<Locks>,
    committed: VecDeque<Locks>,
}

#[derive(Default)]
struct Locks {
    /// In the order taken.
    rows: Vec<(Row, Site)>,
    /// A bit for each row, which tells most pairs of transactions apart at once.
    signature: u64,
    /// The tables in which it holds rows that it did not name, so that a later lock there may be no new one.
    swept: Vec<TableId>,
    /// It took one of its rows with no table lock or named lock to make others wait their turn.
    is_unguarded: bool,
}

impl Locks {
    fn take(&mut self, call: &Call, used: &TableUse) {
        if self.swept.contains(&used.id) || self.rows.len() + self.swept.len() >= MOST_LOCKS {
            return;
        }
        match used.row(call) {
            None => self.swept.push(used.id),
            Some(row) if !self.has(&row) => {
                self.signature |= 1 << (row.values % 64);
                self.is_unguarded |= !call.holds_mutex;
                self.rows.push((row, call.site.clone()));
            }
            Some(_) => {}
        }
    }

    fn has(&self, row: &Row) -> bool {
        self.rows.iter().any(|(own, _)| own == row)
    }

    fn first_shared_with(&self, other: &Locks) -> Option<&(Row, Site)> {
        self.rows.iter().find(|(row, _)| other.has(row))
    }

    /// Unless both take the same shared row first, each takes first a row that the other takes later.
    fn conflict_with(&self, earlier: &Locks) -> Option<Sighting> {
        if self.signature & earlier.signature == 0 || !(self.is_unguarded || earlier.is_unguarded) {
            return None;
        }
        let ((own_first, own_site), (their_first, _)) =
            (self.first_shared_with(earlier)?, earlier.first_shared_with(self)?);
        let (_, waiting) = self.rows.iter().find(|(row, _)| row == their_first).filter(|_| own_first != their_first)?;
        let (held, wanted) = (table_of(own_site, own_first)?, table_of(waiting, their_first)?);
        let (rows, order) = if own_first.table == their_first.table {
            (format!("two rows of \"{}\"", held.name), "such as by ascending key".to_owned())
        } else {
            (
                format!("a row of \"{}\" and a row of \"{}\"", held.name, wanted.name),
                format!("such as \"{}\" first", wanted.name),
            )
        };
        let detail = format!("two transactions lock {rows} in opposite orders, and can deadlock");
        let problem = Problem::new(Some(wanted), detail, format!("take the locks in one order everywhere, {order}"));
        let parent = Some(own_site.statement.shape.text.clone());
        Some(Sighting { problem: Problem { parent, ..problem }, site: waiting.clone(), occurrences: 1 })
    }
}

fn table_of<'a>(site: &'a Site, row: &Row) -> Option<&'a Rc<Table>> {
    site.statement.user_tables().find(|table| TableId::of(table) == row.table)
}

impl Watcher for Orders {
    fn heeds_plain_reads(&self) -> bool {
        false
    }

    fn call(&mut self, call: &Call, _found: &mut Vec<Sighting>) {
        // MySQL counts the rows that changed, and locks one that matched even if it did not change.
        let counts_locks = call.site.statement.shape.server.engine.is_postgres() || call.read().is_some();
        if !call.flags.in_transaction || (counts_locks && call.rows == Some(0)) {
            return;
        }
        let waits = |read: &&Read| {
            read.lock
                .as_ref()
                .is_some_and(|lock| lock.exclusive && !matches!(lock.wait, Wait::NoWait | Wait::SkipLocked))
        };
        let read = call.read().filter(waits).into_iter().flat_map(|read| &read.uses).filter(|used| used.is_locked);
        let written =
            call.writes().iter().filter(|write| write.operation != Operation::Insert && !write.is_temporary());
        for used in read.chain(written.map(|write| &write.target)) {
            self.open.entry(call.connection).take(call, used);
        }
    }

    fn boundary(&mut self, connection: u32, boundary: Boundary, found: &mut Vec<Sighting>) {
        let Some(locks) =
            self.open.take(connection).filter(|locks| boundary == Boundary::Commit && locks.rows.len() > 1)
        else {
            return;
        };
        found.extend(self.committed.iter().find_map(|earlier| locks.conflict_with(earlier)));
        self.committed.truncate(MOST_TRANSACTIONS - 1);
        self.committed.push_front(locks);
    }

    fn finish(&mut self, _ended: bool, _found: &mut Vec<Sighting>) {
        *self = Orders::default();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::sequence::testing::Player;

    const PRODUCT: &str = "UPDATE products SET stock = stock - 1 WHERE id = 1";
    const OTHER_PRODUCT: &str = "SELECT stock FROM products WHERE id = 2 FOR UPDATE";
    const ORDER: &str = "UPDATE orders SET status = 'packed' WHERE id = 1";

    /// Two committed transactions, each on a connection of its own.
    fn both(first: &[&str], second: &[&str]) -> String {
        let on = |connection: u32, statements: &[&str]| {
            let lines = [&["BEGIN"], statements, &["COMMIT"]].concat();
            lines.iter().map(|line| format!("{line} -- on={connection}\n")).collect::<String>()
        };
        on(1, first) + &on(2, second)
    }

    #[test]
    fn compares_rows_of_one_table_or_of_two() {
        let rule = Player::new(&RULE);
        assert_eq!(
            rule.only(&both(&[PRODUCT, ORDER], &[ORDER, PRODUCT])).problem.detail,
            r#"two transactions lock a row of "orders" and a row of "products" in opposite orders, and can deadlock"#
        );
        rule.finds(&both(&[PRODUCT, OTHER_PRODUCT], &[OTHER_PRODUCT, PRODUCT]), &["warning products"]);
        rule.only(&both(&["SELECT pg_advisory_xact_lock(1)", PRODUCT, ORDER], &[ORDER, PRODUCT]));
    }

    #[test]
    fn is_quiet_when_an_earlier_lock_orders_them() {
        for first in [
            "SELECT id FROM customers WHERE id = 1 FOR UPDATE",
            "SELECT id FROM products WHERE id IN (1, 2) ORDER BY id FOR UPDATE",
            "SELECT pg_advisory_xact_lock(1)",
        ] {
            Player::new(&RULE).is_quiet(&both(&[first, PRODUCT, OTHER_PRODUCT], &[first, OTHER_PRODUCT, PRODUCT]));
        }
    }

    #[test]
    fn is_quiet_without_two_committed_holders() {
        let rule = Player::new(&RULE);
        rule.is_quiet(&[PRODUCT, ORDER, ORDER, PRODUCT].join("\n"));
        rule.is_quiet(&both(&[PRODUCT, ORDER], &[ORDER, PRODUCT, "ROLLBACK"]));
        rule.is_quiet(&both(&[PRODUCT, ORDER], &[ORDER, OTHER_PRODUCT]));
        rule.is_quiet(&both(&[OTHER_PRODUCT, ORDER], &[ORDER, &format!("{OTHER_PRODUCT} NOWAIT")]));
    }
}
