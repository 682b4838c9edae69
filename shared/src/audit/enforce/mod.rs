//! `enforce`: the audit's verdict on one connection's call, before that call runs.
//!
//! It reads the call back from the journal and asks the audit's own judge, so the two cannot disagree.

mod current_test;
mod foresight;
mod refusal;
mod replays;

use std::rc::Rc;

use current_test::CurrentTest;
use foldhash::HashSet;
use foresight::Foreseer;
pub use refusal::Refusal;
use replays::Replays;

use super::judge::{Fault, Judge};
use super::scope::is_bookkeeping;
use crate::capture::Value;
use crate::config::{InForce, Scope};
use crate::guard::{KeptStack, contained};
use crate::journal::{Boundary, Journal, JournalError, Loss, Record, Ref};
use crate::rules::Call;

/// For one connection, in one database, until the run or the configuration changes.
pub struct Enforcer {
    stack: KeptStack,
    /// None only while it is dropped.
    gate: Option<Gate>,
}

struct Gate {
    in_force: Rc<InForce>,
    /// The ids of the baseline's findings.
    acknowledged: HashSet<u64>,
    /// Made for the first call, which tells the engine.
    judge: Option<Judge>,
    /// Takes its place while the test has TOML of its own.
    test_judge: Option<Judge>,
    replays: Replays,
    current_test: CurrentTest,
    foreseer: Foreseer,
    values: Vec<Value>,
}

impl Enforcer {
    pub fn new(in_force: Rc<InForce>, acknowledged: HashSet<u64>, database: &str) -> std::io::Result<Enforcer> {
        let (judge, test_judge, replays, foreseer, values) = Default::default();
        let gate = Gate {
            in_force,
            acknowledged,
            judge,
            test_judge,
            replays,
            current_test: CurrentTest::new(database),
            foreseer,
            values,
        };
        Ok(Enforcer { stack: KeptStack::new()?, gate: Some(gate) })
    }

    /// Ask for every call, in order, and again if its tables become known later. A journal that cannot be read
    /// refuses nothing: the run is then incomplete.
    #[inline(never)]
    pub fn refusal(&mut self, journal: &Journal, call: Ref) -> Option<Box<Refusal>> {
        let gate = self.gate.as_mut()?;
        self.stack.run(|| {
            let refusal = contained(|| gate.refusal(journal, call)).unwrap_or_else(|_| gate.retry(journal, call));
            refusal.ok().flatten().map(Box::new)
        })
    }

    pub fn boundary(&mut self, connection: u32, boundary: Boundary) {
        self.gate.iter_mut().for_each(|gate| gate.foreseer.note_boundary(connection, boundary));
    }
}

/// Dropping a deep statement recurses.
impl Drop for Enforcer {
    fn drop(&mut self) {
        self.stack.run(|| self.gate = None);
    }
}

impl Gate {
    /// After a panic. The judge contains those of its own rules, so they go on without the foreseer until the next test.
    #[cold]
    fn retry(&mut self, journal: &Journal, place: Ref) -> Result<Option<Refusal>, JournalError> {
        journal.lose(Loss::Bug, 0);
        self.foreseer = Foreseer::default();
        self.refusal(journal, place)
    }

    fn refusal(&mut self, journal: &Journal, place: Ref) -> Result<Option<Refusal>, JournalError> {
        let (Record::Call(record), _) = journal.read(place)? else { return Ok(None) };
        self.foreseer.catch_up((place, &record.head), journal, &mut self.replays)?;
        let replayed = self.replays.of(journal, &record)?;
        let (analysed, engine) = (&replayed.analysed, replayed.analysed.engine);
        let has_moved = self.current_test.follow(journal, &replayed.tags.test)?;
        if has_moved {
            let own = self.current_test.test.as_ref().map(|test| &test.attached_toml).filter(|own| !own.is_empty());
            self.test_judge = own.map(|own| Judge::for_test(&self.in_force, own, engine));
        }
        let usual = self.judge.get_or_insert_with(|| Judge::new(self.in_force.clone(), engine));
        let judge = self.test_judge.as_mut().unwrap_or(usual);
        if has_moved {
            self.foreseer = Foreseer::new(judge, self.current_test.name().is_some());
        }
        let call = replayed.call(place, &record, &mut self.values, self.current_test.name().is_some())?;
        if is_bookkeeping(&call, analysed, &judge.in_force.config) {
            return Ok(None);
        }
        let known = judge.verdict(record.head.statement, analysed, call.values);
        let foreseen = self.foreseer.foresee(&call, analysed, judge);
        if foreseen.is_empty() && !known.iter().any(|fault| is_enforced(fault, judge)) {
            return Ok(None);
        }
        let faults = known.iter().map(|fault| &**fault).chain(&foreseen);
        let open = faults.clone().filter(|fault| {
            !fault.ids(Some(call.site)).any(|id| self.acknowledged.contains(&id))
                && is_open(fault, faults.clone(), &call, judge, &self.current_test)
        });
        let Some(worst) = open.min_by_key(|fault| fault.severity) else { return Ok(None) };
        let is_judged = call.in_marked_test
            || match judge.in_force.config.scope {
                Scope::All => true,
                Scope::Tests => false,
                Scope::Auto => !self.current_test.run_marks_tests(journal)?,
            };
        Ok(is_judged.then(|| Refusal::new(worst, call.site)))
    }
}

fn is_enforced(fault: &Fault, judge: &Judge) -> bool {
    judge.in_force.config.enforce.iter().any(|rule| **rule == *fault.rule)
}

/// Whether it is enforced, and would be an open finding. `all` are the faults of the same call.
fn is_open<'a>(
    fault: &Fault,
    mut all: impl Iterator<Item = &'a Fault>,
    call: &Call,
    judge: &Judge,
    current_test: &CurrentTest,
) -> bool {
    let config = &judge.in_force.config;
    fault.severity.is_some()
        && is_enforced(fault, judge)
        && !all.any(|other| fault.is_echo_of(other))
        && !config
            .suppressions
            .iter()
            .any(|suppression| fault.matches(suppression, Some(call.site), current_test.name()))
}
