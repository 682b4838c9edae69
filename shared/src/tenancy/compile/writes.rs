//! New rows, and assignments to the tenant column.

use super::inwards::has_known_place;
use super::outwards::Operand;
use super::{Compiled, Compiler, FrameId, Rows};
use crate::model::{Assignment, BlockId, BlockKind, ColumnRef, Insert, Kind, OnConflict, Query, Span};
use crate::schema::{Column, PolicyCommand};
use crate::tenancy::proof::{Demand, DemandKind, Obstacle, Occurrence, Origin, Usage};
use crate::tenancy::protection::{Domain, is_numeric};
use crate::tenancy::term::{Given, Term};

impl Compiler<'_> {
    /// The occurrence and column that a write to this column goes to, through any views.
    pub(super) fn written(&self, frame: FrameId, column: ColumnRef) -> Option<(usize, usize)> {
        match self.source(frame, column.source)?.1.rows {
            Rows::Protected(occurrence) => Some((occurrence, column.index)),
            Rows::Block(view) => self.written(view, self.frames[view].block.outputs.get(column.index)?.expr.column()?),
            Rows::Recursive(_) | Rows::Other => None,
        }
    }

    /// The occurrence that gets the rows that are inserted with these columns.
    pub(super) fn inserted_into(
        &self,
        frame: FrameId,
        columns: impl Iterator<Item = Option<ColumnRef>>,
    ) -> Option<usize> {
        let first = self.frames[frame].block.targets.first().map(|&source| ColumnRef { source, index: 0 });
        columns.chain([first]).find_map(|column| Some(self.written(frame, column?)?.0))
    }

    pub(super) fn demand(&mut self, occurrence: usize, kind: DemandKind) -> Compiled {
        self.demand_at(occurrence, kind, self.proof.occurrences[occurrence].span.clone())
    }

    fn demand_at(&mut self, occurrence: usize, kind: DemandKind, span: Span) -> Compiled {
        let checked = match kind {
            DemandKind::NewRow { .. } => self.check(occurrence, PolicyCommand::Insert)?,
            DemandKind::Assignment(_) => self.check(occurrence, PolicyCommand::Update)?,
            DemandKind::Conflict { .. } => None,
        };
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
                self.demand_at(occurrence, DemandKind::Assignment(origins), value.span.clone())?;
            }
        }
        Ok(())
    }

    pub(super) fn insert(&mut self, frame: FrameId) -> Compiled {
        let (query, block, position) =
            (self.query(frame), self.frames[frame].block, self.frames[frame].position.clone());
        let (Some(insert), &[target]) = (&block.insert, &block.targets[..]) else { return Ok(()) };
        // No row of the target is read, so a view's conditions are nothing to it.
        self.unread(|compiler| {
            compiler.apart(|compiler| compiler.add_source(frame, &query[target], Vec::new(), Some(Usage::Unread)))
        })?;
        insert.source.map(|rows| self.inner(frame, rows, position.walled())).transpose()?;

        if let Some(occurrence) = self.inserted_into(frame, insert.columns.iter().copied()) {
            let given = |compiler: &mut Self, column| compiler.inserted(frame, insert, (occurrence, column));
            self.new_row(occurrence, is_fixture(query, insert), given)?;
            if matches!(insert.on_conflict, OnConflict::Update | OnConflict::Replace) {
                self.upsert(frame, insert, occurrence)?;
            }
        }
        self.other_subqueries(frame)?;
        self.assignments(frame, &block.assignments)
    }

    /// What an INSERT gives that column of an occurrence.
    pub(super) fn inserted(
        &mut self,
        frame: FrameId,
        insert: &Insert,
        column: (usize, usize),
    ) -> Compiled<Vec<Origin>> {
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

    /// Where the tenant that an INSERT returns at that place comes from. None for any other output.
    pub(super) fn returned_tenant(&mut self, frame: FrameId, place: usize) -> Compiled<Option<Vec<Origin>>> {
        let block = self.frames[frame].block;
        let returned = block.outputs.get(place).and_then(|output| self.written(frame, output.expr.column()?));
        let (Some(insert), Some((index, column))) = (&block.insert, returned) else { return Ok(None) };
        let Occurrence { protection, usage, .. } = self.proof.occurrences[index].clone();
        if protection.tenant_column != Some(column) {
            return Ok(None);
        }
        let facts = &protection.table.columns[column];
        let default = Term { given: Given::Symbol(format!("default {index}"), Vec::new()), cast_to_number: None };
        let mut origins = self.inserted(frame, insert, (index, column))?;
        if self.gives_tenant(facts) {
            let defaults = origins.iter_mut().filter(|origin| matches!(origin, Origin::Default));
            defaults.for_each(|origin| *origin = Origin::Value(default.clone()));
        }
        origins
            .extend((usage == Usage::Conflicting).then(|| Origin::Occurrence { index, is_number: is_numeric(facts) }));
        Ok(Some(origins))
    }

    pub(super) fn new_row(
        &mut self,
        occurrence: usize,
        is_fixture: bool,
        given: impl Fn(&mut Self, usize) -> Compiled<Vec<Origin>>,
    ) -> Compiled {
        let (protection, mut columns) = (self.proof.occurrences[occurrence].protection.clone(), Vec::new());
        for column in protection.owner_columns() {
            let (mut origins, has_default) =
                (given(self, column)?, self.gives_tenant(&protection.table.columns[column]));
            origins.retain(|origin| !(has_default && matches!(origin, Origin::Default)));
            columns.push(origins);
        }
        self.demand(occurrence, DemandKind::NewRow { columns, is_fixture })
    }

    /// Its default is an allowed function, or a new number, as in the table of the tenants themselves.
    fn gives_tenant(&self, column: &Column) -> bool {
        let default = column.default.as_ref().and_then(|sql| Query::build(sql, &[], &[]).ok());
        let output = default.as_ref().and_then(|query| query.root()?.outputs.first());
        let uncast = output.and_then(|output| output.expr.walk().find(|part| !matches!(part.kind, Kind::Cast(_))));
        column.auto_increment || matches!(uncast.map(|expr| &expr.kind), Some(Kind::Call(name)) if self.allows(name))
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
