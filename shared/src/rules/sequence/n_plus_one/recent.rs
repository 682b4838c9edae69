//! The shapes that ran last, and the parents among them.

use std::cell::Cell;
use std::collections::VecDeque;
use std::rc::Rc;

use crate::capture::Fingerprint;
use crate::rules::sequence::footprint::Read;
use crate::rules::{Call, Site};

/// How many other shapes may stand between a parent and the start of its loop.
const REACH: usize = 6;
/// How far back a shape counts as having run before a parent.
const REMEMBERED: usize = 16;

/// Rows that a loop may walk: those of one call, of back-to-back calls of one shape, or of all calls of another loop.
pub struct Parent {
    pub site: Site,
    pub position: u64,
    pub connection: u32,
    /// The one-row reads that ran shortly before it, each with the hash of its values.
    pub preamble: Rc<[(Fingerprint, u64)]>,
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
    pub fn new(call: &Call, position: u64, preamble: Rc<[(Fingerprint, u64)]>, is_loop: bool) -> Parent {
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
    fn place_of(&self, site: &Site) -> Option<usize> {
        self.entries.iter().position(|entry| entry.site.is_same_place(site))
    }

    /// The rows of the same shape's last call, unless this one goes on from it back to back.
    pub fn parent_replaced_by(&self, call: &Call) -> Option<Rc<Parent>> {
        self.entries[self.place_of(call.site).filter(|&place| place > 0)?].own_rows.clone()
    }

    pub fn push(&mut self, call: &Call, position: u64, loop_rows: Option<Rc<Parent>>) {
        self.is_marked = call.in_marked_test;
        let place = self.place_of(call.site);
        let previous = place.and_then(|place| self.entries.remove(place)).filter(|_| place == Some(0));
        let values = call.values_hash();
        let rows = call.read().map(|read| read.rows(call));
        let own_rows = rows.map(|rows| {
            let is_polling = previous.as_ref().is_some_and(|previous| previous.values == values);
            let continued = previous.and_then(|previous| previous.own_rows).filter(|parent| !parent.is_stale.get());
            if is_polling && let Some(parent) = continued {
                return parent;
            }
            let parent = continued.unwrap_or_else(|| Rc::new(Parent::new(call, position, self.preamble(), false)));
            parent.add(rows);
            parent
        });
        self.entries.truncate(REMEMBERED - 1);
        let is_one_row = rows == Some(Some(1));
        self.entries.push_front(Entry { site: call.site.clone(), values, is_one_row, own_rows, loop_rows });
    }

    fn preamble(&self) -> Rc<[(Fingerprint, u64)]> {
        let one_row = self.entries.iter().filter(|entry| entry.is_one_row);
        one_row.map(|entry| (entry.site.fingerprint(), entry.values)).collect()
    }

    fn within_reach(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().take(REACH + 1)
    }

    /// The parents of a loop that would start with this read, the nearest first.
    pub fn parents_for<'a>(&'a self, call: &'a Call, read: &'a Read) -> impl Iterator<Item = &'a Rc<Parent>> {
        let since_write = self.within_reach().take_while(|entry| !read.is_changed_by(&entry.site.footprint().writes));
        since_write.filter(|entry| entry.site.fingerprint() != call.site.fingerprint()).flat_map(|entry| {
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
