//! Holds the names in `[[tenant]]` against the tables of a whole run. No one test can tell that a name matches nothing.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::judge::Fault;
use super::schema_change;
use super::scope::{Place, Scope};
use crate::capture::Class;
use crate::journal::Ref;
use crate::rules::tenancy::UNMATCHED_TENANT_NAME;
use crate::statement::Statement;
use crate::tenancy::Survey;

/// Judges are known by their indexes. A test with a configuration of its own shares its database's survey.
#[derive(Default)]
pub(super) struct Unmatched {
    surveys: HashMap<usize, Survey>,
    /// For each judge with a `[[tenant]]` block: the judge of its database, and a scope for its findings.
    judges: IndexMap<usize, (usize, Scope)>,
    seen: HashSet<(usize, Ref)>,
}

impl Unmatched {
    pub fn note(&mut self, of_database: usize, scope: &Scope, place: Ref, statement: &Statement) {
        if scope.in_force.config.tenants.is_empty() || !self.seen.insert((scope.judge, place)) {
            return;
        }
        self.judges.entry(scope.judge).or_insert_with(|| (of_database, scope.empty_twin(Place::Outside)));
        let survey = self.surveys.entry(of_database).or_default();
        survey.note_call(statement);
        if statement.shape.class == Class::SchemaChange
            && let (schema, Some(table)) = schema_change::table_of(statement)
        {
            survey.note_ddl(statement, &schema.unwrap_or_default(), &table);
        }
    }

    /// A scope outside tests for each judge that has such findings.
    pub fn scopes(self, at: i64) -> impl Iterator<Item = Scope> {
        self.judges.into_values().filter_map(move |(of_database, mut scope)| {
            let config = &scope.in_force.clone().config;
            for (name, problem) in config.tenants.iter().flat_map(|tenant| self.surveys[&of_database].problems(tenant))
            {
                let fault =
                    Fault { is_about_ddl: true, ..Fault::of_rule(UNMATCHED_TENANT_NAME, config, problem, &name) };
                if fault.severity.is_some() {
                    scope.occurrences.add(&Rc::new(fault), None, 1, at);
                }
            }
            (!scope.occurrences.0.is_empty()).then_some(scope)
        })
    }
}
