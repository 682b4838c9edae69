use std::rc::Rc;

use crate::engine::Engine;
use crate::rules::{Call, Check, Foresight, Rule, Severity, Sighting, Watcher};
use crate::tenancy::{Analysis, Caller, History, Stage, Tenant};

pub(super) const RULE: Rule = Rule {
    id: "tenant-filter",
    severity: Severity::Error,
    on_by_default: true,
    engines: Engine::ALL,
    summary: "A statement could read or change another tenant's rows.",
    explanation: "\
It is off until the configuration has a `[[tenant]]` block. The examples have `column = \"tenant_id\"`. Every use of a \
protected table must then be limited to one tenant, by a filter on that column or a link to a table that has one. What \
cannot be proved safe is a finding. The manual's page on tenant isolation, `docs/tenancy.md`, says what counts as proof.

| Code | Problem |
|---|---|
| `unanalysed` | the statement could not be checked |
| `truncate` | it empties the table for every tenant |
| `primary-key-lookup` | it finds rows by a key alone, which can be guessed |
| `parent-key-lookup` | it finds rows by their parent's key alone |
| `missing-predicate` | nothing else limits the table to one tenant |
| `missing-insert-column` | a new row gets no tenant |
| `upsert-conflict` | the row that an upsert overwrites may be another tenant's |
| `tenant-reassigned` | a row moves to another tenant |
| `mixed-tenants` | the statement, or the test, names a second tenant |",
    bad: "SELECT title FROM tasks WHERE id = 7",
    good: "SELECT title FROM tasks WHERE id = 7 AND tenant_id = 1",
    options: &[],
    yields_to: &[],
    check: Check::Foreseen(|options| {
        Box::new(Fences { tenants: options.tenants.clone(), history: History::default() })
    }),
};

struct Fences {
    tenants: Rc<[Tenant]>,
    history: History,
}

impl Fences {
    fn judge(&mut self, call: &Call, stage: Stage, found: &mut Vec<Sighting>) {
        if self.tenants.is_empty() {
            return;
        }
        // Databases share a statement, and each may have a configuration of its own.
        let (statement, mut kept) = (&call.site.statement, call.site.statement.tenancy.borrow_mut());
        kept.take_if(|analysis| !Rc::ptr_eq(&analysis.tenants, &self.tenants) && analysis.tenants != self.tenants);
        let analysis = kept.get_or_insert_with(|| Analysis::of(statement, &self.tenants));
        let caller = Caller { connection: call.connection, in_marked_test: call.in_marked_test, stage };
        let problems = analysis.judge(call.values, &mut self.history, caller).into_iter();
        found.extend(problems.map(|problem| Sighting { problem, site: call.site.clone(), occurrences: 1 }));
    }
}

impl Watcher for Fences {
    fn call(&mut self, call: &Call, found: &mut Vec<Sighting>) {
        self.judge(call, if call.error.is_some() { Stage::Failed } else { Stage::Ran }, found);
    }
}

impl Foresight for Fences {
    fn foresee(&mut self, call: &Call, found: &mut Vec<Sighting>) {
        self.judge(call, Stage::Foreseen, found);
    }

    fn looks_back(&self) -> bool {
        self.tenants.iter().any(Tenant::keeps_history)
    }
}
