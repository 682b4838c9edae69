//! Counting the calls of each shape.

use std::collections::HashMap;
use std::hash::Hash;

use foldhash::fast::FixedState;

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

/// Among this many counts, a search is quicker than a table that has to be built for each test.
const FEW: usize = 24;

/// A count for each shape, or for each `K` within it, in the order in which they first ran.
pub struct Tally<T = (), K = ()> {
    counts: Vec<(K, Count<T>)>,
    /// The places of all but the first few.
    later: HashMap<(Fingerprint, K), usize, FixedState>,
}

impl<T, K> Default for Tally<T, K> {
    fn default() -> Self {
        Tally { counts: Vec::new(), later: HashMap::default() }
    }
}

impl<T: Default, K: Copy + Hash + Eq> Tally<T, K> {
    #[inline]
    pub fn add(&mut self, site: &Site, key: K) -> &mut T {
        let first_few = &self.counts[..self.counts.len().min(FEW)];
        let place =
            (first_few.iter().rposition(|(own, count)| count.site.fingerprint == site.fingerprint && *own == key))
                .or_else(|| self.later.get(&(site.fingerprint, key)).copied())
                .unwrap_or_else(|| self.begin(site, key));
        let count = &mut self.counts[place].1;
        count.calls += 1;
        &mut count.state
    }

    fn begin(&mut self, site: &Site, key: K) -> usize {
        let place = self.counts.len();
        if place == 0 {
            self.counts.reserve(FEW / 2);
        } else if place >= FEW {
            self.later.insert((site.fingerprint, key), place);
        }
        self.counts.push((key, Count::new(site, T::default())));
        place
    }

    pub fn len(&self) -> usize {
        self.counts.len()
    }

    /// Empties it, and reports each count that has a problem.
    pub fn report(&mut self, found: &mut Vec<Sighting>, problem: impl Fn(&Count<T>) -> Option<Problem>) {
        found.extend(self.counts.iter().filter_map(|(_, count)| Some(count.sighting(problem(count)?))));
        self.counts.clear();
        // Clearing it would cost what it once held, each time.
        self.later = HashMap::default();
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use indexmap::IndexMap;
    use proptest::prelude::*;

    use super::*;
    use crate::engine::Engine;
    use crate::rules::testing::Shop;
    use crate::seeded;

    proptest! {
        #![proptest_config(seeded(32))]

        #[test]
        fn it_counts_as_an_ordered_map_does(rounds in prop::array::uniform2(prop::collection::vec((0..20_u64, 0..3_u32), 0..150))) {
            let statement = Rc::new(Shop::new(Engine::Postgres).statement("SELECT 1").0);
            let mut tally = Tally::<(), u32>::default();
            for calls in rounds {
                let (mut map, mut found) = (IndexMap::<_, u64>::new(), Vec::new());
                for (shape, key) in calls {
                    let fingerprint = Fingerprint(shape);
                    tally.add(&Site { statement: statement.clone(), origin: None, started_at: 0, fingerprint }, key);
                    *map.entry((shape, key)).or_default() += 1;
                }
                tally.report(&mut found, |_| Some(Problem::default()));
                let counted = Vec::from_iter(found.iter().map(|it| (it.site.fingerprint.0, it.occurrences)));
                prop_assert_eq!(counted, Vec::from_iter(map.into_iter().map(|((shape, _), calls)| (shape, calls))));
            }
        }
    }
}
