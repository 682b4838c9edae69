//! Proves that other tenants' rows can neither change a statement's result nor be changed by it.
//!
//! A statement is compiled once, with its views and policies, into a [`Proof`]: a cell for each use of a protected
//! table, and a step for each direction of each equality. A call's values then decide which steps can be taken. Calls
//! whose values are alike, and equal in the same places, share one verdict.

mod compile;
mod forms;
mod history;
mod message;
mod proof;
mod protection;
mod settings;
mod solve;
mod survey;
mod term;
mod verdict;

use std::cell::RefCell;
use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;

use foldhash::HashMap;
use foldhash::fast::FixedState;

pub use history::History;
pub use settings::{ColumnName, OneTenantPer, Tenant, Via};
pub use survey::Survey;

use crate::capture::Value;
use crate::engine::Engine;
use crate::problem::Problem;
use crate::schema::TypeFamily;
use crate::statement::Statement;
use history::Past;
use proof::{Certain, Proof};
use solve::OverBudget;
use verdict::{Cause, Fault, Verdict};

/// For one statement. Its values can be equal in many patterns.
const CACHED_VERDICTS: usize = 64;

/// One statement under one configuration.
#[derive(Debug)]
pub struct Analysis {
    pub tenants: Rc<[Tenant]>,
    parts: Vec<Part>,
}

/// Who makes a call.
#[derive(Clone, Copy)]
pub struct Caller {
    pub connection: u32,
    pub in_marked_test: bool,
    pub stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// It has yet to run, so it leaves the history as it is.
    Foreseen,
    Failed,
    Ran,
}

/// The statement, or the body of a routine in it, under one `[[tenant]]` block.
#[derive(Debug)]
struct Part {
    tenant: usize,
    engine: Engine,
    /// The routine's name, and the literals of its body.
    body: Option<(String, Vec<Value>)>,
    proof: Proof,
    certain: Vec<Certain>,
    /// What is certain of a call that takes too long to judge.
    too_complex: Vec<Certain>,
    verdicts: RefCell<HashMap<u64, Judged>>,
}

/// A verdict, with its faults in words.
type Judged = Rc<(Verdict, Vec<Problem>)>;

impl Analysis {
    /// Call this, and drop the result, only under [`crate::guard::on_big_stack`].
    pub fn of(statement: &Statement, tenants: &Rc<[Tenant]>) -> Analysis {
        // A body is judged by itself too, since not every call of it can be seen.
        let bodies = statement.bodies.iter().map(|body| (&body.statement, Some(body)));
        let inlined = if statement.shape.server.engine.is_postgres() { &statement.bodies[..] } else { &[] };
        let mut parts = Vec::new();
        for (statement, body) in [(statement, None)].into_iter().chain(bodies) {
            for (index, tenant) in tenants.iter().enumerate() {
                let too_complex = forms::unanalysed(statement, tenant, compile::TOO_COMPLEX);
                if !too_complex.is_empty() {
                    let (proof, certain) = forms::prepare(statement, inlined, tenant);
                    let body = body.map(|body| (body.routine.clone(), body.values.clone()));
                    let (engine, verdicts) = (statement.shape.server.engine, RefCell::default());
                    parts.push(Part { tenant: index, engine, body, proof, certain, too_complex, verdicts });
                }
            }
        }
        Analysis { tenants: tenants.clone(), parts }
    }

    /// The problems of one call: for each `[[tenant]]` block, at most one for a table.
    pub fn judge(&self, values: &[Value], history: &mut History, caller: Caller) -> Vec<Problem> {
        let mut problems: Vec<Problem> = Vec::new();
        for part in &self.parts {
            let values = part.body.as_ref().map_or(values, |(_, literals)| literals);
            let past = history.0.entry(part.tenant).or_default();
            for problem in part.judge(&self.tenants[part.tenant], values, past, caller) {
                let subject = |problem: &Problem| {
                    (
                        problem.table.as_ref().map(|table| (table.schema.clone(), table.name.clone())),
                        problem.column.clone(),
                    )
                };
                if problems.iter().all(|earlier| subject(earlier) != subject(&problem)) {
                    problems.push(problem);
                }
            }
        }
        problems
    }
}

impl Part {
    /// The worst come first.
    fn judge(&self, tenant: &Tenant, values: &[Value], past: &mut Past, caller: Caller) -> Vec<Problem> {
        let loaded = self.proof.lazy_loads.iter().map(|load| past.has_loaded(caller.connection, load, values));
        let (verdict, problems) = &*self.verdict(tenant, values, &loaded.collect::<Vec<_>>());
        let mut problems = problems.clone();
        if tenant.one_tenant_per == OneTenantPer::Test
            && caller.in_marked_test
            && let Some((_, name)) = verdict.named.first().filter(|_| !verdict.names_several())
        {
            let name = name.in_call(values);
            if past.tenant.is_some_and(|first| !first.is(name)) {
                problems.extend(self.problems(tenant, &[], verdict.mixed(&self.proof, Cause::MixedInTest).collect()));
            } else if caller.stage != Stage::Foreseen {
                past.tenant = Some(name);
            }
        }
        if tenant.trust_loaded_parents && caller.stage == Stage::Ran {
            for (key, pinned) in &verdict.loaded {
                past.note_loaded(caller.connection, key, pinned.as_deref(), values);
            }
        }
        problems
    }

    fn verdict(&self, tenant: &Tenant, values: &[Value], loaded: &[bool]) -> Judged {
        let (pattern, mut verdicts) = (self.pattern(values, loaded), self.verdicts.borrow_mut());
        if let Some(known) = pattern.and_then(|pattern| verdicts.get(&pattern)) {
            return known.clone();
        }
        let (mut verdict, certain) = match Verdict::of(&self.proof, values, loaded) {
            Ok(verdict) => (verdict, &self.certain),
            Err(OverBudget) => (Verdict::default(), &self.too_complex),
        };
        let mut faults = std::mem::take(&mut verdict.faults);
        if tenant.one_tenant_per != OneTenantPer::Off && verdict.names_several() {
            faults.extend(verdict.mixed(&self.proof, Cause::MixedInStatement));
        }
        let judged = Rc::new((verdict, self.problems(tenant, certain, faults)));
        if verdicts.len() >= CACHED_VERDICTS {
            verdicts.clear();
        }
        verdicts.extend(pattern.map(|pattern| (pattern, judged.clone())));
        judged
    }

    /// Equal for calls that get one verdict. None if the items of a list have a say, or very many values.
    fn pattern(&self, values: &[Value], loaded: &[bool]) -> Option<u64> {
        /// Each is compared with all before it.
        const MOST_SLOTS: usize = 256;
        let slots = Some(&self.proof.slots).filter(|slots| slots.len() <= MOST_SLOTS)?;
        let mut pattern = FixedState::default().build_hasher();
        for (place, &slot) in slots.iter().enumerate() {
            let value = values.get(slot).filter(|value| !value.is_varied())?;
            value.facts().hash(&mut pattern);
            for family in [TypeFamily::Text, TypeFamily::Integer] {
                let mut others = self.proof.literals.iter().chain(slots[..place].iter().map(|&slot| &values[slot]));
                others.position(|other| other.identity_as(family) == value.identity_as(family)).hash(&mut pattern);
            }
        }
        loaded.hash(&mut pattern);
        Some(pattern.finish())
    }

    fn problems(&self, tenant: &Tenant, certain: &[Certain], mut faults: Vec<Fault>) -> Vec<Problem> {
        faults.sort_by(|one, other| one.cause.cmp(&other.cause));
        let certain = certain.iter().map(|certain| message::of_certain(certain, tenant, self.engine));
        let all = certain.chain(faults.iter().map(|fault| message::of_fault(fault, &self.proof, self.engine)));
        let placed = all.map(|problem| match &self.body {
            Some((routine, _)) => problem.in_routine(routine),
            None => problem,
        });
        placed.map(|problem| Problem { column: Some(tenant.column.clone()), ..problem }).collect()
    }
}

#[cfg(test)]
mod tests;
