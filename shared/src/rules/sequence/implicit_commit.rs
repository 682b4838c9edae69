//! DDL that commits the transaction around it.

use super::per_connection::PerConnection;
use crate::engine::Engine;
use crate::journal::Boundary;
use crate::rules::{Call, Check, Problem, Rule, Severity, Sighting, Site, Watcher};

pub(super) const RULE: Rule = Rule {
    id: "implicit-commit",
    severity: Severity::Warning,
    on_by_default: true,
    engines: Engine::INNODB,
    summary: "DDL commits the writes of the open transaction",
    explanation: "\
MySQL and MariaDB commit the open transaction before they run DDL or TRUNCATE. A later ROLLBACK no longer undoes the \
writes that came before, and what follows runs in autocommit.

It stays quiet for temporary tables, for a syntax error, when nothing was written, and when no BEGIN or START \
TRANSACTION opened the transaction.",
    bad: "\
BEGIN;
UPDATE products SET stock = stock - 1 WHERE id = 1;
TRUNCATE TABLE old_coupons;
ROLLBACK;",
    good: "\
BEGIN;
UPDATE products SET stock = stock - 1 WHERE id = 1;
DELETE FROM old_coupons WHERE id < 100;
ROLLBACK;",
    options: &[],
    yields_to: &[],
    check: Check::Sequence(|_| Box::<Transactions>::default()),
};

/// For each connection that sent BEGIN, the transaction's first write.
#[derive(Default)]
struct Transactions(PerConnection<Option<Site>>);

fn problem(write: &Site) -> Option<Problem> {
    let table = write.table()?;
    let detail =
        format!("this commits the open transaction, so ROLLBACK no longer undoes its write to \"{}\"", table.name);
    let fix = "run it before the transaction begins or after it ends; in place of TRUNCATE, use DELETE".into();
    Some(Problem { parent: Some(write.statement.shape.text.clone()), ..Problem::new(Some(table), detail, fix) })
}

impl Watcher for Transactions {
    fn call(&mut self, call: &Call, found: &mut Vec<Sighting>) {
        // A framework sends its BEGIN before the test's marker, where this watcher does not see it.
        if call.flags.after_begin {
            self.0.entry(call.connection);
        }
        let Some(first_write) = self.0.get(call.connection) else { return };
        if call.commits_implicitly() {
            let problem = self.0.take(call.connection).flatten().and_then(|write| problem(&write));
            found.extend(problem.map(|problem| Sighting { problem, site: call.site.clone(), occurrences: 1 }));
        } else if !call.flags.in_transaction {
            self.0.take(call.connection);
        } else if first_write.is_none() && call.writes_lasting_table() {
            *first_write = Some(call.site.clone());
        }
    }

    fn boundary(&mut self, connection: u32, boundary: Boundary, _found: &mut Vec<Sighting>) {
        match boundary {
            Boundary::Begin => *self.0.entry(connection) = None,
            Boundary::RollbackToSavepoint => drop(self.0.get(connection).map(Option::take)),
            _ => drop(self.0.take(connection)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::sequence::testing::Player;

    #[test]
    fn is_reported_once() {
        let rule = Player::new(&RULE);
        let found = rule.only(
            "BEGIN
             UPDATE products SET stock = stock - 1 WHERE id = 1
             CREATE INDEX s ON orders (status)
             UPDATE products SET stock = stock - 1 WHERE id = 1
             TRUNCATE TABLE old_coupons",
        );
        assert_eq!(
            found.problem.detail,
            r#"this commits the open transaction, so ROLLBACK no longer undoes its write to "products""#
        );
    }

    #[test]
    fn ddl_that_fails_commits_unless_it_does_not_parse() {
        let rule = Player::new(&RULE);
        rule.only("BEGIN\nDELETE FROM coupons WHERE id = 1\nDROP TABLE missing -- error=1051");
        rule.is_quiet("BEGIN\nDELETE FROM coupons WHERE id = 1\nCREATE TABL x -- error=1064");
    }

    #[test]
    fn finds_it_in_a_transaction_that_began_before_the_test() {
        Player::new(&RULE).only(
            "WRAPPED
             UPDATE products SET stock = stock - 1 WHERE id = 1
             TRUNCATE TABLE old_coupons",
        );
    }

    #[test]
    fn is_quiet_when_no_write_is_committed_by_surprise() {
        let rule = Player::new(&RULE);
        rule.is_quiet(
            "BEGIN
             SELECT stock FROM products WHERE id = 1
             TRUNCATE TABLE old_coupons",
        );
        rule.is_quiet(
            "BEGIN
             UPDATE products SET stock = stock - 1 WHERE id = 1
             COMMIT
             TRUNCATE TABLE old_coupons",
        );
        rule.is_quiet(
            "BEGIN
             UPDATE products SET stock = stock - 1 WHERE id = 1
             TRUNCATE TABLE old_coupons -- on=2",
        );
        rule.is_quiet(
            "AUTOCOMMIT OFF
             UPDATE products SET stock = stock - 1 WHERE id = 1
             TRUNCATE TABLE old_coupons",
        );
        rule.is_quiet(
            "BEGIN
             UPDATE products SET stock = stock - 1 WHERE id = 1
             CREATE TEMPORARY TABLE scratch (id int)
             DROP TEMPORARY TABLE scratch",
        );
    }
}
