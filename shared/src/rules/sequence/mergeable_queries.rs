//! SELECTs in a row that differ only in their WHERE.

use super::footprint::TableUse;
use super::test_ends::TestByTest;
use crate::engine::Engine;
use crate::model::Block;
use crate::rules::{Call, CallKind, Check, Problem, Rule, RuleOption, Severity, Sighting, Site, Watcher};

pub(super) const RULE: Rule = Rule {
    id: "mergeable-queries",
    severity: Severity::Info,
    on_by_default: true,
    engines: Engine::ALL,
    summary: "Several SELECTs in a row read the same columns of one table",
    explanation: "\
They differ only in their WHERE, so one SELECT with an OR could fetch all the rows in one round trip.

It stays quiet for aggregates, LIMIT and locking reads, which cannot be merged so.",
    bad: "\
SELECT id FROM products WHERE sku = 'A-1';
SELECT id FROM products WHERE name = 'Anvil';
SELECT id FROM products WHERE barcode = '4003';",
    good: "SELECT id, sku, name, barcode FROM products WHERE sku = 'A-1' OR name = 'Anvil' OR barcode = '4003';",
    options: &[RuleOption { name: "threshold", default: 3.0, meaning: "How many different SELECTs in a row" }],
    yields_to: &[],
    check: Check::Sequence(|options| {
        TestByTest::boxed(Streak { threshold: options.threshold().max(2), shapes: Vec::new() })
    }),
};

/// A longer streak is reported in parts.
const MOST_SHAPES: u64 = 32;

struct Streak {
    threshold: u64,
    /// Each with a WHERE of its own.
    shapes: Vec<Site>,
}

/// The table of a statement that could be merged with others.
fn table_of(site: &Site) -> Option<&TableUse> {
    site.footprint().read.as_ref().filter(|read| read.is_plain && read.lock.is_none())?.uses.first()
}

fn roots<'a>(one: &'a Site, other: &'a Site) -> Option<(&'a Block, &'a Block)> {
    one.statement.query.as_ref().ok()?.root().zip(other.statement.query.as_ref().ok()?.root())
}

fn have_same_list(one: &Site, other: &Site) -> bool {
    table_of(one).zip(table_of(other)).is_some_and(|(one, other)| one.id == other.id)
        && roots(one, other).is_some_and(|(one, other)| {
            one.outputs.len() == other.outputs.len()
                && one.outputs.iter().zip(&other.outputs).all(|(one, other)| one.expr.same_form(&other.expr))
        })
}

fn have_same_where(one: &Site, other: &Site) -> bool {
    let filters = roots(one, other).and_then(|(one, other)| one.filter.as_ref().zip(other.filter.as_ref()));
    filters.is_some_and(|(one, other)| one.same_form(other))
}

impl Watcher for Streak {
    fn call(&mut self, call: &Call, found: &mut Vec<Sighting>) {
        let is_known = |site: &Site| site.fingerprint == call.site.fingerprint;
        if matches!(call.kind, CallKind::Nested { .. }) || self.shapes.last().is_some_and(is_known) {
            return;
        }
        let is_full = self.shapes.len() as u64 >= MOST_SHAPES.max(self.threshold);
        if is_full || self.shapes.first().is_some_and(|first| !have_same_list(first, call.site)) {
            self.finish(false, found);
        }
        let is_mergeable = call.read().is_some() && table_of(call.site).is_some();
        if is_mergeable && !self.shapes.iter().any(|site| have_same_where(site, call.site)) {
            self.shapes.push(call.site.clone());
        }
    }

    fn finish(&mut self, _ended: bool, found: &mut Vec<Sighting>) {
        let count = self.shapes.len() as u64;
        if count >= self.threshold
            && let Some(used) = table_of(&self.shapes[0])
        {
            let detail = format!("{count} SELECTs in a row read the same columns of \"{}\"", used.table.name);
            let problem =
                Problem::new(Some(&used.table), detail, "send one SELECT, with their conditions joined by OR".into());
            found.push(Sighting { problem, site: self.shapes[0].clone(), occurrences: count });
        }
        self.shapes.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::sequence::testing::Player;

    #[test]
    fn sees_through_aliases() {
        let rule = Player::new(&RULE);
        let found = rule.only(
            "SELECT id FROM products WHERE sku = 'A-1'
             SELECT p.id FROM products p WHERE p.name = 'Anvil'
             SELECT id FROM products WHERE barcode = '4003'",
        );
        assert_eq!(found.problem.detail, r#"3 SELECTs in a row read the same columns of "products""#);
    }

    #[test]
    fn is_quiet_unless_only_the_where_differs() {
        let rule = Player::new(&RULE);
        rule.is_quiet(
            "SELECT id FROM products WHERE sku = 'A-1'
             SELECT id FROM products WHERE name = 'Anvil'
             SELECT stock FROM products WHERE barcode = '1'",
        );
        rule.is_quiet(
            "SELECT id FROM products WHERE sku = 'A-1'
             SELECT id FROM products WHERE name = 'Anvil'
             SELECT id FROM products WHERE barcode = '4003' LIMIT 1",
        );
        rule.is_quiet(
            "SELECT id FROM products WHERE sku = 'A-1'
             SELECT id FROM products WHERE name = 'Anvil'
             SELECT id FROM products WHERE sku = 'A-1' ORDER BY id",
        );
        rule.is_quiet(
            "SELECT id FROM products WHERE sku = 'A-1'
             SELECT id FROM products WHERE name = 'Anvil'
             SELECT name FROM customers WHERE id = 1
             SELECT id FROM products WHERE barcode = '4003'",
        );
        rule.is_quiet(
            "SELECT count(*) FROM products WHERE sku = 'A-1'
             SELECT count(*) FROM products WHERE name = 'Anvil'
             SELECT count(*) FROM products WHERE barcode = '4003'",
        );
    }
}
