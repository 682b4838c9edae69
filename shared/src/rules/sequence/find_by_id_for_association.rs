//! A row loaded only so that a new one can refer to it.

use super::footprint::TableId;
use crate::engine::Engine;
use crate::rules::{Call, CallKind, Check, Problem, Rule, Severity, Sighting, Site, Watcher};
use crate::schema::ForeignKey;

pub(super) const RULE: Rule = Rule {
    id: "find-by-id-for-association",
    severity: Severity::Info,
    on_by_default: false,
    engines: Engine::ALL,
    summary: "A row is loaded by its key just before a new row refers to it",
    explanation: "\
To set a foreign key the application needs only the key, which it already had. Whether it also used the row is \
something that only the ORM knows, so this rule is off until the configuration gives it a severity.

It stays quiet for locking reads.",
    bad: "\
SELECT id, status, total FROM orders WHERE id = 2;
INSERT INTO shipments (order_id, carrier, tracking_no) VALUES (2, 'ups', 'Z1');",
    good: "INSERT INTO shipments (order_id, carrier, tracking_no) VALUES (2, 'ups', 'Z1');",
    options: &[],
    yields_to: &[],
    check: Check::Sequence(|_| Box::new(LastLookup(None))),
};

/// The call before, if it read one row by its primary key, with the hash of that key.
struct LastLookup(Option<(Site, u64)>);

fn loaded_key(call: &Call) -> Option<u64> {
    let read = call.read().filter(|read| read.lock.is_none() && !read.is_summary)?;
    let want = read.keys.wanted.iter().find(|want| want.key.is_identity && want.is_on_subject)?;
    Some(call.value(want.slot)).filter(|value| value.is_known() && !value.is_varied()).map(|value| value.identity())
}

fn problem(select: &Site, loaded_key: u64, call: &Call) -> Option<Problem> {
    let insert = call.writes().iter().find(|write| write.inserts_one_row())?;
    let loaded = &select.footprint().read.as_ref()?.subject;
    let to_loaded = |key: &&ForeignKey| TableId::new(&key.parent_schema, &key.parent_table) == TableId::of(loaded);
    let mut columns = insert.target.table.foreign_keys.iter().filter(to_loaded).flat_map(|key| &key.columns);
    let column = columns.find(|column| insert.value_of(column, call) == Some(loaded_key))?;
    let detail = format!(
        "a row of \"{}\" was loaded just before a new row of \"{}\" referred to it",
        loaded.name, insert.target.table.name
    );
    let fix = format!("if the row is not used, set \"{column}\" directly; in JPA, use getReference(...)");
    Some(Problem::new(Some(loaded), detail, fix))
}

impl Watcher for LastLookup {
    fn call(&mut self, call: &Call, found: &mut Vec<Sighting>) {
        if matches!(call.kind, CallKind::Nested { .. }) {
            return;
        }
        if let Some((site, key)) = self.0.take()
            && let Some(problem) = problem(&site, key, call)
        {
            found.push(Sighting { problem, site, occurrences: 1 });
        }
        self.0 = loaded_key(call).map(|key| (call.site.clone(), key));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::sequence::testing::Player;

    #[test]
    fn names_both_tables() {
        let rule = Player::new(&RULE);
        let found = rule.only(
            "SELECT id, status, total FROM orders WHERE id = 2
             INSERT INTO shipments (order_id, carrier, tracking_no) VALUES (2, 'ups', 'Z1')",
        );
        assert_eq!(
            found.problem.detail,
            r#"a row of "orders" was loaded just before a new row of "shipments" referred to it"#
        );
    }

    #[test]
    fn is_quiet_for_other_rows_locks_and_later_inserts() {
        let rule = Player::new(&RULE);
        rule.is_quiet(
            "SELECT id, status, total FROM orders WHERE id = 20
             INSERT INTO shipments (order_id, carrier, tracking_no) VALUES (2, 'ups', 'Z1')",
        );
        rule.is_quiet(
            "SELECT name FROM customers WHERE id = 2
             INSERT INTO shipments (order_id, carrier, tracking_no) VALUES (2, 'ups', 'Z1')",
        );
        rule.is_quiet(
            "SELECT id, status, total FROM orders WHERE id = 2 FOR UPDATE
             INSERT INTO shipments (order_id, carrier, tracking_no) VALUES (2, 'ups', 'Z1')",
        );
        rule.is_quiet(
            "SELECT id, status, total FROM orders WHERE id = 2
             SELECT name FROM customers WHERE id = 1
             INSERT INTO shipments (order_id, carrier, tracking_no) VALUES (2, 'ups', 'Z1')",
        );
    }
}
