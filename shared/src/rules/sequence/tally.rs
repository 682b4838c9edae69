//! Counting the calls of each shape.

use std::hash::Hash;

use foldhash::fast::FixedState;
use indexmap::IndexMap;

use crate::capture::Fingerprint;
use crate::rules::{Problem, Sighting, Site};

/// The calls of one shape, with whatever else a rule keeps about them.
pub struct Count<T = ()> {
    /// Of the first.
    pub site: Site,
    pub calls: u64,
    pub state: T,
}

impl<T> Count<T> {
    pub fn new(site: &Site, state: T) -> Count<T> {
        Count { site: site.clone(), calls: 0, state }
    }

    pub fn sighting(&self, problem: Problem) -> Sighting {
        Sighting { problem, site: self.site.clone(), occurrences: self.calls }
    }
}

/// A count for each shape, or for each `K` within it, in the order in which they first ran.
pub struct Tally<T = (), K = ()>(IndexMap<(Fingerprint, K), Count<T>, FixedState>);

impl<T, K> Default for Tally<T, K> {
    fn default() -> Self {
        Tally(IndexMap::default())
    }
}

impl<T: Default, K: Hash + Eq> Tally<T, K> {
    pub fn add(&mut self, site: &Site, key: K) -> &mut T {
        let count = self.0.entry((site.fingerprint(), key)).or_insert_with(|| Count::new(site, T::default()));
        count.calls += 1;
        &mut count.state
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Empties it, and reports each count that has a problem.
    pub fn report(&mut self, found: &mut Vec<Sighting>, problem: impl Fn(&Count<T>) -> Option<Problem>) {
        // Draining would cost what the map once held, each time.
        let counts = std::mem::take(&mut self.0).into_values();
        found.extend(counts.filter_map(|count| Some(count.sighting(problem(&count)?))));
    }
}
