//! New rows, assignments to the tenant column, upserts and MERGE.

use std::rc::Rc;

use super::inwards::has_known_place;
use super::outwards::Operand;
use super::{Compiled, Compiler, FrameId, Rows};
use crate::model::{
    Assignment, BlockId, BlockKind, ColumnRef, Expr, Insert, Join, JoinKind, Kind, OnConflict, Query, When, WhenRows,
};
use crate::schema::{Column, PolicyCommand};
use crate::tenancy::proof::{Comparison, Demand, DemandKind, Obstacle, Origin, Place, Step, Unless, Usage};
use crate::tenancy::protection::{Domain, column_named};

impl<'a> Compiler<'a> {
    /// The occurrence and column that a write to this column goes to, through any views.
    fn written(&self, frame: FrameId, column: ColumnRef) -> Option<(usize, usize)> {
        match self.source(frame, column.source)?.1.rows {
            Rows::Protected(occurrence) => Some((occurrence, column.index)),
            Rows::Block(view) => self.written(view, self.frames[view].block.outputs.get(column.index)?.expr.column()?),
            Rows::Recursive(_) | Rows::Other => None,
        }
    }

    /// The occurrence that gets the rows that are inserted with these columns.
    fn inserted_into(&self, frame: FrameId, columns: impl Iterator<Item = Option<ColumnRef>>) -> Option<usize> {
        let first = self.frames[frame].block.targets.first().map(|&source| ColumnRef { source, index: 0 });
        columns.chain([first]).find_map(|column| Some(self.written(frame, column?)?.0))
    }

    fn demand(&mut self, occurrence: usize, kind: DemandKind, command: Option<PolicyCommand>) -> Compiled {
        let checked = command.map(|command| self.check(occurrence, command)).transpose()?.flatten();
        let span = self.proof.occurrences[occurrence].span.clone();
        self.proof.demands.push(Demand { occurrence, kind, checked, span });
        Ok(())
    }

    pub(super) fn assignments(&mut self, frame: FrameId, assignments: &[Assignment]) -> Compiled {
        for (index, Assignment { column, value }) in assignments.iter().enumerate() {
            let Some((occurrence, column)) = column.and_then(|column| self.written(frame, column)) else { continue };
            if self.proof.occurrences[occurrence].protection.tenant_column == Some(column) {
                // Each column of `SET (a, b) = (SELECT ...)` has the whole subquery for its value.
                let shares = |earlier: &&Assignment| value.subquery().is_some() && earlier.value.kind == value.kind;
                let place = assignments[..index].iter().filter(shares).count();
                let operand = self.operands(frame, value).get(place).copied().unwrap_or(Operand::Expr(frame, value));
                let origins = self.origins_of_all(&[operand], &Domain::Tenant)?;
                self.demand(occurrence, DemandKind::Assignment(origins), Some(PolicyCommand::Update))?;
                self.proof.demands.last_mut().into_iter().for_each(|demand| demand.span = value.span.clone());
            }
        }
        Ok(())
    }

    pub(super) fn insert(&mut self, frame: FrameId) -> Compiled {
        let (query, block, position) =
            (self.query(frame), self.frames[frame].block, self.frames[frame].position.clone());
        let (Some(insert), &[target]) = (&block.insert, &block.targets[..]) else { return Ok(()) };
        // No row of the target is read, so a view's conditions are nothing to it.
        let first = self.proof.occurrences.len();
        self.apart(|compiler| compiler.add_source(frame, &query[target], Vec::new(), Some(Usage::Unread)))?;
        self.proof.occurrences[first..].iter_mut().for_each(|occurrence| occurrence.usage = Usage::Unread);
        insert.source.map(|rows| self.inner(frame, rows, position.walled())).transpose()?;

        if let Some(occurrence) = self.inserted_into(frame, insert.columns.iter().copied()) {
            let given = |compiler: &mut Self, column| compiler.inserted(frame, insert, (occurrence, column));
            self.new_row(occurrence, !is_fixture(query, insert), given)?;
            if matches!(insert.on_conflict, OnConflict::Update | OnConflict::Replace) {
                self.upsert(frame, insert, occurrence)?;
            }
        }
        self.other_subqueries(frame)?;
        self.assignments(frame, &block.assignments)
    }

    /// What an INSERT gives that column of an occurrence.
    fn inserted(&mut self, frame: FrameId, insert: &Insert, column: (usize, usize)) -> Compiled<Vec<Origin>> {
        let place = insert.columns.iter().position(|own| own.and_then(|own| self.written(frame, own)) == Some(column));
        let Some((place, rows)) = place.zip(insert.source) else { return Ok(vec![Origin::Default]) };
        let (block, rows) = (&self.query(frame)[rows], self.frames[frame].inner[&rows]);
        if !has_known_place(block, place) {
            return Ok(vec![Origin::Unproved(Obstacle::NoValue)]);
        }
        let is_given = place < block.outputs.len();
        if is_given {
            self.origins_of_all(&[Operand::Output(rows, place)], &Domain::Tenant)
        } else {
            Ok(vec![Origin::Default])
        }
    }

    fn new_row(
        &mut self,
        occurrence: usize,
        names_tenant: bool,
        given: impl Fn(&mut Self, usize) -> Compiled<Vec<Origin>>,
    ) -> Compiled {
        let (protection, mut columns) = (self.proof.occurrences[occurrence].protection.clone(), Vec::new());
        for column in protection.owner_columns() {
            let (mut origins, has_default) =
                (given(self, column)?, self.gives_tenant(&protection.table.columns[column]));
            origins.retain(|origin| !(has_default && matches!(origin, Origin::Default)));
            columns.push(origins);
        }
        let names_tenant = names_tenant && protection.tenant_column.is_some();
        self.demand(occurrence, DemandKind::NewRow { columns, names_tenant }, Some(PolicyCommand::Insert))
    }

    /// Its default is an allowed function, or a new number, as in the table of the tenants themselves.
    fn gives_tenant(&self, column: &Column) -> bool {
        let default = column.default.as_ref().and_then(|sql| Query::build(sql, &[], &[]).ok());
        let output = default.as_ref().and_then(|query| query.root()?.outputs.first());
        let uncast = output.and_then(|output| output.expr.walk().find(|part| !matches!(part.kind, Kind::Cast(_))));
        column.auto_increment || matches!(uncast.map(|expr| &expr.kind), Some(Kind::Call(name)) if self.allows(name))
    }

    fn upsert(&mut self, frame: FrameId, insert: &Insert, occurrence: usize) -> Compiled {
        let (position, protection) =
            (self.frames[frame].position.clone(), self.proof.occurrences[occurrence].protection.clone());
        let (table, owners) = (&protection.table, protection.owner_columns());
        self.proof.occurrences[occurrence].usage = Usage::Conflicting;
        self.policies(occurrence, true, &position)?;
        let key = insert.conflict_key.iter().filter_map(|&column| Some(self.written(frame, column)?.1));
        let key: Vec<_> = key.collect();
        // On MySQL the demands below leave no other way to a conflict.
        if let Some(&owner) = owners.iter().find(|owner| !self.is_postgres || key.contains(owner)) {
            let origins = vec![self.proposed_value(frame, insert, (occurrence, owner))?];
            let comparison = Comparison { family: table.columns[owner].family, ..Comparison::default() };
            let (target, (gates, rejects, obstacle, is_in_or, span)) =
                (self.proof.occurrences[occurrence].fenced, Default::default());
            self.conditions.steps.push(Rc::new(Step {
                origins,
                target,
                comparison,
                gates,
                rejects,
                obstacle,
                is_in_or,
                span,
            }));
        }
        if self.is_postgres {
            let fenced = self.proof.occurrences[occurrence].fenced;
            insert
                .conflict_filter
                .iter()
                .try_for_each(|filter| self.filter(frame, filter, &position, fenced..fenced + 1))?;
            let names: Vec<_> = key.iter().map(|&column| protection.column_name(column)).collect();
            let key = format!("({})", names.join(", "));
            return self.demand(occurrence, DemandKind::Conflict { key, unless: Unless::Fenced }, None);
        }
        for index in table.indexes.iter().filter(|index| index.unique) {
            let whole = index.keys.iter().filter(|key| key.prefix.is_none());
            let columns: Vec<_> = whole.filter_map(|key| column_named(table, key.column.as_ref()?)).collect();
            if !columns.iter().any(|column| owners.contains(column)) {
                let generated = columns.iter().find(|&&column| table.columns[column].auto_increment);
                let given = generated.map(|&column| self.inserted(frame, insert, (occurrence, column))).transpose()?;
                let kind =
                    DemandKind::Conflict { key: format!("\"{}\"", index.name), unless: Unless::Generated(given) };
                self.demand(occurrence, kind, None)?;
            }
        }
        Ok(())
    }

    fn proposed_value(&mut self, frame: FrameId, insert: &Insert, column: (usize, usize)) -> Compiled<Origin> {
        let given = self.inserted(frame, insert, column)?;
        Ok(Origin::Proposed(if let [Origin::Value(term)] = &given[..] { Some(term.clone()) } else { None }))
    }

    /// `EXCLUDED.t`, or MySQL's `VALUES(t)` and `new.t`, where `t` gives the new row its tenant.
    pub(super) fn proposed(&mut self, frame: FrameId, expr: &Expr, domain: &Domain) -> Compiled<Option<Origin>> {
        let block = self.frames[frame].block;
        let Some(insert) = &block.insert else { return Ok(None) };
        let column = match (&expr.kind, &*expr.args) {
            (Kind::Call(name), [column]) if name == "values" => column.column(),
            (Kind::Variable(name), _) => name.split_once('.').and_then(|(row, column)| {
                let source = *block
                    .targets
                    .first()
                    .filter(|_| insert.proposed_as.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(row)))?;
                Some(ColumnRef { source, index: column_named(self.query(frame)[source].table()?, column)? })
            }),
            _ => None,
        };
        let is_owner = |&(occurrence, column): &(usize, usize)| {
            let protection = &self.proof.occurrences[occurrence].protection;
            protection.owner_columns().contains(&column) && protection.domains(column).contains(domain)
        };
        let owner = column.and_then(|column| self.written(frame, column)).filter(is_owner);
        owner.map(|owner| self.proposed_value(frame, insert, owner)).transpose()
    }

    /// The target is joined to the source, whose unmatched rows count only if a clause inserts them.
    pub(super) fn merge(&mut self, frame: FrameId) -> Compiled {
        let (block, position) = (self.frames[frame].block, self.frames[frame].position.clone());
        let Some((own, lower)) = block.joins.split_last() else { return Ok(()) };
        let has = |rows| block.whens.iter().any(|when| when.rows == rows);
        let kind = if has(WhenRows::OnlyInSource) { JoinKind::Right } else { JoinKind::Inner };
        let joins: Vec<_> = lower.iter().cloned().chain([Join { kind, ..own.clone() }]).collect();
        // What a MERGE sees of its target is what a SELECT would.
        let first = self.proof.occurrences.len();
        self.joins(frame, &joins, &vec![None; block.sources.len()])?;
        let target = self.inserted_into(frame, block.assignments.iter().map(|assignment| assignment.column));
        target
            .into_iter()
            .filter(|&target| target >= first)
            .for_each(|target| self.proof.occurrences[target].usage = Usage::Updated);

        let conditions =
            block.whens.iter().map(|when| when.condition.as_ref().filter(|_| when.rows == WhenRows::Matched));
        if let Some(conditions) = conditions.collect::<Option<Vec<_>>>() {
            let branches = conditions.into_iter().map(|condition| self.branch(frame, condition, &position));
            let branches = branches.collect::<Compiled<_>>()?;
            self.conditions.choices.push(branches);
        }
        let (unmatched, others): (Vec<_>, Vec<_>) =
            block.whens.iter().partition(|when| when.rows == WhenRows::OnlyInTarget);
        unmatched.into_iter().try_for_each(|when| self.not_matched_by_source(frame, when))?;
        self.other_subqueries(frame)?;
        for when in others {
            self.assignments(frame, &block.assignments[when.assignments.clone()])?;
            let target = self.inserted_into(frame, when.inserted.iter().map(|cell| cell.column));
            let Some(occurrence) = target.filter(|_| when.rows == WhenRows::OnlyInSource) else { continue };
            self.new_row(occurrence, true, |compiler, column| {
                let is_own = |cell: &&Assignment| {
                    cell.column.and_then(|own| compiler.written(frame, own)) == Some((occurrence, column))
                };
                let Some(cell) = when.inserted.iter().find(is_own) else { return Ok(vec![Origin::Default]) };
                compiler.origins_of_all(&[Operand::Expr(frame, &cell.value)], &Domain::Tenant)
            })?;
        }
        Ok(())
    }

    /// These are the target's rows that ON does not limit, so they are another occurrence.
    fn not_matched_by_source(&mut self, merge: FrameId, when: &When) -> Compiled {
        let (text, block, position) =
            (self.frames[merge].text.clone(), self.frames[merge].block, self.frames[merge].position.clone());
        let frame = self.frame(&text, block, None, position.clone())?;
        let (first, first_cell) = (self.proof.occurrences.len(), self.proof.cells);
        block.targets.iter().try_for_each(|&target| self.add_source(frame, &text.query[target], Vec::new(), None))?;
        if let Some(occurrence) = self.proof.occurrences.get_mut(first) {
            let usage = if when.assignments.is_empty() { Usage::Deleted } else { Usage::Updated };
            (occurrence.usage, occurrence.place) = (usage, Place::NotMatchedBySource);
        }
        let cells = first_cell..self.proof.cells;
        when.condition.iter().try_for_each(|condition| self.filter(frame, condition, &position, cells.clone()))?;
        let assignments = &block.assignments[when.assignments.clone()];
        for subquery in assignments.iter().flat_map(|assignment| assignment.value.walk()).filter_map(Expr::subquery) {
            self.inner(frame, subquery, position.walled())?;
        }
        let compiled = self.frames[frame].inner.clone();
        self.frames[merge].inner.extend(compiled);
        self.assignments(frame, assignments)
    }
}

/// Its rows are VALUES, or are selected from VALUES alone, which is how SQLAlchemy keeps their order.
fn is_fixture(query: &Query, insert: &Insert) -> bool {
    let is_values = |block: BlockId| query[block].kind == BlockKind::Values;
    insert.source.is_none_or(|rows| match query[rows].sources[..] {
        [only] => query[only].derived().is_some_and(is_values),
        _ => is_values(rows),
    })
}
