//! Resolves the names of tables and columns as the server does.

use std::rc::Rc;

use sqlparser::ast::{Ident, ObjectName};

use super::Lowering;
use crate::model::parse::span_of;
use crate::model::{ColumnRef, Expr, Kind, SourceId, SourceKind, Span};
use crate::schema::{Table, TableKind};

/// Columns that every table has, which the facts do not list.
const SYSTEM_COLUMNS: &[&str] = &["_rowid", "cmax", "cmin", "ctid", "tableoid", "xmax", "xmin"];
/// PostgreSQL cuts longer names.
const MAX_NAME_BYTES: usize = 63;

pub(super) fn idents(name: &ObjectName) -> Vec<&Ident> {
    name.0.iter().filter_map(|part| part.as_ident()).collect()
}

pub(super) fn span_of_name(name: &[&Ident]) -> Span {
    let spans = || name.iter().map(|part| span_of(part.span));
    spans().next().map_or(0, |first| first.start)..spans().next_back().map_or(0, |last| last.end)
}

impl Lowering<'_> {
    /// The name as the catalog would have it.
    pub(super) fn name(&self, ident: &Ident) -> String {
        let mut name = ident.value.clone();
        if self.is_postgres() {
            name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
            if ident.quote_style.is_none() {
                name.make_ascii_lowercase();
            }
        }
        name
    }

    pub(super) fn same_name(&self, one: &str, other: &str) -> bool {
        let folded = |name: &'_ str| name.to_lowercase();
        one == other
            || (!self.is_postgres()
                && (one.eq_ignore_ascii_case(other) || (!one.is_ascii() && folded(one) == folded(other))))
    }

    pub(super) fn find_table(&self, name: &[&Ident]) -> Option<Rc<Table>> {
        let (table, qualifiers) = name.split_last()?;
        let (table, schema) = (self.name(table), qualifiers.last().map(|schema| self.name(schema)));
        let candidates = self.tables.iter().filter(|bound| {
            self.same_name(&bound.facts.name, &table)
                && schema.as_ref().is_none_or(|schema| {
                    self.same_name(&bound.facts.schema, schema)
                        || (schema == "pg_temp" && bound.facts.kind == TableKind::Temporary)
                })
        });
        let best = candidates.min_by_key(|bound| (bound.facts.name != table, !bound.visible, bound.only_refers));
        best.map(|bound| bound.facts.clone())
    }

    /// A visible source, from the innermost block outwards.
    pub(super) fn find_source(&self, name: &[&Ident]) -> Option<SourceId> {
        let (alias, qualifiers) = name.split_last()?;
        let (alias, schema) = (self.name(alias), qualifiers.last().map(|schema| self.name(schema)));
        self.scopes.iter().rev().find_map(|scope| {
            let named =
                scope.visible.iter().map(|&id| &self.query[id]).filter(|source| self.same_name(&source.alias, &alias));
            let best = named.min_by_key(|source| {
                (
                    source.alias != alias,
                    source.table().zip(schema.as_ref()).is_some_and(|(table, schema)| table.schema != *schema),
                )
            });
            best.map(|source| source.id)
        })
    }

    pub(super) fn column_count(&self, source: SourceId) -> usize {
        self.query[source].known_columns().len().max(self.query[source].column_names.len())
    }

    /// Those that are meant where none is named.
    pub(super) fn visible_columns(&self, source: SourceId) -> Vec<ColumnRef> {
        let known = self.query[source].known_columns();
        let is_visible = |&index: &usize| !known.get(index).is_some_and(|column| column.invisible);
        (0..self.column_count(source)).filter(is_visible).map(|index| ColumnRef { source, index }).collect()
    }

    pub(super) fn listed_column(&self, source: SourceId, name: &str) -> Option<ColumnRef> {
        let (known, renamed) = (self.query[source].known_columns(), &self.query[source].column_names);
        let name_at = |index: usize| renamed.get(index).unwrap_or_else(|| &known[index].name);
        let index = (0..self.column_count(source)).find(|&index| self.same_name(name_at(index), name))?;
        Some(ColumnRef { source, index })
    }

    /// Whether it may have columns that the model does not know.
    pub(super) fn is_open(&self, source: SourceId) -> bool {
        match &self.query[source].kind {
            SourceKind::Table(table) => table.columns.is_empty(),
            SourceKind::Derived(block) => {
                let outputs = &self.query[*block].outputs;
                outputs.is_empty()
                    || outputs.iter().any(|output| matches!(output.expr.kind, Kind::WholeRow(_) | Kind::Opaque))
            }
            SourceKind::Unknown => true,
        }
    }

    pub(super) fn column_of(&mut self, source: SourceId, name: &str) -> Option<ColumnRef> {
        self.listed_column(source, name).or_else(|| {
            self.is_open(source).then(|| {
                self.query[source].column_names.push(name.to_owned());
                ColumnRef { source, index: self.query[source].column_names.len() - 1 }
            })
        })
    }

    /// A name in an expression. One that is no column is a variable, as in a trigger's `NEW.id`.
    pub(super) fn reference(&mut self, name: &[&Ident]) -> Expr {
        let span = span_of_name(name);
        let Some((last, qualifiers)) = name.split_last() else { return self.opaque(Vec::new(), span) };
        let column = self.name(last);
        let variable = || Kind::Variable(name.iter().map(|part| part.value.as_str()).collect::<Vec<_>>().join("."));
        let kind = if column.is_empty()
            || (SYSTEM_COLUMNS.contains(&column.as_str()) && self.bare_column(&column).is_none())
        {
            Kind::Opaque
        } else if !qualifiers.is_empty() {
            match self.find_source(qualifiers) {
                Some(source) => self.column_of(source, &column).map_or(Kind::Opaque, Kind::Column),
                None if self.find_source(&qualifiers[..1]).is_some() => Kind::Opaque,
                None => variable(),
            }
        } else if self.variables.iter().any(|variable| self.same_name(variable, &column))
            || (last.quote_style.is_none() && (column.starts_with('@') || column.eq_ignore_ascii_case("default")))
        {
            variable()
        } else if let Some(found) = self.bare_column(&column) {
            match self.merged_into(found) {
                Some(merged) => return self.merged_at(merged, span),
                None => Kind::Column(found),
            }
        } else if let Some(output) = self.output_named(&column) {
            return Expr { span, ..output };
        } else if let Some(source) = self.find_source(name).filter(|&source| !self.is_open(source)) {
            Kind::WholeRow(source)
        } else {
            self.open_column(&column).map_or_else(variable, Kind::Column)
        };
        self.leaf(kind, span)
    }

    pub(super) fn leaf(&mut self, kind: Kind, span: Span) -> Expr {
        let expr = Expr::new(kind, Vec::new(), span);
        expr.sources.iter().for_each(|&source| self.correlate(source));
        expr
    }

    pub(super) fn bare_column(&self, name: &str) -> Option<ColumnRef> {
        for scope in self.scopes.iter().rev() {
            let found = scope.visible.iter().find_map(|&source| self.listed_column(source, name));
            if found.is_some() || scope.visible.iter().any(|&source| self.is_open(source)) {
                return found;
            }
        }
        None
    }

    fn open_column(&mut self, name: &str) -> Option<ColumnRef> {
        let mut visible = self.scopes.iter().rev().flat_map(|scope| scope.visible.iter().copied());
        let open = visible.find(|&source| self.is_open(source))?;
        self.column_of(open, name)
    }

    /// The select list is lowered after WHERE, so only the later clauses find its names.
    pub(super) fn output_named(&self, name: &str) -> Option<Expr> {
        let outputs = &self.query[self.scopes.last()?.block].outputs;
        let named = outputs.iter().find(|output| output.name.as_ref().is_some_and(|own| self.same_name(own, name)));
        named.map(|output| output.expr.clone())
    }

    /// Notes the reference in each block between here and the source's own.
    pub(super) fn correlate(&mut self, source: SourceId) {
        let home = self.query[source].block;
        for scope in self.scopes.iter().rev().take_while(|scope| scope.block != home) {
            let outside = &mut self.query[scope.block].correlated_with;
            if !outside.contains(&source) {
                outside.push(source);
            }
        }
    }
}
