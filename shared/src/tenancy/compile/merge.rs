//! MERGE, as a join of its target and its source.

use super::outwards::Operand;
use super::sources::is_read_by;
use super::{Compiled, Compiler, FrameId};
use crate::model::{Assignment, Block, Expr, Join, JoinKind, SourceId, When, WhenRows};
use crate::tenancy::proof::{Origin, Place, Usage};
use crate::tenancy::protection::Domain;

impl Compiler<'_> {
    /// The target is joined to the source, whose unmatched rows count only if a clause inserts them.
    pub(super) fn merge(&mut self, frame: FrameId) -> Compiled {
        let (block, position) = (self.frames[frame].block, self.frames[frame].position.clone());
        let Some((own, lower)) = block.joins.split_last() else { return Ok(()) };
        let has = |rows| block.whens.iter().any(|when| when.rows == rows);
        let kind = if has(WhenRows::OnlyInSource) { JoinKind::Right } else { JoinKind::Inner };
        let joins: Vec<_> = lower.iter().cloned().chain([Join { kind, ..own.clone() }]).collect();
        self.joins(frame, &joins, &Vec::from_iter(block.sources.iter().map(|&source| usage(block, source))))?;
        if let Some(target) = self.inserted_into(frame, std::iter::empty()) {
            self.proof.occurrences[target].usage = Usage::Updated;
        }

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
            self.new_row(occurrence, false, |compiler, column| {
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
        for &target in &block.targets {
            self.add_source(frame, &text.query[target], Vec::new(), usage(block, target))?;
        }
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

/// Only the policies for SELECT keep rows out of a MERGE, and only if it looks at a column of its target.
fn usage(merge: &Block, source: SourceId) -> Option<Usage> {
    (merge.targets.contains(&source) && !is_read_by(merge, source)).then_some(Usage::Read)
}
