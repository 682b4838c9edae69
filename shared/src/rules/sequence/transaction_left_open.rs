//! Writes that nobody commits or rolls back.

use super::per_connection::PerConnection;
use crate::engine::Engine;
use crate::journal::Boundary;
use crate::rules::{Call, Check, Problem, Rule, Severity, Sighting, Site, Watcher};

pub(super) const RULE: Rule = Rule {
    id: "transaction-left-open",
    severity: Severity::Warning,
    on_by_default: true,
    engines: Engine::ALL,
    summary: "A transaction wrote and was neither committed nor rolled back",
    explanation: "\
When its connection closes, the server undoes the writes without a word: that is a warning. At the end of a test it \
is `info`, since the transaction may yet be ended, but until then it holds its locks and its connection.

It stays quiet for a transaction that began before the test, as a test framework's wrapper does, and for one that \
only read.",
    bad: "\
BEGIN;
UPDATE products SET stock = stock - 1 WHERE id = 1;",
    good: "\
BEGIN;
UPDATE products SET stock = stock - 1 WHERE id = 1;
COMMIT;",
    options: &[],
    yields_to: &[],
    check: Check::Sequence(|_| Box::<Transactions>::default()),
};

/// An entry says that the connection's transaction, now or next, began in this test. It holds its first write.
#[derive(Default)]
struct Transactions(PerConnection<Option<Site>>);

fn sighting(site: Site, severity: Severity, ending: &str) -> Option<Sighting> {
    let table = site.table()?;
    let detail = format!("a transaction wrote to \"{}\" and was still open when {ending}", table.name);
    let problem = Problem::new(Some(table), detail, "end it with COMMIT or ROLLBACK on every path".into());
    Some(Sighting { problem: Problem { severity: Some(severity), ..problem }, site, occurrences: 1 })
}

impl Watcher for Transactions {
    fn call(&mut self, call: &Call, _found: &mut Vec<Sighting>) {
        if !call.in_marked_test && call.flags.in_transaction {
            // With no marked test there is no "before the test".
            self.0.entry(call.connection);
        }
        let Some(first_write) = self.0.get(call.connection) else { return };
        if !call.flags.in_transaction || call.commits_implicitly() {
            *first_write = None;
        } else if first_write.is_none() && call.writes_lasting_table() {
            *first_write = Some(call.site.clone());
        }
    }

    fn boundary(&mut self, connection: u32, boundary: Boundary, found: &mut Vec<Sighting>) {
        match boundary {
            Boundary::Disconnect => {
                let first_write = self.0.take(connection).flatten();
                found.extend(first_write.and_then(|site| sighting(site, Severity::Warning, "its connection closed")));
            }
            // That may have undone every write.
            Boundary::RollbackToSavepoint => drop(self.0.get(connection).map(Option::take)),
            // With MySQL's `autocommit = 0`, the next transaction begins with no BEGIN.
            Boundary::Begin | Boundary::Commit | Boundary::Rollback => *self.0.entry(connection) = None,
        }
    }

    fn finish(&mut self, ended: bool, found: &mut Vec<Sighting>) {
        if ended {
            found.extend(
                self.0.take_all().flatten().filter_map(|site| sighting(site, Severity::Info, "the test ended")),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::sequence::testing::Player;

    #[test]
    fn a_disconnection_is_worse_than_the_end_of_a_test() {
        let rule = Player::new(&RULE);
        rule.finds(
            "BEGIN
             UPDATE products SET stock = stock - 1 WHERE id = 1
             DISCONNECT",
            &["warning products"],
        );
        rule.finds(
            "BEGIN
             UPDATE products SET stock = stock - 1 WHERE id = 1
             BEGIN -- on=2
             COMMIT -- on=2",
            &["info products"],
        );
        rule.finds(
            "COMMIT
             WRAPPED
             UPDATE products SET stock = stock - 1 WHERE id = 1
             DISCONNECT",
            &["warning products"],
        );
    }

    #[test]
    fn unmarked_transactions_need_no_begin() {
        let rule = Player::new(&RULE).unmarked();
        rule.finds("WRAPPED\nDELETE FROM coupons WHERE id = 1\nDISCONNECT", &["warning coupons"]);
    }

    #[test]
    fn is_quiet_for_wrappers_readers_and_running_suites() {
        let rule = Player::new(&RULE);
        rule.is_quiet(
            "WRAPPED
             UPDATE products SET stock = stock - 1 WHERE id = 1
             DISCONNECT",
        );
        rule.is_quiet(
            "BEGIN
             SELECT stock FROM products WHERE id = 1
             DISCONNECT",
        );
        rule.is_quiet(
            "BEGIN
             UPDATE products SET stock = stock - 1 WHERE id = 1
             ROLLBACK
             UPDATE products SET stock = stock - 1 WHERE id = 1",
        );
        rule.is_quiet(
            "BEGIN
             UPDATE products SET stock = stock - 1 WHERE id = 1
             ROLLBACK TO SAVEPOINT test
             DISCONNECT",
        );
        rule.unmarked().is_quiet(
            "BEGIN
             UPDATE products SET stock = stock - 1 WHERE id = 1",
        );
    }
}
