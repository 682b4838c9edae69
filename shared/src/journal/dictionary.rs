//! A hash table in the journal's header, from a key to a record. With it, a new connection reuses what others have
//! written. It is only a cache: when it is crowded, a definition is written once more.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use super::log::DICTIONARY;
use super::record::{Kind, State};
use super::{Journal, Ref};

const PROBES: usize = 32;

/// An entry holds the key's upper half and the place of an alias record, which holds the whole key and its target.
impl Journal {
    fn entries(&self, key: u64) -> impl Iterator<Item = &AtomicU64> {
        let entries = self.reserved().get(DICTIONARY).unwrap_or_default();
        (0..PROBES.min(entries.len())).map(move |probe| &entries[(key as u32 as usize + probe) % entries.len()])
    }

    pub fn look_up(&self, key: u64) -> Option<Ref> {
        let taken = self.entries(key).map(|entry| entry.load(Acquire)).take_while(|&entry| entry != 0);
        taken.filter(|entry| entry >> 32 == key >> 32).find_map(|entry| match self.record(Ref(entry as u32)).ok()? {
            (_, [_, whole, target]) if whole.load(Relaxed) == key => Some(Ref(target.load(Relaxed) as u32)),
            _ => None,
        })
    }

    /// Returns whether there was room.
    pub fn publish(&self, key: u64, target: Ref) -> bool {
        let has_room = self.entries(key).any(|entry| entry.load(Relaxed) == 0);
        let Some((alias, head, words)) = has_room.then(|| self.claim(Kind::Alias, 0, 3)).flatten() else {
            return false;
        };
        words[1].store(key, Relaxed);
        words[2].store(target.0.into(), Relaxed);
        words[0].store(head.with(State::Written), Release);
        let new = key >> 32 << 32 | u64::from(alias.0);
        self.entries(key).any(|entry| entry.compare_exchange(0, new, AcqRel, Relaxed).is_ok())
    }
}
