//! The configured suppressions, each with how much it silenced.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::run::Run;
use crate::config::{InForce, Suppression};
use crate::names::Glob;
use crate::rows::SuppressionRow;

impl Run {
    /// Those of the reader's database, of every database whose calls the reader sees, and of single tests.
    pub fn suppressions(&self) -> Vec<SuppressionRow> {
        let mut matches: HashMap<*const Suppression, u64> = HashMap::default();
        for met in self.met() {
            met.suppressions().for_each(|suppression| *matches.entry(suppression).or_default() += met.occurrence.count);
        }
        let of_scopes: Vec<_> =
            self.scopes.iter().map(|scope| (&scope.in_force, self.configs.of(&scope.database))).collect();
        let used: HashSet<_> = of_scopes.iter().map(|(_, shared)| *shared).chain([&self.own]).map(Rc::as_ptr).collect();
        let of_databases = self.configs.all.iter().filter(|in_force| used.contains(&Rc::as_ptr(in_force)));
        let of_tests = of_scopes.into_iter().filter(|(own, shared)| !Rc::ptr_eq(own, shared));
        let mut rows = IndexMap::new();
        for (in_force, shared) in of_databases.map(|in_force| (in_force, in_force)).chain(of_tests) {
            for suppression in &in_force.config.suppressions {
                // A test's own configuration repeats its database's suppressions, which count as the database's.
                let row = row(suppression, in_force);
                let inherited = (row.content(), &shared.source);
                let key = if rows.contains_key(&inherited) { inherited } else { (inherited.0, &in_force.source) };
                rows.entry(key).or_insert(row).matches += matches.remove(&std::ptr::from_ref(suppression)).unwrap_or(0);
            }
        }
        rows.into_values().collect()
    }
}

fn row(suppression: &Suppression, in_force: &InForce) -> SuppressionRow {
    let text = |glob: &Option<Glob>| glob.as_ref().map(|glob| glob.text.clone());
    SuppressionRow {
        rule: text(&suppression.rule),
        code: text(&suppression.code),
        table: text(&suppression.table),
        column: text(&suppression.column),
        origin: text(&suppression.origin),
        test: text(&suppression.test),
        fingerprint: text(&suppression.fingerprint),
        reason: suppression.reason.clone(),
        matches: 0,
        config_source: in_force.source.clone(),
    }
}

impl SuppressionRow {
    /// What the configuration says, wherever it says it.
    pub(crate) fn content(&self) -> ([Option<String>; 7], String) {
        let SuppressionRow { rule, code, table, column, origin, test, fingerprint, reason, .. } = self.clone();
        ([rule, code, table, column, origin, test, fingerprint], reason)
    }
}
