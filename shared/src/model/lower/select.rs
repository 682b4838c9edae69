//! Queries: WITH, SELECT, VALUES, set operations, and the clauses after them.

use sqlparser::ast::{self, SetExpr};

use super::names::{idents, span_of_name};
use super::{Cte, Lowering};
use crate::model::parse::span_of;
use crate::model::{BlockId, BlockKind, ColumnRef, Expr, Kind, Output, Role, SortKey, SourceId, Span};

impl Lowering<'_> {
    /// Fills the current block.
    pub(super) fn query(&mut self, query: &ast::Query) {
        query.with.iter().for_each(|with| self.with(with));
        self.body(&query.body);
        if let Some(ast::OrderBy { kind: ast::OrderByKind::Expressions(keys), .. }) = &query.order_by {
            self.order_by(keys);
        }
        let (limit, offset) = match &query.limit_clause {
            Some(ast::LimitClause::LimitOffset { limit, offset, .. }) => {
                (limit.as_ref(), offset.as_ref().map(|offset| &offset.value))
            }
            Some(ast::LimitClause::OffsetCommaLimit { offset, limit }) => (Some(limit), Some(offset)),
            None => (None, None),
        };
        let limit = match &query.fetch {
            Some(ast::Fetch { quantity: Some(count), .. }) => Some(self.expr(count)),
            Some(_) => Some(Expr::new(Kind::Variable("1".into()), Vec::new(), 0..0)),
            None => limit.map(|limit| self.expr(limit)),
        };
        let offset = offset.map(|offset| self.expr(offset));
        let block = self.block();
        block.limit = limit.or(block.limit.take());
        block.offset = offset.or(block.offset.take());
    }

    fn with(&mut self, with: &ast::With) {
        if with.recursive {
            self.scope().later_ctes = with.cte_tables.iter().rev().map(|cte| self.name(&cte.alias.name)).collect();
        }
        for cte in &with.cte_tables {
            self.scope().later_ctes.pop();
            self.query.cte_names.push(self.name(&cte.alias.name));
            let block = BlockId(self.query.blocks.len());
            let renamed = cte.alias.columns.iter().map(|column| self.name(&column.name)).collect();
            let mut entry = Some(Cte { name: self.name(&cte.alias.name), block, renamed });
            if with.recursive {
                self.scope().ctes.extend(entry.take());
            }
            let materialized = cte.materialized == Some(ast::CteAsMaterialized::Materialized);
            self.apart(Role::Cte { recursive: false, materialized }, |inner| inner.query(&cte.query));
            self.scope().ctes.extend(entry);
        }
    }

    fn body(&mut self, body: &SetExpr) {
        match body {
            SetExpr::Select(select) => self.select(select),
            SetExpr::Query(query) => self.query(query),
            SetExpr::SetOperation { .. } => self.set_operation(body),
            SetExpr::Values(values) => {
                let rows = values.rows.iter().map(|row| self.exprs(&row.content)).collect();
                self.values(rows);
            }
            SetExpr::Insert(write) | SetExpr::Update(write) | SetExpr::Delete(write) | SetExpr::Merge(write) => {
                self.statement(write);
            }
            SetExpr::Table(_) => (self.query.partial, self.query.hides_tables) = (true, true),
        }
    }

    pub(super) fn values(&mut self, rows: Vec<Vec<Expr>>) {
        let name =
            |place: usize| if self.is_postgres() { format!("column{}", place + 1) } else { format!("column_{place}") };
        let cells = rows.first().into_iter().flatten().enumerate();
        let outputs =
            cells.map(|(place, cell)| Output { name: Some(name(place)), expr: cell.clone(), starred: false }).collect();
        let block = self.block();
        (block.kind, block.outputs, block.rows) = (BlockKind::Values, outputs, rows);
    }

    fn set_operation(&mut self, body: &SetExpr) {
        let (mut pending, mut arms, mut has_union_distinct) = (vec![body], Vec::new(), false);
        while let Some(next) = pending.pop() {
            if let SetExpr::SetOperation { left, op, set_quantifier, right } = next {
                has_union_distinct |= *op == ast::SetOperator::Union && *set_quantifier != ast::SetQuantifier::All;
                pending.extend([&**right, &**left]);
                continue;
            }
            let arm = self.in_new_block(Role::Arm, |inner| inner.body(next));
            if arms.is_empty() {
                // At once, since a recursive arm reads them.
                self.block().outputs = self.query[arm].outputs.clone();
            }
            arms.push(arm);
        }
        self.block().kind = BlockKind::SetOperation { arms, has_union_distinct };
    }

    fn select(&mut self, select: &ast::Select) {
        self.selects += 1;
        self.from(&select.from);
        self.block().filter = select.selection.as_ref().map(|filter| self.expr(filter));
        select.named_window.iter().for_each(|window| self.named_window(window));
        self.scope().in_select_list = true;
        self.outputs(&select.projection);
        self.scope().in_select_list = false;

        if let ast::GroupByExpr::Expressions(keys, modifiers) = &select.group_by {
            self.block().rolls_up = !modifiers.is_empty();
            keys.iter().for_each(|key| self.group_key(key));
        }
        self.block().having = select.having.as_ref().map(|having| self.expr(having));
        match &select.distinct {
            Some(ast::Distinct::Distinct) => self.block().distinct = true,
            Some(ast::Distinct::On(keys)) => {
                self.block().distinct_on = keys.iter().map(|key| self.sort_key(key)).collect()
            }
            Some(ast::Distinct::All) | None => {}
        }
        self.lock(span_of(select.select_token.0.span).start);
    }

    fn lock(&mut self, select: usize) {
        for clause in self.locks.iter().filter(|clause| clause.select == select) {
            for source in self.block().sources.clone() {
                let named = clause.of.iter().any(|name| name.eq_ignore_ascii_case(&self.query[source].alias));
                self.query[source].locked |= named || clause.of.is_empty();
            }
            self.block().lock.get_or_insert_with(|| clause.lock.clone());
        }
    }

    pub(super) fn outputs(&mut self, items: &[ast::SelectItem]) {
        let mut outputs = Vec::new();
        for item in items {
            let (expr, alias) = match item {
                ast::SelectItem::UnnamedExpr(expr) | ast::SelectItem::ExprWithAliases { expr, .. } => {
                    (self.expr(expr), None)
                }
                ast::SelectItem::ExprWithAlias { expr, alias } => (self.expr(expr), Some(self.name(alias))),
                ast::SelectItem::Wildcard(options) => {
                    let span = span_of(options.wildcard_token.0.span);
                    self.all_columns(&span, &mut outputs);
                    continue;
                }
                ast::SelectItem::QualifiedWildcard(kind, options) => {
                    let name = match kind {
                        ast::SelectItemQualifiedWildcardKind::ObjectName(name) => idents(name),
                        ast::SelectItemQualifiedWildcardKind::Expr(_) => Vec::new(),
                    };
                    let star = span_of(options.wildcard_token.0.span);
                    let Some(source) = self.find_source(&name) else {
                        outputs.push(Output { name: None, expr: self.opaque(Vec::new(), star), starred: true });
                        continue;
                    };
                    self.star(source, &(span_of_name(&name).start..star.end), &[], &mut outputs);
                    continue;
                }
            };
            outputs.push(Output { name: alias.or_else(|| self.implied_name(&expr)), expr, starred: false });
        }
        self.block().outputs = outputs;
    }

    fn implied_name(&self, expr: &Expr) -> Option<String> {
        match &expr.kind {
            Kind::Column(column) => Some(self.written_name(*column)),
            Kind::Call(name) | Kind::Aggregate { name, .. } | Kind::Window { name, .. } if self.is_postgres() => {
                Some(name.clone())
            }
            Kind::Cast(_) if self.is_postgres() => self.implied_name(&expr.args[0]),
            _ => None,
        }
    }

    /// The catalog's name, unless an alias's column list gave it another.
    pub(super) fn written_name(&self, column: ColumnRef) -> String {
        let renamed = self.query[column.source].column_names.get(column.index);
        renamed.map_or_else(|| self.query.column_name(column), String::as_str).to_owned()
    }

    pub(super) fn star(&mut self, source: SourceId, span: &Span, except: &[ColumnRef], outputs: &mut Vec<Output>) {
        /// Above what any server allows. Nested stars could double the list at each level.
        const MAX_OUTPUTS: usize = 5_000;
        let fits = outputs.len() + self.column_count(source) <= MAX_OUTPUTS;
        let columns = if fits { self.visible_columns(source) } else { Vec::new() };
        for column in columns.into_iter().filter(|column| !except.contains(column)) {
            let expr = self.leaf(Kind::Column(column), span.clone());
            outputs.push(Output { name: Some(self.written_name(column)), expr, starred: true });
        }
        if self.is_open(source) || !fits {
            outputs.push(Output { name: None, expr: self.leaf(Kind::WholeRow(source), span.clone()), starred: true });
        }
    }

    fn group_key(&mut self, key: &ast::Expr) {
        match key {
            ast::Expr::Rollup(sets) | ast::Expr::Cube(sets) | ast::Expr::GroupingSets(sets) => {
                self.block().rolls_up = true;
                sets.iter().flatten().for_each(|key| self.group_key(key));
            }
            ast::Expr::Tuple(keys) => keys.iter().for_each(|key| self.group_key(key)),
            _ => {
                let key = self.by_position(key).unwrap_or_else(|| self.expr(key));
                self.block().group_by.push(key);
            }
        }
    }

    pub(super) fn order_by(&mut self, keys: &[ast::OrderByExpr]) {
        let lowered = keys.iter().map(|key| SortKey {
            expr: self.sort_key(&key.expr),
            descending: key.options.sort == Some(ast::OrderBySort::Desc),
            nulls_first: key.options.nulls_first,
        });
        // MySQL's `ORDER BY NULL` asks for no order.
        let lowered = lowered.filter(|key| !matches!(key.expr.kind, Kind::Slot(_))).collect();
        self.block().order_by = lowered;
    }

    /// Here a bare name means an output before it means a column.
    fn sort_key(&mut self, key: &ast::Expr) -> Expr {
        let output = match key {
            ast::Expr::Identifier(name) => self.output_named(&self.name(name)),
            _ => self.by_position(key),
        };
        output.unwrap_or_else(|| self.expr(key))
    }

    fn by_position(&mut self, key: &ast::Expr) -> Option<Expr> {
        let ast::Expr::Value(value) = key else { return None };
        let position: usize = self.spans.starting_at(span_of(value.span).start)?.text.parse().ok()?;
        Some(self.block().outputs.get(position.checked_sub(1)?)?.expr.clone())
    }
}
