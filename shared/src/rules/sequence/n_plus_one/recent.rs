//! The shapes that ran last, and the parents among them.

use std::cell::Cell;
use std::collections::VecDeque;
use std::rc::Rc;

use smallvec::SmallVec;

use crate::capture::Fingerprint;
use crate::rules::sequence::footprint::Read;
use crate::rules::{Call, Site};

/// How many other shapes may stand between a parent and the start of its loop.
const REACH: usize = 6;
/// How far back a shape counts as having run before a parent.
const REMEMBERED: usize = 16;

/// The one-row reads that ran shortly before a call, each with the hash of its values.
type Preamble = SmallVec<[(Fingerprint, u64); 6]>;

/// Rows that a loop may walk: those of one call, of back-to-back calls of one shape, or of all calls of another loop.
pub struct Parent {
    pub site: Site,
    pub position: u64,
    pub connection: u32,
    pub preamble: Preamble,
    /// Its calls are another loop's, so `rows` still grows.
    pub is_loop: bool,
    /// None if the server did not say, as for a cursor.
    pub rows: Cell<Option<u64>>,
    /// Those of its calls that returned a row.
    pub calls: Cell<u64>,
    /// False while the loop whose calls these are is no finding itself.
    pub is_credible: Cell<bool>,
    /// Some series has repeated once for each of its rows.
    pub was_walked: Cell<bool>,
    /// Its transaction was rolled back, which may have been the end of a test that nobody marked.
    pub is_stale: Cell<bool>,
}

impl Parent {
    pub fn new(call: &Call, position: u64, preamble: Preamble, is_loop: bool) -> Parent {
        Parent {
            site: call.site.clone(),
            position,
            connection: call.connection,
            preamble,
            is_loop,
            rows: Cell::new(Some(0)),
            calls: Cell::new(0),
            is_credible: Cell::new(!is_loop),
            was_walked: Cell::new(false),
            is_stale: Cell::new(false),
        }
    }

    pub fn add(&self, rows: Option<u64>) {
        self.rows.set(self.rows.get().zip(rows).map(|(before, more)| before.saturating_add(more)));
        self.calls.set(self.calls.get() + u64::from(rows != Some(0)));
    }

    /// The hash of the values with which a one-row read of that shape ran before it.
    pub fn ran_after(&self, shape: Fingerprint) -> Option<u64> {
        self.preamble.iter().find(|(earlier, _)| *earlier == shape).map(|(_, values)| *values)
    }
}

/// The last call of one shape.
struct Entry {
    site: Site,
    values: u64,
    is_one_row: bool,
    /// For a read.
    own_rows: Option<Rc<Parent>>,
    /// For a read that is part of a loop.
    loop_rows: Option<Rc<Parent>>,
}

/// The latest first.
#[derive(Default)]
pub struct Recent {
    entries: VecDeque<Entry>,
    is_marked: bool,
}

impl Recent {
    /// How many other shapes have run since this one did.
    pub fn place_of(&self, site: &Site) -> Option<usize> {
        self.entries.iter().position(|entry| entry.site.is_same_place(site))
    }

    /// The rows of that shape's last call, unless a further one would go on from it back to back.
    pub fn parent_replaced_at(&self, place: usize) -> Option<Rc<Parent>> {
        self.entries.get(place).filter(|_| place > 0)?.own_rows.clone()
    }

    /// `place` is that of the call's site.
    pub fn push(&mut self, call: &Call, place: Option<usize>, position: u64, loop_rows: Option<Rc<Parent>>) {
        self.is_marked = call.in_marked_test;
        let (values, rows) = (call.values_hash(), call.read().map(|read| read.rows(call)));
        let previous = self.entries.front_mut().filter(|_| place == Some(0));
        let is_polling = previous.as_ref().is_some_and(|previous| previous.values == values);
        let continued = previous.and_then(|previous| previous.own_rows.take()).filter(|parent| !parent.is_stale.get());
        let own_rows = rows.map(|rows| {
            if is_polling && let Some(parent) = continued {
                return parent;
            }
            let parent = continued.unwrap_or_else(|| Rc::new(Parent::new(call, position, self.preamble(place), false)));
            parent.add(rows);
            parent
        });
        let entry = Entry { site: call.site.clone(), values, is_one_row: rows == Some(Some(1)), own_rows, loop_rows };
        if place == Some(0) {
            self.entries[0] = entry;
        } else {
            self.entries.remove(place.unwrap_or(REMEMBERED - 1));
            self.entries.push_front(entry);
        }
    }

    /// Of the shape at `own`, or of a new one.
    fn preamble(&self, own: Option<usize>) -> Preamble {
        let one_row = self.entries.iter().enumerate().filter(|&(place, entry)| entry.is_one_row && Some(place) != own);
        one_row.map(|(_, entry)| (entry.site.fingerprint, entry.values)).collect()
    }

    fn within_reach(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().take(REACH + 1)
    }

    /// The parents of a loop that would start with this read, the nearest first.
    pub fn parents_for<'a>(&'a self, call: &'a Call, read: &'a Read) -> impl Iterator<Item = &'a Rc<Parent>> {
        let since_write = self.within_reach().take_while(|entry| !read.is_changed_by(&entry.site.footprint().writes));
        since_write.filter(|entry| entry.site.fingerprint != call.site.fingerprint).flat_map(|entry| {
            let several = entry.own_rows.iter().filter(|parent| parent.rows.get().is_none_or(|rows| rows >= 2));
            several.chain(&entry.loop_rows)
        })
    }

    pub fn has_write_to(&self, read: &Read) -> bool {
        self.within_reach().any(|entry| read.is_changed_by(&entry.site.footprint().writes))
    }

    pub fn note_rollback(&self, connection: u32) {
        let parents = self.entries.iter().filter_map(|entry| entry.own_rows.as_ref());
        for parent in parents.filter(|parent| parent.connection == connection && !self.is_marked) {
            parent.is_stale.set(true);
        }
    }
}
