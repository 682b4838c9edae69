//! A lock that ends with its own statement.

use super::tally::Tally;
use crate::engine::Engine;
use crate::model::Wait;
use crate::rules::{Call, Check, Foresight, Problem, Rule, Severity, Sighting, Watcher};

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
part of a write.",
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
struct BriefLocks(Tally);

impl Watcher for BriefLocks {
    fn heeds_plain_reads(&self) -> bool {
        false
    }

    fn call(&mut self, call: &Call, _found: &mut Vec<Sighting>) {
        let lock = call.read().and_then(|read| read.lock.as_ref());
        if !call.flags.in_transaction && lock.is_some_and(|lock| !matches!(lock.wait, Wait::NoWait | Wait::SkipLocked))
        {
            self.0.add(call.site, ());
        }
    }

    fn finish(&mut self, _ended: bool, found: &mut Vec<Sighting>) {
        self.0.report(found, |count| {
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

    #[test]
    fn names_the_locked_table() {
        let rule = Player::new(&RULE);
        rule.finds(
            "SELECT o.id FROM orders o JOIN customers c ON c.id = o.customer_id FOR SHARE OF c",
            &["warning customers"],
        );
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
