//! For a view with no row for each test: every test that ends is merged into a scope that stands for all like it.
//! Memory then follows the statements and findings, however many tests there are.

use std::rc::Rc;

use foldhash::HashMap;

use super::occurrences::{Occurrence, Occurrences};
use super::roster::Test;
use super::scope::{Place, Scope};

const USUAL_OCCURRENCES: usize = 50;

/// What must be the same for two tests' occurrences to have the same state: the database, the judge, and which
/// of its suppressions name the test.
type Likeness = (Rc<str>, usize, Vec<usize>);

#[derive(Default)]
pub(super) struct Summaries {
    pub scopes: Vec<Scope>,
    by_likeness: HashMap<Likeness, usize>,
    /// The findings that the current test has been counted for, and whether each is suppressed.
    counted: foldhash::HashSet<(u64, bool)>,
    /// Emptied, with room for a usual test's, which saves the next test from growing its own.
    pub spare: Occurrences,
}

impl Summaries {
    pub fn absorb(&mut self, test: &Test, scopes: impl Iterator<Item = Scope>) {
        self.counted.clear();
        for mut scope in scopes {
            let (in_force, mut occurrences) = (scope.in_force.clone(), std::mem::take(&mut scope.occurrences));
            let suppressions = &in_force.config.suppressions;
            let naming = (0..suppressions.len())
                .filter(|&at| suppressions[at].test.as_ref().is_some_and(|glob| glob.matches(&test.name)));
            let likeness = (scope.database.clone(), scope.judge, naming.collect());
            let place = *self.by_likeness.entry(likeness).or_insert_with(|| {
                self.scopes.push(scope.empty_twin(Place::EndedTests));
                self.scopes.len() - 1
            });
            let summary = &mut self.scopes[place];
            summary.add_counts_of(scope);
            for (key, occurrence) in occurrences.0.drain(..) {
                let (fault, site) = (&occurrence.fault, occurrence.site.as_ref());
                let is_suppressed = suppressions.iter().any(|each| fault.matches(each, site, Some(&test.name)));
                let ended_tests = self.counted.insert((fault.id, is_suppressed)).into();
                let first_test = Some((test.begin, test.name.clone()));
                summary.occurrences.merge(key, Occurrence { first_test, ended_tests, ..occurrence });
            }
            occurrences.0.shrink_to(USUAL_OCCURRENCES);
            self.spare = occurrences;
        }
    }
}
