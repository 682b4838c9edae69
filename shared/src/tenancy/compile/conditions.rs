//! The structure of conditions: AND, OR, what is never true, and the subqueries that count as joins.

use std::ops::Range;

use super::equalities::Equality;
use super::inwards::numbers_rows;
use super::outwards::Operand;
use super::{Compiled, Compiler, FrameId, Position};
use crate::capture::SlotKind;
use crate::model::{Block, BlockId, Comparison, Expr, Kind, Query, Role, cells};
use crate::tenancy::proof::{Branch, Cell, Obstacle};
use crate::tenancy::term::Never;

impl Compiler<'_> {
    /// A WHERE, an ON or a HAVING. `narrowed` has the cells of the rows that it can keep out.
    pub(super) fn filter(
        &mut self,
        frame: FrameId,
        filter: &Expr,
        position: &Position,
        narrowed: Range<Cell>,
    ) -> Compiled {
        let first = self.proof.cells;
        self.condition(frame, filter, position)?;
        for cells in [narrowed, first..self.proof.cells] {
            let never = self.never(frame, filter);
            self.conditions.voids.extend(never.map(|never| (never, cells)));
        }
        Ok(())
    }

    /// One of several conditions of which any may hold.
    pub(super) fn branch(&mut self, frame: FrameId, condition: &Expr, position: &Position) -> Compiled<Branch> {
        let (first, position) = (self.proof.cells, Position { is_in_or: true, ..position.clone() });
        let conditions = self.apart(|compiler| compiler.condition(frame, condition, &position))?;
        Ok(Branch { conditions, never: self.never(frame, condition), own_cells: first..self.proof.cells })
    }

    fn condition(&mut self, frame: FrameId, condition: &Expr, position: &Position) -> Compiled {
        match condition.kind {
            Kind::And | Kind::Is(true) => {
                condition.args.iter().try_for_each(|conjunct| self.condition(frame, conjunct, position))
            }
            Kind::Or => {
                let branches = condition.args.iter().map(|branch| self.branch(frame, branch, position));
                let branches = branches.collect::<Compiled<_>>()?;
                self.conditions.choices.push(branches);
                Ok(())
            }
            _ => self.test(frame, condition, position),
        }
    }

    fn test(&mut self, frame: FrameId, test: &Expr, position: &Position) -> Compiled {
        let query = self.query(frame);
        if let Kind::Exists(block) | Kind::InQuery(block) = test.kind {
            let position = if acts_as_join(query, &query[block]) { position.clone() } else { position.walled() };
            self.inner(frame, block, position)?;
        }
        for block in test.walk().filter_map(Expr::subquery) {
            self.inner(frame, block, position.walled())?;
        }
        let is_null_safe = test.kind == Kind::Compare(Comparison::NullSafeEqual);
        let equality = &Equality { position, is_null_safe, span: self.span(frame, &test.span) };
        // What a subquery lost is that subquery's concern.
        let lost_a_part = query.dropped.iter().any(|dropped| test.span.contains(&dropped.start))
            && test.walk().all(|part| part.subquery().is_none());
        match (&test.kind, &*test.args) {
            _ if lost_a_part || test.kind == Kind::Opaque => {
                self.near_miss(frame, test, Obstacle::NotUnderstood, equality)
            }
            (Kind::Compare(Comparison::Equal | Comparison::NullSafeEqual) | Kind::In, [left, right]) => {
                self.equate_rows(&self.operands(frame, left), &self.operands(frame, right), equality)
            }
            (Kind::InQuery(block), [subject]) => {
                let outputs = self.outputs(frame, *block, Operand::Filtered);
                self.equate_rows(&self.operands(frame, subject), &outputs, equality)
            }
            (Kind::InArray, [_, array]) if self.is_array_in_string(frame, array) => {
                self.near_miss(frame, &test.args[0], Obstacle::ArrayInString, equality)
            }
            (Kind::In | Kind::InArray, [subject, items @ ..]) => {
                let items: Vec<_> = items.iter().map(|item| self.operands(frame, item)).collect();
                self.equate_with_any(&self.operands(frame, subject), &items, equality)
            }
            _ => self.near_miss(frame, test, Obstacle::NoEquality, equality),
        }
    }

    /// The parts of a row or of a subquery's row, or else the expression itself.
    pub(super) fn operands<'e>(&self, frame: FrameId, expr: &'e Expr) -> Vec<Operand<'e>> {
        match expr.kind {
            Kind::Subquery(block) => self.outputs(frame, block, Operand::Output),
            _ => cells(expr).iter().map(|cell| Operand::Expr(frame, cell)).collect(),
        }
    }

    fn outputs<'e>(
        &self,
        frame: FrameId,
        block: BlockId,
        operand: fn(FrameId, usize) -> Operand<'e>,
    ) -> Vec<Operand<'e>> {
        let inner = self.frames[frame].inner.get(&block);
        let places = 0..self.query(frame)[block].outputs.len();
        inner.into_iter().flat_map(|&inner| places.clone().map(move |place| operand(inner, place))).collect()
    }

    /// Only FALSE and an equality of two integer literals are folded, since what was bound may differ next time.
    fn never(&mut self, frame: FrameId, condition: &Expr) -> Option<Never> {
        let slots = &self.frames[frame].text.shape.slots;
        let literal = |expr: &Expr, kind| match expr.kind {
            Kind::Slot(slot) if slots[slot].kind == kind => Some(slot),
            _ => None,
        };
        match (&condition.kind, &*condition.args) {
            (Kind::And, parts) => {
                let parts: Vec<_> = parts.iter().filter_map(|part| self.never(frame, part)).collect();
                (!parts.is_empty()).then_some(Never::Any(parts))
            }
            (Kind::Or, parts) => {
                parts.iter().map(|part| self.never(frame, part)).collect::<Option<_>>().map(Never::All)
            }
            (Kind::Compare(Comparison::Equal), [left, right]) => {
                let (left, right) = (literal(left, SlotKind::Number)?, literal(right, SlotKind::Number)?);
                Some(Never::Unequal(self.slot(frame, left), self.slot(frame, right)))
            }
            _ => literal(condition, SlotKind::Keyword).map(|slot| Never::False(self.slot(frame, slot))),
        }
    }
}

/// Whether an EXISTS or IN with a row implies that its own conditions hold, for the outer row too.
///
/// A LIMIT does not change that for EXISTS, where Django always writes one. Any call may be an aggregate of the
/// user's, and so may a subquery hold one.
fn acts_as_join(query: &Query, block: &Block) -> bool {
    let may_aggregate = |part: &Expr| matches!(part.kind, Kind::Call(_) | Kind::Subquery(_) | Kind::Opaque);
    let is_paged = block.limit.is_some() || block.offset.is_some() || numbers_rows(query, block);
    let results = block.outputs.iter().map(|output| &output.expr).chain(block.order_by.iter().map(|key| &key.expr));
    !block.is_aggregated()
        && block.window_keys.is_empty()
        && (block.role == Role::Exists || !is_paged)
        && !results.chain(&block.distinct_on).flat_map(Expr::walk).any(may_aggregate)
}
