//! Whether a parent explains a series of lookups.

use std::rc::Rc;

use super::USUAL_THRESHOLD;
use super::key::Relation;
use super::link::{Link, Links};
use super::recent::Parent;
use super::repeats::Repeats;
use crate::capture::Fingerprint;

/// A parent whose rows could supply a series' keys, and what speaks against it.
#[derive(Clone)]
pub struct Candidate {
    pub parent: Rc<Parent>,
    links: Links,
    /// The values with which the series' own shape ran before the parent.
    earlier: Option<u64>,
    /// Repeats that are the very call that ran before the parent, such as the lookup of the current user.
    echoes: u64,
    /// Up to the last repeat, and up to now.
    between: Requests,
    seen: Requests,
}

/// Signs that each repeat belongs to a request of its own.
#[derive(Clone, Copy, Default)]
struct Requests {
    /// A one-row shape from before the parent ran again.
    recurred: bool,
    /// How often it did so with the same values.
    unchanged: u64,
}

impl Candidate {
    pub fn new(parent: &Rc<Parent>, links: Links, shape: Fingerprint) -> Option<Candidate> {
        (!links.is_empty()).then(|| Candidate {
            parent: parent.clone(),
            links,
            earlier: parent.ran_after(shape),
            echoes: 0,
            between: Requests::default(),
            seen: Requests::default(),
        })
    }

    pub fn is_to_one(&self) -> bool {
        self.links.iter().any(|link| link.relation == Relation::ToOne)
    }

    /// Another shape from the parent's preamble ran.
    pub fn note_recurrence(&mut self, is_unchanged: bool) {
        self.seen = Requests { recurred: true, unchanged: self.seen.unchanged + u64::from(is_unchanged) };
    }

    pub fn note_repeat(&mut self, repeats: &Repeats, values: u64) {
        if repeats.calls > 1 {
            self.seen.recurred |= self.earlier.is_some() && !repeats.is_unbroken;
            self.between = self.seen;
        }
        self.echoes += u64::from(self.earlier == Some(values));
        if self.is_exact(repeats) && repeats.calls >= USUAL_THRESHOLD && repeats.keys.count() > 1 {
            self.parent.was_walked.set(true);
        }
    }

    /// There is one repeat for each row.
    pub fn is_exact(&self, repeats: &Repeats) -> bool {
        self.parent.rows.get() == Some(repeats.calls)
    }

    /// A template may ask each row for one thing twice. Reading the rows themselves twice is polling.
    fn is_walked_twice(&self, link: &Link, repeats: &Repeats) -> bool {
        let keys = repeats.keys.count();
        link.relation != Relation::SameRow
            && keys > 2
            && self.parent.rows.get() == Some(keys)
            && repeats.calls == 2 * keys
    }

    /// The links by which the repeats are a loop over the parent's rows.
    #[inline]
    pub fn explanations(&self, repeats: &Repeats, threshold: u64) -> impl Iterator<Item = &Link> {
        let is_loop = repeats.calls >= 2
            && !repeats.is_batched
            && self.parent.is_credible.get()
            && !self.looks_like_requests(repeats);
        let links = if is_loop { &self.links[..] } else { &[] };
        links.iter().filter(move |link| {
            let supplies = if repeats.keys.count() == 1 {
                self.shares_one_row(link, repeats)
            } else {
                self.supplies(link, repeats)
            };
            supplies && self.is_enough(link, repeats, threshold)
        })
    }

    /// The current user's shape may also be a lookup of the loop, but then some series must cover every row.
    fn looks_like_requests(&self, repeats: &Repeats) -> bool {
        self.between.recurred && (self.between.unchanged + 1 >= repeats.calls || !self.parent.was_walked.get())
    }

    /// Fixtures often give all rows one category, and then the lookups are identical.
    fn shares_one_row(&self, link: &Link, repeats: &Repeats) -> bool {
        let is_one_lookup = !repeats.values_differ && !repeats.first_is_list(link.lookup) && self.echoes == 0;
        let is_steady = repeats.calls > 2 || repeats.is_unbroken;
        link.relation == Relation::ToOne && self.is_exact(repeats) && is_one_lookup && is_steady
    }

    fn supplies(&self, link: &Link, repeats: &Repeats) -> bool {
        let keys = repeats.keys.count();
        let fits_rows = self.parent.rows.get().is_none_or(|rows| {
            repeats.calls - self.echoes <= rows.saturating_mul(link.per_row) || self.is_walked_twice(link, repeats)
        });
        repeats.varies(link.lookup) && fits_rows && (!link.is_constant || keys <= self.parent.calls.get())
    }

    fn is_enough(&self, link: &Link, repeats: &Repeats, threshold: u64) -> bool {
        let is_exact = self.is_exact(repeats);
        if link.relation == Relation::Guess || self.parent.is_stale.get() {
            return is_exact && repeats.calls >= threshold;
        }
        // Rows may share a row that they refer to, but each has its own key. A test that goes back to one key, or
        // picks a few from the results of several queries, is checking rows and not walking them.
        if matches!(link.relation, Relation::ToMany | Relation::SameRow)
            && !is_exact
            && !self.is_walked_twice(link, repeats)
        {
            let is_one_result = self.parent.is_loop || self.parent.calls.get() == 1;
            return is_one_result && repeats.keys.reaches(repeats.calls) && repeats.calls >= threshold;
        }
        // An ORM that remembers the rows that it loaded asks only twice for two authors, whatever the number of posts.
        let twice_is_enough = (is_exact || (link.relation == Relation::ToOne && repeats.is_unbroken))
            && self.parent.calls.get() == 1
            && threshold <= USUAL_THRESHOLD;
        repeats.calls >= threshold || twice_is_enough
    }
}
