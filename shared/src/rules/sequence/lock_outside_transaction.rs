//! A lock that ends with its own statement.

use super::per_connection::PerConnection;
use super::tally::Tally;
use crate::engine::Engine;
use crate::journal::Boundary;
use crate::model::Wait;
use crate::rules::{Call, CallKind, Check, Foresight, Problem, Rule, Severity, Sighting, Site, Watcher};

pub(super) const RULE: Rule = Rule {
    id: "lock-outside-transaction",
    severity: Severity::Warning,
    on_by_default: true,
    engines: Engine::ALL,
    summary: "A SELECT takes row locks in autocommit",
    explanation: "\
Row locks last until the transaction ends, and in autocommit that is when the statement returns. The code that \
follows believes that it holds the rows, and does not.

It stays quiet for NOWAIT and SKIP LOCKED, which may only ask whether a row is free, and for a locking read that is \
part of a write. A PostgreSQL pipeline is one transaction until its Sync, so it also stays quiet for a SELECT that \
shares one with another statement. `enforce` cannot see a later one coming: send BEGIN first.",
    bad: "SELECT stock FROM products WHERE id = 1 FOR UPDATE;",
    good: "\
BEGIN;
SELECT stock FROM products WHERE id = 1 FOR UPDATE;
UPDATE products SET stock = 99 WHERE id = 1;
COMMIT;",
    options: &[],
    yields_to: &[],
    check: Check::Foreseen(|_| Box::<BriefLocks>::default()),
};

#[derive(Default)]
struct BriefLocks {
    brief: Tally,
    /// A connection's last call, if that may yet turn out to have begun a pipeline.
    undecided: PerConnection<Option<Site>>,
}

impl Watcher for BriefLocks {
    fn call(&mut self, call: &Call, _found: &mut Vec<Sighting>) {
        // The server makes a pipeline a transaction, with no BEGIN, only at its second statement.
        if matches!(call.kind, CallKind::Direct | CallKind::SchemaChange)
            && let Some(earlier) = self.undecided.take(call.connection).flatten()
            && !call.flags.in_transaction
        {
            self.brief.add(&earlier, ());
        }
        let lock = call.read().and_then(|read| read.lock.as_ref());
        if call.flags.in_transaction || lock.is_none_or(|lock| matches!(lock.wait, Wait::NoWait | Wait::SkipLocked)) {
            return;
        }
        // One that was refused has no rows, and ends its pipeline.
        if call.site.statement.shape.server.engine.is_postgres() && call.rows.is_some() {
            *self.undecided.entry(call.connection) = Some(call.site.clone());
        } else {
            self.brief.add(call.site, ());
        }
    }

    fn boundary(&mut self, connection: u32, _boundary: Boundary, _found: &mut Vec<Sighting>) {
        if let Some(earlier) = self.undecided.take(connection).flatten() {
            self.brief.add(&earlier, ());
        }
    }

    fn finish(&mut self, _ended: bool, found: &mut Vec<Sighting>) {
        for last in self.undecided.take_all().flatten() {
            self.brief.add(&last, ());
        }
        self.brief.report(found, |count| {
            let read = count.site.footprint().read.as_ref()?;
            let table = read.uses.iter().find(|used| used.is_locked).map_or(&read.subject, |used| &used.table);
            let detail = format!(
                "the locks on \"{}\" are gone when the SELECT returns, since no transaction is open",
                table.name
            );
            let fix = "begin a transaction before the SELECT, and commit after the work that the lock protects".into();
            Some(Problem {
                span: read.lock.as_ref().map(|lock| lock.span.clone()),
                ..Problem::new(Some(table), detail, fix)
            })
        });
    }
}

impl Foresight for BriefLocks {
    fn foresee(&mut self, call: &Call, found: &mut Vec<Sighting>) {
        let mut alone = BriefLocks::default();
        alone.call(call, found);
        alone.finish(false, found);
    }

    fn looks_back(&self) -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::sequence::testing::Player;
    use crate::rules::testing::Shop;

    #[test]
    fn names_the_locked_table() {
        let rule = Player::new(&RULE);
        rule.finds(
            "SELECT o.id FROM orders o JOIN customers c ON c.id = o.customer_id FOR SHARE OF c",
            &["warning customers"],
        );
    }

    #[test]
    fn a_pipeline_keeps_the_locks_of_its_first_statement() {
        let around = |between: &str| {
            format!("SELECT id FROM orders WHERE id = 1 FOR UPDATE\n{between}\nDELETE FROM orders WHERE id = 1")
        };
        let rule = Player::new(&RULE);
        rule.is_quiet(&around("WRAPPED"));
        for between in ["", "BEGIN", "SELECT id FROM orders\nWRAPPED"] {
            rule.only(&around(between));
        }
        rule.with(|_| Shop::new(Engine::MySql)).only(&around("AUTOCOMMIT OFF"));
    }

    #[test]
    fn is_quiet_when_the_lock_has_a_use() {
        let rule = Player::new(&RULE);
        rule.is_quiet(
            "WRAPPED
             SELECT stock FROM products WHERE id = 1 FOR UPDATE",
        );
        rule.is_quiet("SELECT stock FROM products WHERE id = 1 FOR UPDATE SKIP LOCKED");
        rule.is_quiet("SELECT stock FROM products WHERE id = 1 FOR UPDATE NOWAIT");
        rule.is_quiet("UPDATE products SET stock = 0 WHERE id IN (SELECT id FROM products WHERE stock < 0 FOR UPDATE)");
        rule.is_quiet(
            "SELECT name FROM customers WHERE id = 1
             SELECT stock FROM products WHERE id = 1 FOR UPDATE -- in=1",
        );
    }
}
