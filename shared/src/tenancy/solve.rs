//! Takes a proof's steps, with one call's values, until nothing more follows.

use std::ops::Range;
use std::rc::Rc;

use super::proof::{Branch, Cell, Comparison, Conjunction, Obstacle, Origin, Proof, Step};
use super::term::{Names, Term};
use crate::capture::Value;
use crate::schema::TypeFamily;

/// Steps and cells that one call's verdict may look at. ORs within ORs multiply them.
const BUDGET: usize = 5_000_000;

/// For each cell that is proved, the values that anchors limit it to.
#[derive(Clone)]
pub(super) struct Known(Vec<Option<Names>>);

/// What a proof may start from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Start {
    AnyValue,
    /// Only values with this identity, to find the rows that are surely that one tenant's.
    Value(u64),
    /// Only this cell, to find the rows that are linked to it.
    Cell(Cell),
}

pub(super) struct OverBudget;

pub(super) struct Solver<'a> {
    pub proof: &'a Proof,
    pub values: &'a [Value],
    /// For each lazy load, whether its parents were loaded.
    loaded: &'a [bool],
    start: Start,
    assumed: Vec<bool>,
    budget: usize,
}

impl Known {
    pub fn get(&self, cell: Cell) -> Option<&Names> {
        self.0[cell].as_ref()
    }

    pub fn has(&self, cell: Cell) -> bool {
        self.0[cell].is_some()
    }

    /// Returns whether the cell was not proved before.
    fn add(&mut self, cell: Cell, names: Names) -> bool {
        match &mut self.0[cell] {
            Some(known) => {
                known.intersect(names);
                false
            }
            unknown => unknown.replace(names).is_none(),
        }
    }

    /// No row gets through, so anything is true of those that do.
    fn void(&mut self, cells: &Range<Cell>) {
        self.0[cells.clone()].fill(Some(Names::default()));
    }

    fn count(&self) -> usize {
        self.0.iter().flatten().count()
    }
}

impl<'a> Solver<'a> {
    pub fn new(proof: &'a Proof, values: &'a [Value], loaded: &'a [bool]) -> Solver<'a> {
        Solver { proof, values, loaded, start: Start::AnyValue, assumed: Vec::new(), budget: BUDGET }
    }

    /// Assumes all that it may of recursive CTEs, and starts again without what that did not prove.
    pub fn solve(&mut self, start: Start) -> Result<Known, OverBudget> {
        (self.start, self.assumed) = (start, vec![true; self.proof.assumptions.len()]);
        loop {
            let mut known = Known(vec![None; self.proof.cells]);
            if let Start::Cell(cell) = start {
                known.add(cell, Names::open());
            }
            self.apply(&self.proof.conditions, &mut Vec::new(), &mut known)?;
            // A value that goes round the recursion would fence without naming its tenant.
            let is_proved = |origin: &Origin| {
                !matches!(origin, Origin::Value(_)) && self.check(origin, Comparison::default(), &known).is_ok()
            };
            let proved = self.proof.assumptions.iter().zip(&self.assumed);
            let proved: Vec<_> = proved.map(|(origins, &was)| was && origins.iter().all(is_proved)).collect();
            if proved == self.assumed {
                return Ok(known);
            }
            self.assumed = proved;
        }
    }

    fn spend(&mut self, amount: usize) -> Result<(), OverBudget> {
        self.budget = self.budget.checked_sub(amount).ok_or(OverBudget)?;
        Ok(())
    }

    /// `around` has the steps that hold outside the ORs that `conditions` are a branch of.
    fn apply(
        &mut self,
        conditions: &'a Conjunction,
        around: &mut Vec<&'a [Rc<Step>]>,
        known: &mut Known,
    ) -> Result<(), OverBudget> {
        let voids = conditions.voids.iter().filter(|(never, _)| never.holds(self.values));
        voids.for_each(|(_, cells)| known.void(cells));
        around.push(&conditions.steps);
        if self.take_steps(&conditions.steps, known)? {
            self.close(around, known)?;
        }
        // An OR is looked at again only if something else was proved since.
        let mut seen = vec![None; conditions.choices.len()];
        let mut count = known.count();
        while let Some(choice) = seen.iter().position(|&seen| seen != Some(count)) {
            self.choose(&conditions.choices[choice], around, known)?;
            let after = known.count();
            if after != count {
                self.close(around, known)?;
            }
            (seen[choice], count) = (Some(after), known.count());
        }
        around.pop();
        Ok(())
    }

    fn close(&mut self, around: &[&[Rc<Step>]], known: &mut Known) -> Result<(), OverBudget> {
        while self.take_steps(around.iter().copied().flatten(), known)? {}
        Ok(())
    }

    /// Adds what every branch proves, and what each proves of its own subqueries.
    fn choose(
        &mut self,
        branches: &'a [Branch],
        around: &mut Vec<&'a [Rc<Step>]>,
        known: &mut Known,
    ) -> Result<(), OverBudget> {
        let mut common: Option<Known> = None;
        for branch in branches {
            self.spend(self.proof.cells)?;
            if branch.never.as_ref().is_some_and(|never| never.holds(self.values)) {
                known.void(&branch.own_cells);
                continue;
            }
            let mut own = known.clone();
            self.apply(&branch.conditions, around, &mut own)?;
            known.0[branch.own_cells.clone()].clone_from_slice(&own.0[branch.own_cells.clone()]);
            let Some(common) = &mut common else {
                common = Some(own);
                continue;
            };
            for (all, one) in common.0.iter_mut().zip(own.0) {
                *all = all.take().zip(one).map(|(mut all, one)| {
                    all.unite(one);
                    all
                });
            }
        }
        for (cell, names) in common.into_iter().flat_map(|common| common.0).enumerate() {
            names.map(|names| known.add(cell, names));
        }
        Ok(())
    }

    /// Returns whether that proved something new.
    fn take_steps<'s>(
        &mut self,
        steps: impl IntoIterator<Item = &'s Rc<Step>>,
        known: &mut Known,
    ) -> Result<bool, OverBudget> {
        let mut is_new = false;
        for step in steps {
            self.spend(step.origins.len())?;
            if self.defeat(step, known).is_some() {
                continue;
            }
            step.rejects.iter().for_each(|&join| is_new |= known.add(join, Names::default()));
            if step.obstacle.is_none() {
                let names = self.names(&step.origins, step.comparison.family);
                self.spend(names.known.len())?;
                is_new |= known.add(step.target, names);
            }
        }
        Ok(is_new)
    }

    /// Why a step cannot be taken.
    pub fn defeat(&self, step: &Step, known: &Known) -> Option<Obstacle> {
        let failed = step.origins.iter().find_map(|origin| self.check(origin, step.comparison, known).err());
        failed.or_else(|| step.gates.iter().any(|&join| !known.has(join)).then_some(Obstacle::OuterJoin))
    }

    fn check(&self, origin: &Origin, comparison: Comparison, known: &Known) -> Result<(), Obstacle> {
        let require = |holds: bool, obstacle| if holds { Ok(()) } else { Err(obstacle) };
        let (is_number, may_be_null) = match origin {
            Origin::Value(term) => {
                (term.is_number(self.values), term.value(self.values).map_or(comparison.may_be_null, Value::has_null))
            }
            _ => (matches!(origin, Origin::Occurrence { is_number: true, .. }), true),
        };
        require(!(comparison.refuses_numbers && is_number), Obstacle::Number)?;
        require(!(comparison.is_null_safe && may_be_null), Obstacle::Null)?;
        match origin {
            Origin::Occurrence { index, .. } => {
                require(known.has(self.proof.occurrences[*index].fenced), Obstacle::Partner(*index))
            }
            Origin::Assumed(index) => require(self.assumed[*index], Obstacle::NoValue),
            Origin::Loaded(index) => require(self.loaded[*index] && self.start == Start::AnyValue, Obstacle::PlainJoin),
            Origin::Value(term) => require(self.admits(Some(term), comparison.family), Obstacle::NoValue),
            Origin::Proposed(term) => require(self.admits(term.as_ref(), comparison.family), Obstacle::NoValue),
            Origin::Padding => Ok(()),
            Origin::Default => Err(Obstacle::NoValue),
            Origin::Unproved(obstacle) => Err(obstacle.clone()),
        }
    }

    fn admits(&self, term: Option<&Term>, family: TypeFamily) -> bool {
        self.start == Start::AnyValue || self.start == self.only(term, family)
    }

    /// None stands for an upsert's proposed tenant, where that is no one term.
    pub fn only(&self, term: Option<&Term>, family: TypeFamily) -> Start {
        Start::Value(term.map_or(0, |term| term.identity(self.values, family)))
    }

    pub fn names(&self, origins: &[Origin], family: TypeFamily) -> Names {
        let mut names = Names::default();
        for origin in origins.iter().filter(|origin| !matches!(origin, Origin::Padding)) {
            names.unite(if let Origin::Value(term) = origin { term.names(self.values, family) } else { Names::open() });
        }
        names
    }
}
