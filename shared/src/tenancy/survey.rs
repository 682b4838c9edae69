//! Finds the names in `[[tenant]]` blocks that match nothing, and so protect nothing.
//!
//! A reader cannot ask the catalogs: the suite may have dropped its database. So the witnesses are the tables that
//! the run's calls used, and the text of its DDL.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::protection::{Protection, column_in, column_named, parent_key, root_of};
use super::{Tenant, Via};

use crate::names::{Glob, unknown};
use crate::problem::{Problem, Severity};
use crate::schema::{Column, Table, TableKind};
use crate::statement::Statement;

#[derive(Default)]
pub struct Survey {
    /// The latest facts of each, by schema and name.
    used: BTreeMap<(String, String), Rc<Table>>,
    /// The tables that only DDL or a foreign key tells of, with every name in their DDL for a column.
    mentioned: BTreeMap<String, Table>,
}

impl Survey {
    pub fn note_call(&mut self, statement: &Statement) {
        for table in statement.user_tables().filter(|table| table.kind != TableKind::Temporary).map(root_of) {
            for key in &table.foreign_keys {
                self.mention(&key.parent_schema, &key.parent_table, key.parent_columns.iter().map(String::as_str));
            }
            self.used.insert((table.schema.clone(), table.name.clone()), table);
        }
    }

    pub fn note_ddl(&mut self, statement: &Statement, schema: &str, table: &str) {
        let tokens = statement.shape.tokens();
        let names = tokens.iter().filter(|token| token.is_name());
        self.mention(schema, table, names.map(|token| token.text.as_str()));
    }

    fn mention<'a>(&mut self, schema: &str, name: &str, columns: impl Iterator<Item = &'a str>) {
        let new = || Table { schema: schema.into(), name: name.into(), ..Table::default() };
        let table = self.mentioned.entry(format!("{schema}.{name}")).or_insert_with(new);
        for name in columns {
            if table.columns.iter().all(|column| column.name != name) {
                table.columns.push(Column { name: name.into(), ..Column::default() });
            }
        }
    }

    fn tables(&self) -> impl Iterator<Item = &Table> {
        self.used.values().map(|table| &**table).chain(self.mentioned.values())
    }

    fn used_tables<'a>(&'a self, name: &'a Glob) -> impl Iterator<Item = &'a Rc<Table>> {
        self.used.values().filter(|table| name.matches_table(table))
    }

    /// Each with the name that it is about.
    pub fn problems(&self, tenant: &Tenant) -> Vec<(String, Problem)> {
        let column = &tenant.column;
        let mut found = Vec::from_iter(self.unknown_column(column).map(|problem| (column.clone(), problem)));
        let listed = tenant.tables.as_deref().unwrap_or_default();
        // With no name right, the block protects nothing at all.
        let is_void = tenant.tables.is_some() && listed.iter().all(|name| self.unknown_table("tables", name).is_some());
        for name in listed {
            let unknown = self.unknown_table("tables", name).map(|problem| error_if(is_void, problem));
            found.extend(
                unknown.or_else(|| self.without_column(tenant, name)).map(|problem| (name.text.clone(), problem)),
            );
        }
        for name in &tenant.except {
            found.extend(self.unknown_table("except", name).map(|problem| (name.text.clone(), problem)));
        }
        for via in &tenant.via {
            found.extend(self.broken_via(tenant, via).map(|problem| (via.child.to_string(), problem)));
        }
        found.iter_mut().for_each(|(_, problem)| problem.column = Some(column.clone()));
        found
    }

    fn unknown_column(&self, column: &str) -> Option<Problem> {
        let is_unknown = !self.used.is_empty() && self.tables().all(|table| column_named(table, column).is_none());
        is_unknown.then(|| {
            let detail = format!("[[tenant]] protects nothing: no table that the run used has the column \"{column}\"");
            let columns = self.used.values().flat_map(|table| &table.columns).map(|column| column.name.as_str());
            error_if(
                true,
                problem("column", None, detail, format!("correct it: {}", unknown(column, "column", columns))),
            )
        })
    }

    fn unknown_table(&self, key: &'static str, name: &Glob) -> Option<Problem> {
        // DDL does not always say which schema it is in.
        let unqualified = Glob::any_case(name.text.rsplit('.').next().unwrap_or_default());
        let matches =
            |table: &Table| name.matches_table(table) || (table.schema.is_empty() && unqualified.matches_table(table));
        (!self.used.is_empty() && !self.tables().any(matches)).then(|| {
            let detail = format!("\"{}\" in [[tenant]] {key} matched no table that the run used or made", name.text);
            let nearest = unknown(&name.text, "table", self.tables().map(|table| table.name.as_str()));
            problem(key, None, detail, format!("correct or remove it: {nearest}"))
        })
    }

    /// A pattern may well match some tables without the column, but not only such.
    fn without_column(&self, tenant: &Tenant, name: &Glob) -> Option<Problem> {
        let is_idle = |table: &Rc<Table>| {
            Protection::of(tenant, table, &[]).is_none() && !tenant.except.iter().any(|name| name.matches_table(table))
        };
        let table = self.used_tables(name).next().filter(|_| self.used_tables(name).all(is_idle))?;
        let (cause, fix) = match table.kind {
            TableKind::View => ("is a view".into(), "list the tables under it"),
            _ => (format!("has no column \"{}\"", tenant.column), "correct the column, or give the table a via entry"),
        };
        let detail = format!("\"{}\" is in [[tenant]] tables but is not protected: it {cause}", table.name);
        Some(error_if(true, problem("tables", Some(table), detail, fix.into())))
    }

    fn broken_via(&self, tenant: &Tenant, via: &Via) -> Option<Problem> {
        let mut children = self.used_tables(&via.child.table).peekable();
        let Some(&first) = children.peek() else { return self.unknown_table("via", &via.child.table) };
        let broken = |table: &Rc<Table>, cause: String, fix: String| {
            let detail = format!("the via entry \"{}\" does not work: {cause}", via.child);
            Some(error_if(true, problem("via", Some(table), detail, fix)))
        };
        let no_column = |table: &Rc<Table>, column: &str| {
            let nearest = unknown(column, "column", table.columns.iter().map(|column| column.name.as_str()));
            broken(table, format!("\"{}\" has no column \"{column}\"", table.name), format!("correct it: {nearest}"))
        };
        let Some((child, column)) = children.find_map(|child| Some((child, column_in(child, &via.child)?))) else {
            return no_column(first, &via.child.column);
        };
        let Some(key) = parent_key(via, child, column, &[]) else {
            let fix = format!("name it, as in \"{} -> parent.id\"", via.child);
            return broken(child, "no foreign key says what its parent is".into(), fix);
        };
        let by_key = Glob::any_case(&format!("{}.{}", key.schema, key.table));
        let name = via.parent.as_ref().map_or(&by_key, |parent| &parent.table);
        match self.used_tables(name).next() {
            None => self.unknown_table("via", name),
            Some(parent) if column_named(parent, &key.column).is_none() => no_column(parent, &key.column),
            Some(parent) if Protection::of(tenant, parent, &[]).is_none() => {
                let cause = format!("its parent \"{}\" is not protected", parent.name);
                broken(child, cause, "protect the parent too, by its tenant column or a via entry of its own".into())
            }
            Some(_) => None,
        }
    }
}

fn problem(key: &'static str, table: Option<&Rc<Table>>, detail: String, fix: String) -> Problem {
    Problem { code: Some(key), ..Problem::new(table, detail, fix) }
}

fn error_if(condition: bool, problem: Problem) -> Problem {
    Problem { severity: condition.then_some(Severity::Error), ..problem }
}
