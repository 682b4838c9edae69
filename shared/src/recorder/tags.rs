//! From a statement's comments to its tags in the journal, parsing only what this connection has not met before.

use foldhash::HashMap;

use super::insert_bounded;
use crate::capture::{Skim, Syntax, Tags};
use crate::journal::{Journal, Ref, WORKER_PREFIX};

#[derive(Clone, Copy, Default)]
pub(super) struct TagPlaces {
    pub own: Ref,
    /// Its `test` tag alone, if that names an adapter's worker.
    pub worker: Ref,
}

#[derive(Default)]
pub(super) struct Cache {
    by_comments: HashMap<u64, TagPlaces>,
    /// A comment may differ on every call, as one with a `traceparent` does, and still have the same tags.
    by_tags: HashMap<u64, TagPlaces>,
}

impl Cache {
    #[inline(always)]
    pub fn find(&mut self, journal: &Journal, bytes: &[u8], syntax: &Syntax, skim: &Skim) -> TagPlaces {
        match self.by_comments.get(&skim.comments_key) {
            Some(&known) => known,
            None => self.read(journal, bytes, syntax, skim).unwrap_or_default(),
        }
    }

    #[inline(never)]
    fn read(&mut self, journal: &Journal, bytes: &[u8], syntax: &Syntax, skim: &Skim) -> Option<TagPlaces> {
        let key = skim.tags_key(bytes);
        let places = match self.by_tags.get(&key) {
            _ if key == 0 => TagPlaces::default(),
            Some(&known) => known,
            None => write(journal, skim.tags(bytes, syntax))?,
        };
        insert_bounded(&mut self.by_tags, key, places);
        insert_bounded(&mut self.by_comments, skim.comments_key, places);
        Some(places)
    }
}

fn write(journal: &Journal, tags: Tags) -> Option<TagPlaces> {
    let mut places = TagPlaces { own: journal.intern(&tags)?, worker: Ref::NONE };
    match &tags.test {
        Some(test) if test.starts_with(WORKER_PREFIX) => {
            places.worker = journal.intern(&Tags { test: tags.test, ..Tags::default() })?;
        }
        Some(_) => journal.note_test_tag(places.own),
        None => {}
    }
    Some(places)
}
