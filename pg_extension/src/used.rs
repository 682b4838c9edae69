//! The tables that one statement uses, on their way to its binding.

use std::rc::Rc;

use pgrx::pg_sys::Oid;
use query_audit_shared::capture::{Fragment, Shape, Token};
use query_audit_shared::journal::{Binding, BodyUse, Ref, TableUse};
use query_audit_shared::recorder::{Recorder, Text};
use query_audit_shared::schema::PlannerAnswer;

use crate::tables::Known;

#[derive(Default)]
pub struct Used {
    pub tables: Vec<(Rc<Known>, TableUse)>,
    /// The name and body of each function that was inlined.
    pub bodies: Vec<(String, Fragment)>,
    /// See [`crate::heirs`].
    pub heirs: Vec<BodyUse>,
    /// A rule's action has the tables of the statement that fired it too, whether or not it uses them.
    pub is_rules_action: bool,
    /// See [`Binding::variables`].
    pub variables: Vec<String>,
}

impl Used {
    /// If so, one call may imply the index's predicate and the next not, so the planner must be asked each time.
    pub fn partial_index_may_match(&self, shape: &Shape) -> bool {
        let conditions = [" WHERE ", " ON "]
            .iter()
            .filter_map(|word| shape.text.find(word))
            .min()
            .map_or("", |at| &shape.text[at..]);
        self.read().flat_map(|known| &known.predicate_columns).any(|column| conditions.contains(column.as_str()))
    }

    /// Writes the binding of `text` to these tables, as the current role sees them.
    pub fn bind(mut self, text: &Text, planner: Vec<PlannerAnswer>, recorder: &Recorder) -> Option<Ref> {
        let mut view_owners: Vec<_> = self.read().filter_map(|known| known.definitions.view_owner).collect();
        view_owners.sort_by_key(|owner| owner.to_u32());
        view_owners.dedup();
        for (known, table) in self.tables.iter_mut().filter(|(_, table)| !table.only_refers) {
            table.row_security = known.definitions.row_security(known.oid, &view_owners);
        }
        let mut indirect: Vec<_> = self.read().flat_map(|known| known.definitions.policies_read.clone()).collect();
        let mut bodies = Vec::new();
        for (routine, sql) in std::mem::take(&mut self.bodies) {
            let tokens = sql.shape.tokens();
            indirect.extend(self.named_by(&tokens));
            let own = self.with_those_under_views(self.named_by(tokens_after_from(&tokens)).collect());
            bodies.push(BodyUse { routine, sql, tables: self.uses(|table| !own.contains(&table)) });
        }
        if !self.heirs.is_empty() && !is_only_explained(&text.shape()?.tokens()) {
            bodies.append(&mut self.heirs);
        }
        let indirect = self.with_those_under_views(indirect);
        let tables = self.uses(|table| self.is_rules_action || indirect.contains(&table));
        recorder.bind(text, Binding { tables, planner, bodies, variables: self.variables, ..Binding::default() })
    }

    fn read(&self) -> impl Iterator<Item = &Known> {
        self.tables.iter().filter(|(_, table)| !table.only_refers).map(|(known, _)| &**known)
    }

    fn uses(&self, is_indirect: impl Fn(Oid) -> bool) -> Vec<TableUse> {
        self.tables
            .iter()
            .map(|(known, table)| TableUse { indirect: is_indirect(known.oid), ..table.clone() })
            .collect()
    }

    fn named_by<'a>(&self, tokens: impl IntoIterator<Item = &'a Token>) -> impl Iterator<Item = Oid> {
        let names: foldhash::HashSet<_> = tokens.into_iter().map(|token| token.text.as_str()).collect();
        self.read().filter(move |known| names.contains(known.name.as_str())).map(|known| known.oid)
    }

    fn with_those_under_views(&self, mut pending: Vec<Oid>) -> Vec<Oid> {
        let mut found = Vec::new();
        while let Some(table) = pending.pop() {
            if !found.contains(&table) {
                found.push(table);
                let view = self.read().find(|known| known.oid == table);
                pending.extend(view.iter().flat_map(|view| &view.definitions.view_reads));
            }
        }
        found
    }
}

fn is_only_explained(tokens: &[Token]) -> bool {
    tokens.first().is_some_and(|verb| verb.is("EXPLAIN")) && !tokens.iter().any(|it| it.is_any(&["ANALYZE", "ANALYSE"]))
}

/// The name that follows each FROM and JOIN, without its schema.
fn tokens_after_from(tokens: &[Token]) -> impl Iterator<Item = &Token> {
    tokens.split(|token| token.is("FROM") || token.is("JOIN")).skip(1).filter_map(|rest| {
        match &rest[rest.iter().position(|token| !token.is("(") && !token.is("ONLY"))?..] {
            [_, dot, name, ..] if dot.is(".") => Some(name),
            other => other.first(),
        }
    })
}
