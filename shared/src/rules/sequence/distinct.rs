//! Counting different values in bounded memory.

use std::fmt;

use foldhash::HashSet;

/// Counting stops here.
const MOST: usize = 1000;

/// A set of hashes that allocates nothing for its first.
#[derive(Clone, Default)]
pub struct Distinct {
    first: Option<u64>,
    others: HashSet<u64>,
}

impl Distinct {
    /// Whether it is new. Once the set is full, whatever is not in it counts as new.
    pub fn insert(&mut self, hash: u64) -> bool {
        match self.first {
            None => self.first.replace(hash).is_none(),
            Some(first) if first == hash => false,
            Some(_) if self.is_full() => !self.others.contains(&hash),
            Some(_) => self.others.insert(hash),
        }
    }

    pub fn count(&self) -> u64 {
        u64::from(self.first.is_some()) + self.others.len() as u64
    }

    pub fn reaches(&self, threshold: u64) -> bool {
        self.count() >= threshold || self.is_full()
    }

    fn is_full(&self) -> bool {
        self.others.len() + 1 >= MOST
    }
}

impl fmt::Display for Distinct {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}", if self.is_full() { "at least " } else { "" }, self.count())
    }
}
