//! Counting different values in bounded memory.

use std::collections::HashSet;
use std::fmt;

use foldhash::fast::FixedState;

/// Counting stops here.
const MOST: usize = 1000;
const FEW: usize = 8;

/// A set of hashes that allocates nothing for its first few.
#[derive(Clone, Default)]
pub struct Distinct {
    count: usize,
    first: [u64; FEW],
    others: HashSet<u64, FixedState>,
}

impl Distinct {
    /// Whether it is new. Once the set is full, whatever is not in it counts as new.
    pub fn insert(&mut self, hash: u64) -> bool {
        let is_new = !self.first.iter().take(self.count).any(|&known| known == hash) && !self.others.contains(&hash);
        if is_new && !self.is_full() {
            match self.first.get_mut(self.count) {
                Some(vacant) => *vacant = hash,
                None => _ = self.others.insert(hash),
            }
            self.count += 1;
        }
        is_new
    }

    pub fn count(&self) -> u64 {
        self.count as u64
    }

    pub fn reaches(&self, threshold: u64) -> bool {
        self.count() >= threshold || self.is_full()
    }

    fn is_full(&self) -> bool {
        self.count >= MOST
    }
}

impl fmt::Display for Distinct {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}", if self.is_full() { "at least " } else { "" }, self.count())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::seeded;

    proptest! {
        #![proptest_config(seeded(32))]

        #[test]
        fn it_is_a_set_until_it_is_full(hashes in prop::collection::vec(prop_oneof![0..12_u64, any::<u64>()], 0..3000)) {
            let (mut distinct, mut set) = (Distinct::default(), std::collections::HashSet::new());
            for hash in hashes {
                let is_new = if set.len() < MOST { set.insert(hash) } else { !set.contains(&hash) };
                prop_assert_eq!((distinct.insert(hash), distinct.count()), (is_new, set.len() as u64));
            }
        }
    }
}
