//! What the chain of markers says of the run so far, without reading the log.

use foldhash::HashMap;

use super::{Databases, Journal, JournalError, Marker, MarkerEvent, Ref};

/// The dictionary's key for the first tags that name a test.
const TEST_TAG: u64 = u64::from_le_bytes(*b"test tag");

/// A reader lets go of the words that it has passed once there are this many.
const RELEASE_WORDS: u32 = 1 << 19;

/// The markers that change how earlier calls are judged.
#[derive(Default)]
pub struct History {
    /// The latest first.
    pub resets: Vec<(Ref, Databases)>,
    /// For each test, its texts in the order in which they came.
    pub attached_toml: HashMap<Ref, Vec<String>>,
}

impl Journal {
    /// Call it at each step of a walk, in either direction, so that memory does not follow the size of the log.
    #[inline]
    pub fn release_passed(&self, released_to: &mut Ref, place: Ref) {
        if place.0.abs_diff(released_to.0) > RELEASE_WORDS {
            let from = std::mem::replace(released_to, place);
            self.release(from.min(place)..from.max(place));
        }
    }

    /// The markers at or after `since`, the latest first.
    fn markers(&self, since: Ref) -> impl Iterator<Item = Result<(Ref, MarkerEvent), JournalError>> {
        let mut released_to = self.last_marker();
        let mut next = Some(released_to);
        std::iter::from_fn(move || {
            let place = next.take().filter(|&place| place >= since)?;
            self.release_passed(&mut released_to, place);
            Some(self.definition(place).and_then(|Marker { previous, event, .. }| {
                next = Some(previous).filter(|&previous| previous < place);
                next.map(|_| (place, event)).ok_or_else(|| JournalError::at(place))
            }))
        })
    }

    pub fn history(&self, since: Ref) -> Result<History, JournalError> {
        let mut history = History::default();
        for marker in self.markers(since) {
            match marker? {
                (place, MarkerEvent::Reset(databases)) => history.resets.push((place, databases)),
                (_, MarkerEvent::Attach { test, toml }) => {
                    history.attached_toml.entry(test).or_default().insert(0, toml)
                }
                _ => {}
            }
        }
        Ok(history)
    }

    pub fn note_test_tag(&self, tags: Ref) {
        if self.look_up(TEST_TAG).is_none() {
            self.publish(TEST_TAG, tags);
        }
    }

    /// Whether a tag has named a test, an adapter is about to, or a marker has begun one that `reset` did not forget.
    pub fn has_test(&self) -> Result<bool, JournalError> {
        if self.look_up(TEST_TAG).is_some() || !self.open_tests()?.is_empty() {
            return Ok(true);
        }
        let mut forgotten = Vec::<Databases>::new();
        for marker in self.markers(self.start()) {
            match marker?.1 {
                MarkerEvent::Begin(start) if !forgotten.iter().any(|reset| reset.covers(&start.databases)) => {
                    return Ok(true);
                }
                MarkerEvent::Joined => return Ok(true),
                MarkerEvent::Reset(databases) if !forgotten.contains(&databases) => forgotten.push(databases),
                _ => {}
            }
        }
        Ok(false)
    }
}
