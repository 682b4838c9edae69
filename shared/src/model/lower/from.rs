//! FROM: sources, and the joins between them.

use std::ops::Range;

use sqlparser::ast::{self, JoinConstraint, JoinOperator, TableFactor};

use super::Lowering;
use super::names::{idents, span_of_name};
use crate::model::parse::span_of;
use crate::model::{Expr, Join, JoinKind, Kind, Output, Role, Source, SourceId, SourceKind, Span};

impl Lowering<'_> {
    /// Adds to the current block's sources, as if after a comma.
    pub(super) fn from(&mut self, items: &[ast::TableWithJoins]) {
        for item in items {
            let right = self.joined(item);
            if right.start > 0 {
                self.block().joins.push(Join { kind: JoinKind::Comma, left: 0..right.start, right, on: None });
            }
        }
    }

    fn joined(&mut self, item: &ast::TableWithJoins) -> Range<usize> {
        let mut left = self.factor(&item.relation);
        for join in &item.joins {
            let right = self.factor(&join.relation);
            let (kind, constraint) = match &join.join_operator {
                JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => (JoinKind::Left, on),
                JoinOperator::Right(on) | JoinOperator::RightOuter(on) => (JoinKind::Right, on),
                JoinOperator::FullOuter(on) => (JoinKind::Full, on),
                JoinOperator::CrossJoin(on) => (JoinKind::Cross, on),
                JoinOperator::Join(on) | JoinOperator::Inner(on) | JoinOperator::StraightJoin(on) => {
                    (JoinKind::Inner, on)
                }
                _ => (JoinKind::Comma, &JoinConstraint::None),
            };
            let join = Join { kind, left: left.clone(), right: right.clone(), on: None };
            let on = self.constraint(constraint, &join);
            self.block().joins.push(Join { on, ..join });
            left.end = right.end;
        }
        left
    }

    fn constraint(&mut self, constraint: &JoinConstraint, join: &Join) -> Option<Expr> {
        let shared: Vec<(String, Span)> = match constraint {
            JoinConstraint::None => return None,
            JoinConstraint::On(condition) => {
                // A bare name means a column of the join's operands, not of a table before a comma.
                let mut operands = self.block().sources[join.left.start..].to_vec();
                operands.extend(&self.scope().visible);
                let visible = std::mem::replace(&mut self.scope().visible, operands);
                let condition = self.expr(condition);
                self.scope().visible = visible;
                return Some(condition);
            }
            JoinConstraint::Using(names) | JoinConstraint::UsingAlias(names, _) => {
                let names = names.iter().flat_map(idents);
                names.map(|name| (self.name(name), span_of(name.span))).collect()
            }
            JoinConstraint::Natural => self.common_columns(join),
        };
        let equalities = self.merge_columns(shared, join);
        Some(if equalities.is_empty() { self.opaque(Vec::new(), 0..0) } else { self.node(Kind::And, equalities) })
    }

    /// Returns the places, in the block's sources, of those that it added.
    pub(super) fn factor(&mut self, factor: &TableFactor) -> Range<usize> {
        let start = self.block().sources.len();
        match factor {
            TableFactor::Table { name, alias, args: None, index_directives, sample, .. } => {
                if let Some(source) = self.named(name, alias.as_ref()) {
                    self.query[source].has_index_hint = !index_directives.is_empty();
                    self.query[source].doubtful = sample.is_some();
                }
            }
            TableFactor::Table { name, alias, args: Some(ast::TableFunctionArgs { args, .. }), .. }
            | TableFactor::Function { name, alias, args, .. } => {
                let args = self.arguments(args);
                self.function(idents(name).last().map(|name| self.name(name)), args, alias.as_ref());
            }
            TableFactor::UNNEST { array_exprs, alias, .. } => {
                let args = self.exprs(array_exprs);
                self.function(Some("unnest".into()), args, alias.as_ref());
            }
            TableFactor::JsonTable { json_expr, alias, .. } => {
                let args = vec![self.expr(json_expr)];
                self.function(None, args, alias.as_ref());
            }
            TableFactor::Derived { lateral, subquery, alias, .. } => {
                let (role, fill) = (Role::Derived { lateral: *lateral }, |inner: &mut Self| inner.query(subquery));
                let block = if *lateral { self.in_new_block(role, fill) } else { self.apart(role, fill) };
                self.add_source(SourceKind::Derived(block), String::new(), &[], alias.as_ref(), 0..0);
            }
            TableFactor::NestedJoin { table_with_joins, alias: None } => drop(self.joined(table_with_joins)),
            // Its alias hides the tables' own, as a derived table's does.
            TableFactor::NestedJoin { table_with_joins, alias } => {
                let block = self.in_new_block(Role::Derived { lateral: false }, |inner| {
                    let mut outputs = Vec::new();
                    inner.joined(table_with_joins);
                    inner.all_columns(&(0..0), &mut outputs);
                    let unstarred = outputs.into_iter().map(|output| Output { starred: false, ..output });
                    inner.block().outputs = unstarred.collect();
                });
                self.add_source(SourceKind::Derived(block), String::new(), &[], alias.as_ref(), 0..0);
            }
            _ => {
                self.function(None, Vec::new(), None);
                self.query.partial = true;
            }
        }
        start..self.block().sources.len()
    }

    fn function(&mut self, name: Option<String>, args: Vec<Expr>, alias: Option<&ast::TableAlias>) {
        self.block().other.extend(args);
        self.add_source(SourceKind::Unknown, name.unwrap_or_default(), &[], alias, 0..0);
    }

    /// A CTE or a table. None for MySQL's DUAL.
    fn named(&mut self, name: &ast::ObjectName, alias: Option<&ast::TableAlias>) -> Option<SourceId> {
        let parts = idents(name);
        let own = self.name(parts.last()?);
        // On PostgreSQL, no CTE hides the target of a write.
        let may_be_cte =
            parts.len() == 1 && !(self.is_postgres() && self.block().is_write() && self.block().sources.is_empty());
        let mut later_ctes = self.scopes.iter().flat_map(|scope| &scope.later_ctes);
        self.query.hides_tables |= may_be_cte && later_ctes.any(|later| self.same_name(later, &own));
        let mut ctes = self.scopes.iter().rev().flat_map(|scope| scope.ctes.iter().rev());
        let Some(cte) = ctes.find(|cte| may_be_cte && self.same_name(&cte.name, &own)) else {
            let is_dual = !self.is_postgres() && own.eq_ignore_ascii_case("dual") && parts[0].quote_style.is_none();
            return (!is_dual).then(|| self.table(name, alias));
        };
        let (block, renamed) = (cte.block, cte.renamed.clone());
        if self.scopes.iter().any(|scope| scope.block == block) {
            self.query[block].role = Role::Cte { recursive: true, materialized: true };
        }
        Some(self.add_source(SourceKind::Derived(block), own, &renamed, alias, span_of_name(&parts)))
    }

    pub(super) fn table(&mut self, name: &ast::ObjectName, alias: Option<&ast::TableAlias>) -> SourceId {
        let parts = idents(name);
        let kind = self.find_table(&parts).map_or(SourceKind::Unknown, SourceKind::Table);
        let own = parts.last().map(|name| self.name(name)).unwrap_or_default();
        self.add_source(kind, own, &[], alias, span_of_name(&parts))
    }

    pub(super) fn add_source(
        &mut self,
        kind: SourceKind,
        name: String,
        renamed: &[String],
        alias: Option<&ast::TableAlias>,
        span: Span,
    ) -> SourceId {
        let mut column_names: Vec<String> = match kind {
            SourceKind::Derived(block) => {
                self.query[block].outputs.iter().map(|output| output.name.clone().unwrap_or_default()).collect()
            }
            _ => Vec::new(),
        };
        let aliased: Vec<_> =
            alias.iter().flat_map(|alias| &alias.columns).map(|column| self.name(&column.name)).collect();
        for names in [renamed, &aliased] {
            column_names.splice(..names.len().min(column_names.len()), names.iter().cloned());
        }
        let (id, block) = (SourceId(self.query.sources.len()), self.scope().block);
        let source = Source {
            id,
            block,
            kind,
            alias: alias.map_or(name, |alias| self.name(&alias.name)),
            span: alias.filter(|_| span.is_empty()).map_or(span, |alias| span_of(alias.name.span)),
            restrictions: Vec::new(),
            optional: false,
            locked: false,
            has_index_hint: false,
            doubtful: false,
            column_names,
            indexes: Vec::new(),
        };
        self.query.sources.push(source);
        self.block().sources.push(id);
        self.scope().visible.push(id);
        id
    }
}
