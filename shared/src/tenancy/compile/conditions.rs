//! Conditions as steps: anchors, links, AND, OR, and the subqueries that count as joins.

use std::ops::Range;
use std::rc::Rc;

use super::inwards::Target;
use super::outwards::Operand;
use super::{Compiled, Compiler, FrameId, Position};
use crate::capture::SlotKind;
use crate::model::{self, Block, BlockId, Expr, Kind, Role, Span, cells};
use crate::schema::TypeFamily;
use crate::tenancy::proof::{Branch, Cell, Comparison, LazyLoad, Obstacle, Origin, Step};
use crate::tenancy::protection::Domain;
use crate::tenancy::term::Never;

/// One equality, or one IN.
struct Equality<'e> {
    /// What it is equal to one of.
    others: &'e [Operand<'e>],
    is_null_safe: bool,
    is_in_or: bool,
    span: &'e Span,
}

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

    pub(super) fn condition(&mut self, frame: FrameId, condition: &Expr, position: &Position) -> Compiled {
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
            let position = if acts_as_join(&query[block]) { position.clone() } else { position.walled() };
            self.inner(frame, block, position)?;
        }
        for block in test.walk().filter_map(Expr::subquery) {
            self.inner(frame, block, position.walled())?;
        }
        let span = self.span(frame, &test.span);
        let is_whole = test.walk().any(|part| part.subquery().is_some())
            || !query.dropped.iter().any(|dropped| test.span.contains(&dropped.start));
        let is_null_safe = test.kind == Kind::Compare(model::Comparison::NullSafeEqual);
        let equate = |compiler: &mut Self, subject: Operand, others: &[Operand]| {
            let targets = compiler.targets(subject, position)?;
            let equality = Equality { others, is_null_safe, is_in_or: position.is_in_or, span: &span };
            targets.iter().try_for_each(|target| compiler.equate(target, &equality))
        };
        match (&test.kind, &*test.args) {
            _ if !is_whole => self.near_miss(frame, test, position, Obstacle::NotUnderstood),
            (Kind::Opaque, _) => self.near_miss(frame, test, position, Obstacle::NotUnderstood),
            (Kind::Compare(model::Comparison::Equal | model::Comparison::NullSafeEqual), [left, right]) => {
                let (left, right) = (self.operands(frame, left), self.operands(frame, right));
                self.pairs(left, right).try_for_each(|(one, other)| {
                    equate(self, one, &[other])?;
                    equate(self, other, &[one])
                })
            }
            (Kind::In | Kind::InArray, [subject, items @ ..]) => {
                let items: Vec<_> = items.iter().map(|item| self.operands(frame, item)).collect();
                let subjects = cells(subject);
                if items.iter().any(|item| item.len() != subjects.len()) {
                    return Ok(());
                }
                for (place, subject) in subjects.iter().enumerate() {
                    let others: Vec<_> = items.iter().map(|item| item[place]).collect();
                    equate(self, Operand::Expr(frame, subject), &others)?;
                    if let (Kind::In, &[only]) = (&test.kind, &others[..]) {
                        equate(self, only, &[Operand::Expr(frame, subject)])?;
                    }
                }
                Ok(())
            }
            (Kind::InQuery(block), [subject]) => {
                let (subjects, outputs) =
                    (self.operands(frame, subject), self.outputs(frame, *block, Operand::Filtered));
                self.pairs(subjects, outputs).try_for_each(|(one, other)| {
                    equate(self, one, &[other])?;
                    equate(self, other, &[one])
                })
            }
            _ => self.near_miss(frame, test, position, Obstacle::NoEquality),
        }
    }

    fn pairs<'e>(
        &self,
        left: Vec<Operand<'e>>,
        right: Vec<Operand<'e>>,
    ) -> impl Iterator<Item = (Operand<'e>, Operand<'e>)> + use<'e> {
        let count = if left.len() == right.len() { left.len() } else { 0 };
        left.into_iter().zip(right).take(count)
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

    /// Notes a test of a tenant column that proves nothing.
    fn near_miss(&mut self, frame: FrameId, test: &Expr, position: &Position, obstacle: Obstacle) -> Compiled {
        let span = self.span(frame, &test.span);
        for target in self.targets(Operand::Expr(frame, test), position)? {
            if self.proof.occurrences[target.occurrence].protection.tenant_column == Some(target.column) {
                let equality = Equality { others: &[], is_null_safe: false, is_in_or: false, span: &span };
                self.attempt(&target, vec![Origin::Unproved(obstacle.clone())], &equality)?;
            }
        }
        Ok(())
    }

    fn equate(&mut self, target: &Target, equality: &Equality) -> Compiled {
        let occurrence = &self.proof.occurrences[target.occurrence];
        let (protection, pin) =
            (occurrence.protection.clone(), occurrence.pins.iter().find(|pin| pin.0 == target.column));
        let (pin, domains) = (pin.map(|(_, cell)| *cell), protection.domains(target.column));
        let is_via = protection.via.iter().any(|(column, _)| *column == target.column);
        for domain in &domains {
            let (first_slot, mut origins) = (self.proof.slots.len(), self.origins_of_all(equality.others, domain)?);
            if let Domain::Key(key) = domain {
                let is_trusted = self.tenant.trust_loaded_parents
                    && is_via
                    && protection.via.contains(&(target.column, Some(key.clone())));
                origins = origins
                    .into_iter()
                    .map(|origin| self.of_key(origin, is_trusted.then(|| key.label()), target))
                    .collect();
                self.proof.slots.truncate(first_slot);
            }
            origins.iter_mut().for_each(|origin| self.restrict_link(origin, target, equality));
            self.attempt(target, origins, equality)?;
        }
        if let Some(pin) = pin {
            self.pin(target, pin, equality)?;
        }
        let is_join = matches!(equality.others, [Operand::Expr(_, other)] if other.column().is_some());
        if domains.is_empty() && is_join {
            self.attempt(target, vec![Origin::Unproved(Obstacle::PlainJoin)], equality)?;
        }
        Ok(())
    }

    /// A key's value is no tenant, but may be one whose row was loaded before.
    fn of_key(&mut self, origin: Origin, trusted: Option<Rc<str>>, target: &Target) -> Origin {
        match (origin, trusted) {
            (Origin::Value(term), Some(key)) => {
                self.proof.lazy_loads.push(LazyLoad { key, term, family: self.family(target) });
                Origin::Loaded(self.proof.lazy_loads.len() - 1)
            }
            (Origin::Value(_) | Origin::Unproved(Obstacle::Function(_)), _) => Origin::Unproved(Obstacle::NoValue),
            (Origin::Unproved(_), _) => Origin::Unproved(Obstacle::PlainJoin),
            (origin, _) => origin,
        }
    }

    /// A link is no better than a value: it may be NULL, and on MySQL a number.
    fn restrict_link(&self, origin: &mut Origin, target: &Target, equality: &Equality) {
        let is_number = |other: usize| {
            let protection = &self.proof.occurrences[other].protection;
            let family = protection.tenant_column.map(|column| protection.table.columns[column].family);
            matches!(family, Some(TypeFamily::Integer | TypeFamily::Decimal | TypeFamily::Boolean))
        };
        let is_tenant = self.proof.occurrences[target.occurrence].protection.tenant_column == Some(target.column);
        match origin {
            Origin::Value(_) | Origin::Unproved(_) => {}
            _ if equality.is_null_safe => *origin = Origin::Unproved(Obstacle::Null),
            Origin::Occurrence(other) if is_tenant && self.refuses_numbers(target) && is_number(*other) => {
                *origin = Origin::Unproved(Obstacle::Number);
            }
            _ => {}
        }
    }

    fn pin(&mut self, target: &Target, pin: Cell, equality: &Equality) -> Compiled {
        let (first_slot, mut origins) =
            (self.proof.slots.len(), self.origins_of_all(equality.others, &Domain::Tenant)?);
        let is_pinned = origins.iter().all(|origin| matches!(origin, Origin::Value(_)));
        // Only a lazy load asks which values they are.
        if !is_pinned || !self.tenant.trust_loaded_parents {
            origins.clear();
            self.proof.slots.truncate(first_slot);
        }
        if is_pinned && target.obstacle.is_none() {
            let comparison = Comparison { family: self.family(target), ..Comparison::default() };
            let step = Step { target: pin, comparison, rejects: Vec::new(), ..self.step(target, origins, equality) };
            self.conditions.steps.push(Rc::new(step));
        }
        Ok(())
    }

    fn attempt(&mut self, target: &Target, origins: Vec<Origin>, equality: &Equality) -> Compiled {
        self.spend(origins.len())?;
        let step = Rc::new(self.step(target, origins, equality));
        if !step.origins.iter().any(|origin| matches!(origin, Origin::Unproved(_))) {
            self.conditions.steps.push(step.clone());
        }
        self.proof.occurrences[target.occurrence].attempts.push(step);
        Ok(())
    }

    fn step(&self, target: &Target, origins: Vec<Origin>, equality: &Equality) -> Step {
        let occurrence = &self.proof.occurrences[target.occurrence];
        let may_be_null = occurrence.protection.table.columns[target.column].nullable || !target.rejects.is_empty();
        let comparison = Comparison {
            family: self.family(target),
            refuses_numbers: self.refuses_numbers(target),
            refuses_null: equality.is_null_safe,
            refuses_unknown: equality.is_null_safe && may_be_null,
        };
        let Target { gates, rejects, obstacle, .. } = target.clone();
        let (is_in_or, span) = (equality.is_in_or, equality.span.clone());
        Step { origins, target: occurrence.fenced, comparison, gates, rejects, obstacle, is_in_or, span }
    }

    fn family(&self, target: &Target) -> TypeFamily {
        self.proof.occurrences[target.occurrence].protection.table.columns[target.column].family
    }

    fn refuses_numbers(&self, target: &Target) -> bool {
        !self.is_postgres && (target.is_cast || matches!(self.family(target), TypeFamily::Text | TypeFamily::Binary))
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
                (!parts.is_empty()).then_some(Never::IfAny(parts))
            }
            (Kind::Or, parts) => {
                parts.iter().map(|part| self.never(frame, part)).collect::<Option<_>>().map(Never::IfAll)
            }
            (Kind::Compare(model::Comparison::Equal), [left, right]) => {
                let (left, right) = (literal(left, SlotKind::Number)?, literal(right, SlotKind::Number)?);
                Some(Never::IfUnequal(self.slot(frame, left), self.slot(frame, right)))
            }
            _ => literal(condition, SlotKind::Keyword).map(|slot| Never::IfFalse(self.slot(frame, slot))),
        }
    }
}

/// Whether an EXISTS or IN with a row implies that its own conditions hold, for the outer row too.
///
/// A LIMIT does not change that for EXISTS, where Django always writes one. Any call may be an aggregate of the
/// user's, and so may a subquery hold one.
fn acts_as_join(block: &Block) -> bool {
    let may_aggregate = |part: &Expr| matches!(part.kind, Kind::Call(_) | Kind::Subquery(_) | Kind::Opaque);
    let is_paged = block.limit.is_some() || block.offset.is_some();
    !block.is_aggregated()
        && block.window_keys.is_empty()
        && (block.role == Role::Exists || !is_paged)
        && !block.outputs.iter().flat_map(|output| output.expr.walk()).any(may_aggregate)
}
