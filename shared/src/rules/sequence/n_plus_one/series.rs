//! The repeats of one SELECT shape, from the first until something shows that they are over.

use std::rc::Rc;

use super::candidate::Candidate;
use super::link::{Link, Want};
use super::message;
use super::recent::{Parent, Recent};
use super::repeats::Repeats;
use crate::capture::Operation;
use crate::rules::sequence::footprint::{Read, Write};
use crate::rules::{Call, Sighting, Site};

/// How many other calls may come between two repeats, not counting those of an inner loop.
const LONGEST_GAP: u64 = 15;
/// How many different keys, back to back, make a loop with no parent.
const KEYS_WITHOUT_PARENT: u64 = 5;

#[derive(Clone)]
pub struct Series {
    site: Site,
    threshold: u64,
    repeats: Repeats,
    /// The nearest first.
    candidates: Vec<Candidate>,
    /// Its own rows, which an inner loop may walk.
    rows: Option<Rc<Parent>>,
    started: u64,
    latest: u64,
    connection: u32,
    is_marked: bool,
    /// The other calls since the last repeat, and those between the two before.
    gap: u64,
    stride: u64,
    /// The new keys of the current run of back-to-back repeats, and of the longest.
    run: u64,
    longest_run: u64,
    /// Its table was written shortly before it, or since its last repeat.
    follows_write: bool,
    is_interrupted_by_write: bool,
}

impl Series {
    pub fn start(call: &Call, read: &Read, recent: &Recent, position: u64, threshold: u64) -> Option<Box<Series>> {
        let wanted = &read.keys.wanted;
        let is_validation = read.is_probe && wanted.iter().any(|want| want.key.is_identity && want.is_on_subject);
        let is_known = wanted.iter().all(|want| call.value(want.slot).is_known());
        if wanted.is_empty() || read.lock.is_some() || is_validation || !is_known {
            return None;
        }
        let candidate = |parent: &Rc<Parent>| {
            Candidate::new(
                parent,
                parent.site.footprint().read.as_ref()?.keys.links_to(&read.keys),
                call.site.fingerprint,
            )
        };
        let candidates: Vec<_> = recent.parents_for(call, read).filter_map(candidate).collect();
        let as_parent = |nearest: &Candidate| Parent::new(call, position, nearest.parent.preamble.clone(), true);
        Some(Box::new(Series {
            site: call.site.clone(),
            threshold,
            repeats: Repeats::new(call, wanted),
            rows: candidates.first().map(as_parent).map(Rc::new),
            candidates,
            started: position,
            latest: position,
            connection: call.connection,
            is_marked: call.in_marked_test,
            gap: 0,
            stride: 0,
            run: 0,
            longest_run: 0,
            follows_write: recent.has_write_to(read),
            is_interrupted_by_write: false,
        }))
    }

    pub fn is_of(&self, site: &Site) -> bool {
        self.site.is_same_place(site)
    }

    pub fn as_parent(&self) -> Option<Rc<Parent>> {
        self.rows.clone()
    }

    pub fn repeat(&mut self, call: &Call, read: &Read, position: u64) {
        if position > self.latest + 1 {
            (self.repeats.is_unbroken, self.run) = (false, 0);
        }
        self.run += u64::from(self.repeats.add(call, &read.keys.wanted));
        self.longest_run = self.longest_run.max(self.run);
        (self.latest, self.connection, self.stride, self.gap) = (position, call.connection, self.gap, 0);
        let values = call.values_hash();
        self.candidates.iter_mut().for_each(|candidate| candidate.note_repeat(&self.repeats, values));
        if let Some(rows) = &self.rows {
            rows.add(read.rows(call));
            let explains =
                |candidate: &Candidate| candidate.explanations(&self.repeats, self.threshold).next().is_some();
            rows.is_credible.set(self.candidates.iter().any(explains));
        }
    }

    /// Before a further call of its shape: that one starts anew if every row has had its turn and the rhythm is
    /// broken, or if the table was written.
    pub fn ends_before_repeat(&mut self) -> bool {
        let is_complete = |(best, _): (&Candidate, _)| !best.parent.is_loop && best.is_exact(&self.repeats);
        if (self.gap != self.stride || self.is_interrupted_by_write) && self.best().is_some_and(is_complete) {
            return true;
        }
        self.is_interrupted_by_write && self.acquit()
    }

    /// `own` is the series that the other read belongs to.
    pub fn ends_at_other_read(&mut self, call: &Call, read: &Read, own: Option<&Series>) -> bool {
        let its_candidates = own.map_or(&[][..], |own| &own.candidates);
        if read.rows(call) == Some(1) {
            let shape = call.site.fingerprint;
            if its_candidates.iter().any(Candidate::is_to_one) {
                for candidate in &mut self.candidates {
                    if let Some(values) = candidate.parent.ran_after(shape) {
                        candidate.note_recurrence(values == call.values_hash());
                    }
                }
            } else if self.loses(|parent| parent.ran_after(shape).is_some()) {
                // What came before the parent comes again, and no row explains it: a new request has begun.
                return true;
            }
        }
        let is_next_page = |parent: &Parent| parent.site.table().is_some_and(|table| table.name == read.subject.name);
        if its_candidates.is_empty() && read.rows(call).is_some_and(|rows| rows > 1) && self.loses(is_next_page) {
            return true;
        }
        let is_inner = own.is_some_and(|own| own.repeats.calls > 1)
            && its_candidates.iter().any(|inner| !inner.parent.is_loop && inner.parent.position >= self.started);
        self.gap += u64::from(!is_inner);
        self.is_over()
    }

    pub fn ends_at_other_call(&mut self, writes: &[Write], position: u64) -> bool {
        let validated = |read: &Read| read.is_probe && writes.iter().any(|write| write.operation == Operation::Insert);
        if self.site.footprint().read.as_ref().is_some_and(|read| read.is_changed_by(writes) || validated(read)) {
            if position == self.latest + 1 {
                return self.acquit();
            }
            self.is_interrupted_by_write = true;
        }
        self.gap += 1;
        self.is_over()
    }

    /// Unless tests are marked, a rollback after the repeats may be the end of theirs.
    pub fn ends_at_rollback(&mut self, connection: u32) -> bool {
        if self.is_marked || connection != self.connection {
            return false;
        }
        self.run = 0;
        self.repeats.calls > 1 && self.loses(|parent| parent.connection == connection && !parent.is_stale.get())
    }

    /// Some parents can explain no further repeat. It ends if one of them explains those so far, or no other is left.
    pub fn loses(&mut self, is_lost: impl Fn(&Parent) -> bool) -> bool {
        if !self.candidates.iter().any(|candidate| is_lost(&candidate.parent)) {
            return false;
        }
        if self.best().is_some_and(|(best, _)| is_lost(&best.parent)) {
            return true;
        }
        self.candidates.retain(|candidate| !is_lost(&candidate.parent));
        self.candidates.is_empty()
    }

    fn is_over(&self) -> bool {
        self.candidates.is_empty() || self.gap > LONGEST_GAP
    }

    /// The repeats were for the sake of a write. Ends it, with nothing to report.
    fn acquit(&mut self) -> bool {
        self.candidates.clear();
        self.longest_run = 0;
        self.rows.iter().for_each(|rows| rows.is_credible.set(false));
        true
    }

    fn best(&self) -> Option<(&Candidate, &Link)> {
        let explaining = self.candidates.iter().filter_map(|candidate| {
            Some((candidate, candidate.explanations(&self.repeats, self.threshold).min_by_key(|link| link.relation)?))
        });
        explaining.min_by_key(|(candidate, link)| {
            let parent = &candidate.parent;
            (link.relation, parent.is_loop, !candidate.is_exact(&self.repeats), parent.calls.get() > 1)
        })
    }

    /// The key that is looked up in a loop with no parent, if it is one.
    fn key_without_parent<'a>(&self, read: &'a Read) -> Option<&'a Want> {
        let is_long = self.longest_run >= KEYS_WITHOUT_PARENT.max(self.threshold);
        // Asking whether rows exist, by a unique key, is what validations and assertions do.
        let is_check = read.is_probe && read.uses.iter().any(|used| !used.key.is_empty());
        let is_loop = is_long && !self.repeats.is_batched && !self.follows_write && !is_check;
        self.repeats.varying(&read.keys.wanted).find(|want| is_loop && want.key.is_declared)
    }

    /// What it would be with one more repeat.
    pub fn sighting_with(&self, call: &Call, read: &Read, position: u64) -> Option<Sighting> {
        let mut trial = Series { rows: None, ..self.clone() };
        if trial.ends_before_repeat() {
            return None;
        }
        trial.repeat(call, read, position);
        trial.sighting()
    }

    pub fn sighting(&self) -> Option<Sighting> {
        let read = self.site.footprint().read.as_ref()?;
        let problem = match self.best() {
            Some((best, link)) => message::with_parent(
                &self.site,
                read,
                &self.repeats,
                read.keys.wanted.get(link.lookup)?,
                &best.parent,
                link,
            ),
            None => message::without_parent(&self.site, read, &self.repeats, self.key_without_parent(read)?),
        };
        Some(Sighting { problem, site: self.site.clone(), occurrences: self.repeats.calls })
    }
}
