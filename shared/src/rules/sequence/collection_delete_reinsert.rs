//! A parent's children, all deleted and inserted again.

use foldhash::fast::FixedState;
use indexmap::IndexMap;

use super::footprint::{TableId, TableUse};
use super::tally::Count;
use super::test_ends::TestByTest;
use crate::capture::Operation;
use crate::engine::Engine;
use crate::rules::{Call, Check, Problem, Rule, RuleOption, Severity, Sighting, Site, Watcher};

pub(super) const RULE: Rule = Rule {
    id: "collection-delete-reinsert",
    severity: Severity::Info,
    on_by_default: true,
    engines: Engine::ALL,
    summary: "A collection is emptied and then filled again row by row",
    explanation: "\
All the rows that refer to one parent are deleted and then inserted one at a time. Hibernate does this to a `List` \
without an order column whenever one element changes. Writing only the difference costs less, and leaves the other \
rows and their index entries alone.",
    bad: "\
DELETE FROM order_items WHERE order_id = 1;
INSERT INTO order_items (order_id, product_id, quantity) VALUES (1, 1, 1);
INSERT INTO order_items (order_id, product_id, quantity) VALUES (1, 2, 1);",
    good: "DELETE FROM order_items WHERE order_id = 1 AND product_id = 3;",
    options: &[RuleOption { name: "threshold", default: 2.0, meaning: "How many one-row INSERTs" }],
    yields_to: &[],
    check: Check::Sequence(|options| {
        TestByTest::boxed(Collections { threshold: options.threshold(), emptied: IndexMap::default() })
    }),
};

struct Collections {
    threshold: u64,
    /// The last of each table.
    emptied: IndexMap<TableId, Emptied, FixedState>,
}

struct Emptied {
    delete: Site,
    /// The foreign key's column, and the hash of its value.
    column: String,
    parent: u64,
    inserts: Option<Count>,
}

impl Emptied {
    fn by(call: &Call, target: &TableUse) -> Option<Emptied> {
        let is_foreign = |column: &String| target.table.foreign_keys.iter().any(|key| key.columns.contains(column));
        let is_whole = target.key.is_empty()
            && target.conditions == target.lookups.len()
            && target.lookups.iter().all(|lookup| is_foreign(&lookup.column) && !call.value(lookup.slot).is_varied());
        let lookup = target.lookups.last().filter(|_| is_whole)?;
        let parent = call.value(lookup.slot).identity();
        Some(Emptied { delete: call.site.clone(), column: lookup.column.clone(), parent, inserts: None })
    }

    fn sighting(self, threshold: u64) -> Option<Sighting> {
        let inserts = self.inserts.filter(|inserts| inserts.calls >= threshold)?;
        let table = &inserts.site.footprint().writes.first()?.target.table;
        let detail = format!(
            "all rows of \"{}\" for one \"{}\" were deleted, and {} inserted again one by one",
            table.name, self.column, inserts.calls
        );
        let fix = "delete and insert only what changed; in Hibernate, map the collection as a Set".into();
        let parent = Some(self.delete.statement.shape.text.clone());
        Some(inserts.sighting(Problem { parent, column: Some(self.column), ..Problem::new(Some(table), detail, fix) }))
    }
}

impl Watcher for Collections {
    fn heeds_plain_reads(&self) -> bool {
        false
    }

    fn call(&mut self, call: &Call, found: &mut Vec<Sighting>) {
        let [write] = call.writes() else { return };
        if write.operation == Operation::Delete
            && let Some(emptied) = Emptied::by(call, &write.target)
        {
            found.extend(self.emptied.insert(write.target.id, emptied).and_then(|last| last.sighting(self.threshold)));
        } else if write.inserts_one_row()
            && let Some(emptied) = self.emptied.get_mut(&write.target.id)
            && write.value_of(&emptied.column, call) == Some(emptied.parent)
        {
            emptied.inserts.get_or_insert_with(|| Count::new(call.site, ())).calls += 1;
        }
    }

    fn finish(&mut self, _ended: bool, found: &mut Vec<Sighting>) {
        found.extend(self.emptied.drain(..).filter_map(|(_, emptied)| emptied.sighting(self.threshold)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::sequence::testing::Player;

    #[test]
    fn is_about_the_insert() {
        let rule = Player::new(&RULE);
        let found = rule.only(
            "DELETE FROM order_items WHERE order_id = 1
             INSERT INTO order_items (order_id, product_id, quantity) VALUES (1, {i}, 1) -- x3",
        );
        assert_eq!(
            found.problem.detail,
            r#"all rows of "order_items" for one "order_id" were deleted, and 3 inserted again one by one"#
        );
        assert_eq!(found.site.statement.shape.operation, Operation::Insert);
    }

    #[test]
    fn is_quiet_unless_one_whole_collection_is_rewritten() {
        let rule = Player::new(&RULE);
        rule.is_quiet(
            "DELETE FROM order_items WHERE order_id = 1
             INSERT INTO order_items (order_id, product_id, quantity) VALUES (2, {i}, 1) -- x3",
        );
        rule.is_quiet(
            "DELETE FROM order_items WHERE id = 1
             INSERT INTO order_items (order_id, product_id, quantity) VALUES (1, {i}, 1) -- x3",
        );
        rule.is_quiet(
            "DELETE FROM order_items WHERE order_id = 1 AND quantity = 0
             INSERT INTO order_items (order_id, product_id, quantity) VALUES (1, {i}, 1) -- x3",
        );
        rule.is_quiet(
            "DELETE FROM order_items WHERE order_id = 1
             INSERT INTO order_items (order_id, product_id, quantity) VALUES (1, {i}, 1), (1, 9, 1) -- x3",
        );
    }
}
