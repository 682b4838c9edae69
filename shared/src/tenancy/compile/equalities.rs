//! Equalities as steps: anchors, links, and keys that are pinned to values.

use std::rc::Rc;

use super::inwards::Target;
use super::outwards::Operand;
use super::{Compiled, Compiler, FrameId, Position};
use crate::model::{Expr, Span};
use crate::schema::Column;
use crate::tenancy::proof::{Cell, Comparison, LazyLoad, Obstacle, Origin, Step};
use crate::tenancy::protection::{Domain, Key, is_numeric};

pub(super) struct Equality<'p> {
    pub position: &'p Position,
    pub is_null_safe: bool,
    pub span: Span,
}

impl Compiler<'_> {
    pub(super) fn equate_rows(&mut self, one: &[Operand], other: &[Operand], equality: &Equality) -> Compiled {
        self.equate_with_any(one, &[other.to_vec()], equality)?;
        self.equate_with_any(other, &[one.to_vec()], equality)
    }

    /// The row `subject` is one of the rows `items`.
    pub(super) fn equate_with_any(
        &mut self,
        subject: &[Operand],
        items: &[Vec<Operand>],
        equality: &Equality,
    ) -> Compiled {
        // A row may be compared with one value of a composite type.
        let fits = items.iter().all(|item| item.len() == subject.len());
        for (place, &cell) in subject.iter().enumerate().filter(|_| fits) {
            let others: Vec<_> = items.iter().map(|item| item[place]).collect();
            self.targets(cell, equality.position)?
                .iter()
                .try_for_each(|target| self.equate(target, &others, equality))?;
        }
        Ok(())
    }

    /// Notes a test of a tenant column that proves nothing.
    pub(super) fn near_miss(
        &mut self,
        frame: FrameId,
        test: &Expr,
        obstacle: Obstacle,
        equality: &Equality,
    ) -> Compiled {
        for target in self.targets(Operand::Expr(frame, test), equality.position)? {
            if self.proof.occurrences[target.occurrence].protection.tenant_column == Some(target.column) {
                self.attempt(&target, vec![Origin::Unproved(obstacle.clone())], equality);
            }
        }
        Ok(())
    }

    fn equate(&mut self, target: &Target, others: &[Operand], equality: &Equality) -> Compiled {
        let occurrence = &self.proof.occurrences[target.occurrence];
        let (domains, pin) = (occurrence.protection.domains(target.column), occurrence.pin(target.column));
        for domain in &domains {
            let (first_slot, mut origins) = (self.proof.slots.len(), self.origins_of_all(others, domain)?);
            if let Domain::Key(key) = domain {
                origins = origins.into_iter().map(|origin| self.of_key(origin, key, target)).collect();
                self.proof.slots.truncate(first_slot);
            }
            self.attempt(target, origins, equality);
        }
        if domains.is_empty() && matches!(others, [Operand::Expr(_, other)] if other.column().is_some()) {
            self.attempt(target, vec![Origin::Unproved(Obstacle::PlainJoin)], equality);
        }
        pin.filter(|_| target.obstacle.is_none()).map_or(Ok(()), |pin| self.pin(target, pin, others))
    }

    /// A key's value is no tenant, but may be that of a parent that was loaded before.
    fn of_key(&mut self, origin: Origin, key: &Rc<Key>, target: &Target) -> Origin {
        let via = &self.proof.occurrences[target.occurrence].protection.via;
        let is_trusted = self.tenant.trust_loaded_parents && via.contains(&(target.column, Some(key.clone())));
        match origin {
            Origin::Value(term) if is_trusted => {
                self.proof.lazy_loads.push(LazyLoad { key: key.label(), term, family: self.column(target).family });
                Origin::Loaded(self.proof.lazy_loads.len() - 1)
            }
            Origin::Value(_) | Origin::Unproved(_) => Origin::Unproved(Obstacle::PlainJoin),
            origin => origin,
        }
    }

    fn pin(&mut self, target: &Target, pin: Cell, others: &[Operand]) -> Compiled {
        let (first_slot, mut origins) = (self.proof.slots.len(), self.origins_of_all(others, &Domain::Tenant)?);
        let is_pinned = origins.iter().all(|origin| matches!(origin, Origin::Value(_) | Origin::Padding));
        // Only a lazy load asks which values they are.
        if !self.tenant.trust_loaded_parents {
            origins.clear();
            self.proof.slots.truncate(first_slot);
        }
        let comparison = Comparison { family: self.column(target).family, ..Comparison::default() };
        let step = Step { gates: target.gates.clone(), ..Step::new(origins, pin, comparison) };
        self.conditions.steps.extend(is_pinned.then(|| Rc::new(step)));
        Ok(())
    }

    fn attempt(&mut self, target: &Target, origins: Vec<Origin>, equality: &Equality) {
        let (column, Target { gates, rejects, obstacle, .. }) = (self.column(target), target.clone());
        let comparison = Comparison {
            family: column.family,
            refuses_numbers: !self.is_postgres && !is_numeric(column),
            is_null_safe: equality.is_null_safe,
            may_be_null: column.nullable || !rejects.is_empty(),
        };
        let occurrence = &mut self.proof.occurrences[target.occurrence];
        let (is_in_or, span) = (equality.position.is_in_or, equality.span.clone());
        let step =
            Rc::new(Step { origins, target: occurrence.fenced, comparison, gates, rejects, obstacle, is_in_or, span });
        occurrence.attempts.push(step.clone());
        if !step.origins.iter().any(|origin| matches!(origin, Origin::Unproved(_))) {
            self.conditions.steps.push(step);
        }
    }

    fn column(&self, target: &Target) -> &Column {
        &self.proof.occurrences[target.occurrence].protection.table.columns[target.column]
    }
}
