//! INSERT, UPDATE, DELETE and MERGE.

use sqlparser::ast;

use super::Lowering;
use super::names::idents;
use crate::model::parse::span_of;
use crate::model::{
    Assignment, BlockKind, ColumnRef, Expr, Insert, Join, JoinKind, Kind, OnConflict, Role, SourceId, When, WhenRows,
};

impl Lowering<'_> {
    pub(super) fn insert(&mut self, insert: &ast::Insert) {
        self.block().kind = BlockKind::Insert;
        let ast::TableObject::TableName(name) = &insert.table else { return };
        let target = self.table(name, None);
        if let Some(alias) = &insert.table_alias {
            self.query[target].alias = self.name(&alias.alias);
        }
        self.block().targets.push(target);

        let mut columns: Vec<_> = insert.columns.iter().map(|name| self.target_column(name, &[target])).collect();
        let mut source = insert.source.as_ref().map(|query| self.apart(Role::InsertSource, |inner| inner.query(query)));
        if !insert.assignments.is_empty() {
            let row;
            (columns, row) =
                self.assignments(&insert.assignments, &[target]).into_iter().map(|set| (set.column, set.value)).unzip();
            source = Some(self.apart(Role::InsertSource, |inner| inner.values(vec![row])));
        }
        let lists_columns = !columns.is_empty();
        if !lists_columns {
            columns = self.visible_columns(target).into_iter().map(Some).collect();
        }
        let (on_conflict, conflict_filter) = self.on_conflict(insert, target);
        let conflict_key = self.conflict_key(insert, target);
        let alias = insert.insert_alias.as_ref().and_then(|alias| Some(self.name(idents(&alias.row_alias).last()?)));
        let proposed_as = alias.or_else(|| self.is_postgres().then(|| "excluded".into()));
        self.block().insert =
            Some(Insert { columns, lists_columns, source, on_conflict, conflict_key, conflict_filter, proposed_as });
        self.outputs(insert.returning.as_deref().unwrap_or_default());
    }

    fn on_conflict(&mut self, insert: &ast::Insert, target: SourceId) -> (OnConflict, Option<Expr>) {
        let (assignments, condition) = match &insert.on {
            Some(ast::OnInsert::DuplicateKeyUpdate(assignments)) => (assignments, None),
            Some(ast::OnInsert::OnConflict(ast::OnConflict {
                action: ast::OnConflictAction::DoUpdate(update),
                ..
            })) => (&update.assignments, update.selection.as_ref()),
            Some(_) => return (OnConflict::Skip, None),
            None if insert.replace_into => return (OnConflict::Replace, None),
            None if self.is_ignoring(insert) => return (OnConflict::Skip, None),
            None => return (OnConflict::Fail, None),
        };
        self.block().assignments = self.assignments(assignments, &[target]);
        let condition = condition.map(|condition| self.expr(condition));
        self.block().other.extend(condition.clone());
        (OnConflict::Update, condition)
    }

    fn conflict_key(&self, insert: &ast::Insert, target: SourceId) -> Vec<ColumnRef> {
        let Some(ast::OnInsert::OnConflict(ast::OnConflict { conflict_target: Some(key), .. })) = &insert.on else {
            return Vec::new();
        };
        let names: Vec<String> = match key {
            ast::ConflictTarget::Columns { columns, .. } => columns.iter().map(|name| self.name(name)).collect(),
            ast::ConflictTarget::OnConstraint(name) => {
                let name = idents(name).last().map(|name| self.name(name));
                let indexes = self.query[target].table().into_iter().flat_map(|table| &table.indexes);
                let named = indexes.filter(|index| Some(&index.name) == name.as_ref());
                named.flat_map(|index| &index.keys).filter_map(|key| key.column.clone()).collect()
            }
        };
        names.iter().filter_map(|name| self.listed_column(target, name)).collect()
    }

    /// The parser is given no modifiers.
    fn is_ignoring(&self, insert: &ast::Insert) -> bool {
        let verb = span_of(insert.insert_token.0.span);
        let next = |token: &crate::capture::Token| self.spans.starting_at(token.span.end);
        std::iter::successors(self.spans.starting_at(verb.end), |token| next(token))
            .take(2)
            .any(|token| token.is("IGNORE"))
    }

    pub(super) fn update(&mut self, update: &ast::Update) {
        self.block().kind = BlockKind::Update;
        self.from(std::slice::from_ref(&update.table));
        let candidates = self.block().sources.clone();
        if let Some(ast::UpdateTableFromKind::AfterSet(from) | ast::UpdateTableFromKind::BeforeSet(from)) = &update.from
        {
            self.from(from);
        }
        let assignments = self.assignments(&update.assignments, &candidates);
        let is_set = |source: &&SourceId| {
            assignments.iter().any(|set| set.column.is_some_and(|column| column.source == **source))
        };
        let mut targets: Vec<_> = candidates.iter().filter(is_set).copied().collect();
        if targets.is_empty() {
            targets.extend(candidates.first());
        }
        let block = self.block();
        (block.targets, block.assignments) = (targets, assignments);
        self.last_clauses(
            update.selection.as_ref(),
            &update.order_by,
            update.limit.as_ref(),
            update.returning.as_deref(),
        );
    }

    pub(super) fn delete(&mut self, delete: &ast::Delete) {
        self.block().kind = BlockKind::Delete;
        let (ast::FromTable::WithFromKeyword(from) | ast::FromTable::WithoutKeyword(from)) = &delete.from;
        let mut named: Vec<_> = delete.tables.iter().collect();
        // MySQL's `DELETE FROM a USING a JOIN b` names its targets twice.
        if delete.using.is_some() && !self.is_postgres() {
            named.extend(from.iter().filter_map(|item| match &item.relation {
                ast::TableFactor::Table { name, .. } => Some(name),
                _ => None,
            }));
        } else {
            self.from(from);
        }
        self.from(delete.using.as_deref().unwrap_or_default());
        let mut targets: Vec<_> = named.into_iter().filter_map(|name| self.find_source(&idents(name))).collect();
        if targets.is_empty() {
            targets.extend(self.block().sources.first());
        }
        self.block().targets = targets;
        self.last_clauses(
            delete.selection.as_ref(),
            &delete.order_by,
            delete.limit.as_ref(),
            delete.returning.as_deref(),
        );
    }

    fn last_clauses(
        &mut self,
        filter: Option<&ast::Expr>,
        order_by: &[ast::OrderByExpr],
        limit: Option<&ast::Expr>,
        returning: Option<&[ast::SelectItem]>,
    ) {
        self.block().filter = filter.map(|filter| self.expr(filter));
        self.order_by(order_by);
        self.block().limit = limit.map(|limit| self.expr(limit));
        self.outputs(returning.unwrap_or_default());
    }

    /// A join of the target and the source, which keeps the unmatched rows that some WHEN is about.
    pub(super) fn merge(&mut self, merge: &ast::Merge) {
        use ast::MergeClauseKind::{NotMatched, NotMatchedBySource, NotMatchedByTarget};
        self.block().kind = BlockKind::Merge;
        let (left, right) = (self.factor(&merge.table), self.factor(&merge.source));
        let targets = self.block().sources[left.clone()].to_vec();
        let has =
            |kinds: &[ast::MergeClauseKind]| merge.clauses.iter().any(|clause| kinds.contains(&clause.clause_kind));
        let kind = match (has(&[NotMatchedBySource]), has(&[NotMatched, NotMatchedByTarget])) {
            (true, true) => JoinKind::Full,
            (true, false) => JoinKind::Left,
            (false, true) => JoinKind::Right,
            (false, false) => JoinKind::Inner,
        };
        let on = Some(self.expr(&merge.on));
        self.block().joins.push(Join { kind, left, right, on });
        merge.clauses.iter().for_each(|clause| self.when(clause, &targets));
        self.block().targets = targets;
    }

    fn when(&mut self, clause: &ast::MergeClause, targets: &[SourceId]) {
        let (rows, is_seen): (_, fn(bool) -> bool) = match clause.clause_kind {
            ast::MergeClauseKind::Matched => (WhenRows::Matched, |_| true),
            ast::MergeClauseKind::NotMatchedBySource => (WhenRows::OnlyInTarget, |is_target| is_target),
            _ => (WhenRows::OnlyInSource, |is_target| !is_target),
        };
        let visible = self.scope().visible.clone();
        self.scope().visible.retain(|source| is_seen(targets.contains(source)));
        let condition = clause.predicate.as_ref().map(|condition| self.expr(condition));
        let (first, mut inserted) = (self.block().assignments.len(), Vec::new());
        match &clause.action {
            ast::MergeAction::Update(ast::MergeUpdateExpr { kind: ast::MergeUpdateKind::Set(assignments), .. }) => {
                let assignments = self.assignments(assignments, targets);
                self.block().assignments.extend(assignments);
            }
            ast::MergeAction::Insert(ast::MergeInsertExpr {
                columns,
                kind: ast::MergeInsertKind::Values(values),
                ..
            }) => {
                for (index, cell) in values.rows.iter().flat_map(|row| &row.content).enumerate() {
                    let column = match columns.get(index) {
                        Some(name) => self.target_column(name, targets),
                        None => targets.first().map(|&source| ColumnRef { source, index }),
                    };
                    inserted.push(Assignment { column, value: self.expr(cell) });
                }
            }
            _ => {}
        }
        self.scope().visible = visible;
        let block = self.block();
        block.other.extend(condition.iter().chain(inserted.iter().map(|cell| &cell.value)).cloned());
        if !matches!(clause.action, ast::MergeAction::DoNothing { .. }) {
            block.whens.push(When { rows, condition, assignments: first..block.assignments.len(), inserted });
        }
    }

    fn assignments(&mut self, assignments: &[ast::Assignment], targets: &[SourceId]) -> Vec<Assignment> {
        let mut lowered = Vec::new();
        for assignment in assignments {
            let value = self.expr(&assignment.value);
            let names = match &assignment.target {
                ast::AssignmentTarget::ColumnName(name) => std::slice::from_ref(name),
                ast::AssignmentTarget::Tuple(names) => names,
            };
            let is_row = value.kind == Kind::Row && value.args.len() == names.len();
            for (place, name) in names.iter().enumerate() {
                let value = if is_row { &value.args[place] } else { &value };
                lowered.push(Assignment { column: self.target_column(name, targets), value: value.clone() });
            }
        }
        lowered
    }

    /// A dot follows the table on MySQL, and precedes a field of the column on PostgreSQL.
    fn target_column(&mut self, name: &ast::ObjectName, targets: &[SourceId]) -> Option<ColumnRef> {
        let parts = idents(name);
        let (column, qualifiers) = if self.is_postgres() { (parts.first()?, &[][..]) } else { parts.split_last()? };
        let (column, qualified) = (self.name(column), self.find_source(qualifiers));
        let targets = if qualified.is_some() { qualified.as_slice() } else { targets };
        targets.iter().find_map(|&target| self.listed_column(target, &column))
    }
}
