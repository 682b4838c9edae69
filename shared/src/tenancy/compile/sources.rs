//! A block's sources, and which of them each of its conditions can fence.

use std::ops::Range;
use std::rc::Rc;

use super::{Compiled, Compiler, Enclosure, FrameId, Joined, Position, Rows, Text};
use crate::model::{Block, BlockId, BlockKind, Join, JoinKind, Role, Source, SourceId};
use crate::schema::{Table, TableKind};
use crate::tenancy::proof::{Cell, Obstacle, Occurrence, Place, Usage};
use crate::tenancy::protection::{Domain, Protection, unique_columns};

/// The cell of a join's nullable side, and that side's places in the block's sources.
type Padding = (Cell, Range<usize>);

impl<'a> Compiler<'a> {
    /// `usage` is what the statement does to this block's rows, if it writes through a view.
    pub(super) fn fill(&mut self, frame: FrameId, usage: Option<Usage>) -> Compiled {
        let block = self.frames[frame].block;
        self.deeper(|compiler| {
            match block.kind {
                BlockKind::Insert => return compiler.insert(frame),
                BlockKind::Merge => return compiler.merge(frame),
                _ => compiler.rows(frame, usage)?,
            }
            compiler.other_subqueries(frame)?;
            compiler.assignments(frame, &block.assignments)
        })
    }

    fn rows(&mut self, frame: FrameId, usage: Option<Usage>) -> Compiled {
        let (block, position) = (self.frames[frame].block, self.frames[frame].position.clone());
        for &arm in block.arms() {
            self.inner(frame, arm, position.walled())?;
        }
        let own_usage = if block.kind == BlockKind::Delete { Usage::Deleted } else { Usage::Updated };
        let usage_of = |source| if block.targets.contains(&source) { Some(own_usage) } else { usage };
        let usages: Vec<_> = block.sources.iter().map(|&source| usage_of(source)).collect();
        let cells = self.joins(frame, &block.joins, &usages)?;
        // MySQL's HAVING may name these, and they must not be taken for a part of one of its branches.
        for subquery in self.subqueries(frame)?.into_iter().filter(|subquery| subquery.in_select_list) {
            self.inner(frame, subquery.id, position.walled())?;
        }
        if let Some(filter) = &block.filter {
            self.filter(frame, filter, &position, cells.clone())?;
        }
        let having = position.within([Enclosure::Having(frame)]);
        block.having.iter().try_for_each(|condition| self.filter(frame, condition, &having, cells.clone()))
    }

    /// Adds the block's sources and their ONs, and returns the cells of them all.
    pub(super) fn joins(&mut self, frame: FrameId, joins: &[Join], usages: &[Option<Usage>]) -> Compiled<Range<Cell>> {
        let (query, block) = (self.query(frame), self.frames[frame].block);
        self.spend(joins.len() * block.sources.len() / 16)?;
        let paddings: Vec<Vec<Padding>> = joins
            .iter()
            .map(|join| nullable_sides(join).into_iter().map(|side| (self.cell(), side)).collect())
            .collect();
        // Those of the joins from `first` on that may pad all of these sources.
        let padded_by = |sources: &Range<usize>, first: usize| {
            let outermost_first = paddings[first..].iter().rev().flatten();
            let around = outermost_first.filter(|(_, side)| side.start <= sources.start && sources.end <= side.end);
            around.map(|(cell, _)| *cell).collect::<Vec<_>>()
        };
        let mut starts = vec![self.proof.cells];
        for (place, (&source, &usage)) in block.sources.iter().zip(usages).enumerate() {
            self.add_source(frame, &query[source], padded_by(&(place..place + 1), 0), usage)?;
            starts.push(self.proof.cells);
        }
        self.calls(frame)?;
        let all = starts[0]..self.proof.cells;
        for (index, join) in joins.iter().enumerate() {
            let Some(on) = &join.on else { continue };
            let both = join.left.start..join.right.end;
            let (narrowed, own) = match &paddings[index][..] {
                [] => (both.clone(), None),
                [(cell, side)] => (side.clone(), Some(Enclosure::Nullable(*cell))),
                _ => (0..0, Some(Enclosure::Wall(Obstacle::FullJoin))),
            };
            let around = padded_by(&both, index + 1).into_iter().map(Enclosure::Nullable);
            let position = self.frames[frame].position.within(around.chain(own));
            self.filter(frame, on, &position, starts[narrowed.start]..starts[narrowed.end])?;
        }
        Ok(all)
    }

    pub(super) fn add_source(
        &mut self,
        frame: FrameId,
        source: &'a Source,
        padded_by: Vec<Cell>,
        usage: Option<Usage>,
    ) -> Compiled {
        let position = self.frames[frame].position.within(padded_by.iter().copied().map(Enclosure::Nullable));
        let rows = match (source.table(), source.derived()) {
            (Some(view), _) if view.kind == TableKind::View => self.view(frame, source, view, &position, usage)?,
            (Some(table), _) => match self.protection(table) {
                Some(protection) => {
                    let index = self.occurrence(frame, source, table, protection, usage.unwrap_or(Usage::Read));
                    let place = &mut self.proof.occurrences[index].place;
                    if !padded_by.is_empty() && matches!(place, Place::Where | Place::Subquery) {
                        *place = Place::OuterJoin;
                    }
                    let is_read = usage.is_none() || is_read_by(self.frames[frame].block, source.id);
                    self.policies(index, is_read, &position)?;
                    Rows::Protected(index)
                }
                None => Rows::Other,
            },
            (_, Some(block)) => self.derived(frame, block, &position, usage)?,
            _ => Rows::Other,
        };
        self.frames[frame].sources.insert(source.id, Joined { rows, padded_by });
        Ok(())
    }

    fn derived(&mut self, frame: FrameId, block: BlockId, position: &Position, usage: Option<Usage>) -> Compiled<Rows> {
        let (text, block) = (self.frames[frame].text.clone(), &self.query(frame)[block]);
        if let Some(own) = self.lineage(frame).find(|&outer| self.frames[outer].block.id == block.id) {
            return Ok(Rows::Recursive(own));
        }
        if block.is_write() {
            return Ok(self.modifying.get(&block.id).map_or(Rows::Other, |&own| Rows::Block(own)));
        }
        let own = self.frame(&text, block, Some(frame), position.walled())?;
        self.fill(own, usage)?;
        Ok(Rows::Block(own))
    }

    fn view(
        &mut self,
        frame: FrameId,
        source: &Source,
        view: &'a Rc<Table>,
        position: &Position,
        usage: Option<Usage>,
    ) -> Compiled<Rows> {
        let (Some(sql), Some(query)) = (&view.definition, self.definitions.views.get(&Rc::as_ptr(view))) else {
            return Err(format!("the definition of the view \"{}\" could not be read", view.name));
        };
        let outer = self.frames[frame].text.entry.clone();
        let entry =
            outer.clone().unwrap_or((source.span.clone(), Place::View { name: view.name.clone(), column: None }));
        let text = Text {
            literals: self.literals(&sql.values),
            view: Some(view),
            entry: Some(entry),
            routine: self.frames[frame].text.routine,
            ..Text::new(query, &sql.shape)
        };
        let own = self.frame(&Rc::new(text), &query.blocks[0], None, position.walled())?;
        self.fill(own, usage)?;
        for (place, column) in view.columns.iter().enumerate().filter(|_| outer.is_none()) {
            for target in self.targets_of_output(own, place)? {
                let occurrence = &mut self.proof.occurrences[target.occurrence];
                let is_tenant = occurrence.protection.domains(target.column).contains(&Domain::Tenant);
                if is_tenant && target.obstacle.is_none() {
                    let column = Some((source.alias.clone(), column.name.clone()));
                    occurrence.place = Place::View { name: view.name.clone(), column };
                }
            }
        }
        Ok(Rows::Block(own))
    }

    fn occurrence(
        &mut self,
        frame: FrameId,
        source: &Source,
        table: &'a Rc<Table>,
        protection: Rc<Protection>,
        usage: Usage,
    ) -> usize {
        let mut keys: Vec<_> =
            table.indexes.iter().filter_map(|index| unique_columns(table, index)).flatten().collect();
        keys.extend(protection.via.iter().map(|via| via.0).chain(protection.keys.iter().map(|key| key.0)));
        keys.sort_unstable();
        keys.dedup();
        keys.retain(|&column| Some(column) != protection.tenant_column);
        let text = self.frames[frame].text.clone();
        let occurrence = Occurrence {
            usage,
            fenced: self.cell(),
            pins: keys.into_iter().map(|column| (column, self.cell())).collect(),
            attempts: Vec::new(),
            alias: source.alias.clone(),
            span: self.span(frame, &source.span),
            place: text.entry.as_ref().map_or(Place::of(self.frames[frame].block), |(_, place)| place.clone()),
            routine: text.routine.map(Rc::from),
            row_security: None,
            protection,
        };
        self.proof.occurrences.push(occurrence);
        self.named.push((table, text));
        self.proof.occurrences.len() - 1
    }

    /// The use of an arm, a subquery or an INSERT's rows, which is compiled the first time that it is asked for.
    pub(super) fn inner(&mut self, frame: FrameId, block: BlockId, position: Position) -> Compiled<FrameId> {
        if let Some(&known) = self.frames[frame].inner.get(&block) {
            return Ok(known);
        }
        let text = self.frames[frame].text.clone();
        let own = self.frame(&text, &text.query[block], Some(frame), position)?;
        self.frames[frame].inner.insert(block, own);
        self.fill(own, None)?;
        Ok(own)
    }

    fn subqueries(&mut self, frame: FrameId) -> Compiled<Vec<&'a Block>> {
        let (query, parent) = (self.query(frame), Some(self.frames[frame].block.id));
        self.spend(query.blocks.len() / 64)?;
        let is_subquery = |block: &&Block| matches!(block.role, Role::Exists | Role::In | Role::Scalar);
        Ok(query.blocks.iter().filter(|block| block.parent == parent).filter(is_subquery).collect())
    }

    /// Those that no condition has compiled, wherever they stand.
    pub(super) fn other_subqueries(&mut self, frame: FrameId) -> Compiled {
        let position = self.frames[frame].position.walled();
        self.subqueries(frame)?
            .into_iter()
            .try_for_each(|block| self.inner(frame, block.id, position.clone()).map(drop))
    }
}

impl Place {
    fn of(block: &Block) -> Place {
        match block.kind {
            BlockKind::Merge => Place::Merge,
            _ if block.parent.is_some() && block.role != Role::InsertSource => Place::Subquery,
            _ => Place::Where,
        }
    }
}

fn nullable_sides(join: &Join) -> Vec<Range<usize>> {
    match join.kind {
        JoinKind::Left => vec![join.right.clone()],
        JoinKind::Right => vec![join.left.clone()],
        JoinKind::Full => vec![join.left.clone(), join.right.clone()],
        JoinKind::Comma | JoinKind::Cross | JoinKind::Inner => Vec::new(),
    }
}

/// Whether a write looks at its target's columns. A view's own select list is not the write's.
pub(super) fn is_read_by(block: &Block, target: SourceId) -> bool {
    block.is_write() && block.expressions().any(|expr| expr.mentions(target))
}
