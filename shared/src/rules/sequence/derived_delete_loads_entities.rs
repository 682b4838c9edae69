//! Rows loaded only to be deleted one by one.

use foldhash::fast::FixedState;
use indexmap::IndexMap;

use super::footprint::TableId;
use super::tally::Count;
use super::test_ends::TestByTest;
use crate::capture::Operation;
use crate::engine::Engine;
use crate::rules::{Call, Check, Problem, Rule, RuleOption, Severity, Sighting, Site, Watcher};

pub(super) const RULE: Rule = Rule {
    id: "derived-delete-loads-entities",
    severity: Severity::Info,
    on_by_default: true,
    engines: Engine::ALL,
    summary: "Rows are loaded and then deleted one statement at a time",
    explanation: "\
ORMs do this for a derived `deleteBy...` method or for `destroy_all`, so that each row's callbacks run. If there are \
none to run, one DELETE with the SELECT's condition does the same job.",
    bad: "\
SELECT id, order_id FROM shipments WHERE carrier = 'dhl'; -- returns 3 rows
DELETE FROM shipments WHERE id = 1;
DELETE FROM shipments WHERE id = 2;
DELETE FROM shipments WHERE id = 3;",
    good: "DELETE FROM shipments WHERE carrier = 'dhl';",
    options: &[RuleOption { name: "threshold", default: 3.0, meaning: "How many single-row DELETEs" }],
    yields_to: &[],
    check: Check::Sequence(|options| {
        TestByTest::boxed(Loaded { threshold: options.threshold(), tables: IndexMap::default() })
    }),
};

struct Loaded {
    threshold: u64,
    tables: IndexMap<TableId, Load, FixedState>,
}

/// The last SELECT of several rows of a table, and the DELETEs since.
struct Load {
    select: Site,
    deletes: Option<Count>,
}

impl Load {
    fn sighting(self, threshold: u64) -> Option<Sighting> {
        let deletes = self.deletes.filter(|deletes| deletes.calls >= threshold)?;
        let table = &deletes.site.footprint().writes.first()?.target.table;
        let detail =
            format!("{} rows of \"{}\" were loaded and then deleted, one statement each", deletes.calls, table.name);
        let fix = "unless each row has callbacks to run, send one DELETE with the SELECT's condition".into();
        let parent = Some(self.select.statement.shape.text.clone());
        Some(deletes.sighting(Problem { parent, ..Problem::new(Some(table), detail, fix) }))
    }
}

impl Watcher for Loaded {
    fn call(&mut self, call: &Call, found: &mut Vec<Sighting>) {
        if let Some(read) = call.read().filter(|read| read.rows(call).is_none_or(|rows| rows > 1)) {
            for used in read.uses.iter().filter(|used| !used.selected.is_empty()) {
                let replaced = self.tables.insert(used.id, Load { select: call.site.clone(), deletes: None });
                found.extend(replaced.and_then(|load| load.sighting(self.threshold)));
            }
        } else if let [write] = call.writes()
            && write.operation == Operation::Delete
            && write.target.row(call).is_some()
            && let Some(load) = self.tables.get_mut(&write.target.id)
        {
            load.deletes.get_or_insert_with(|| Count::new(call.site, ())).calls += 1;
        }
    }

    fn finish(&mut self, _ended: bool, found: &mut Vec<Sighting>) {
        found.extend(self.tables.drain(..).filter_map(|(_, load)| load.sighting(self.threshold)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::sequence::testing::Player;

    #[test]
    fn names_the_select() {
        let rule = Player::new(&RULE);
        let found = rule.only(
            "SELECT id, order_id FROM shipments WHERE carrier = 'dhl' -- rows=4
             DELETE FROM shipments WHERE id = {i} -- x4",
        );
        assert_eq!(found.problem.detail, r#"4 rows of "shipments" were loaded and then deleted, one statement each"#);
        assert!(found.problem.parent.unwrap().contains("carrier"));
    }

    #[test]
    fn is_quiet_without_a_load_or_with_one_delete() {
        let rule = Player::new(&RULE);
        rule.is_quiet("DELETE FROM shipments WHERE id = {i} -- x4");
        rule.is_quiet(
            "SELECT id FROM orders LIMIT 4
             DELETE FROM shipments WHERE id = {i} -- x4",
        );
        rule.is_quiet(
            "SELECT count(*) FROM shipments
             DELETE FROM shipments WHERE id = {i} -- x4",
        );
        rule.is_quiet(
            "SELECT id, order_id FROM shipments WHERE carrier = 'dhl' -- rows=4
             DELETE FROM shipments WHERE id IN ({i}, 1{i}) -- x3",
        );
    }
}
