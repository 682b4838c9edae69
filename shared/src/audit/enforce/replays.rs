//! Replays one connection's calls. Each is replayed twice in a row: before it runs, and once it has an outcome.

use crate::audit::Definitions;
use crate::audit::replay::Replayed;
use crate::journal::{CallRecord, Journal, JournalError, Ref};

#[derive(Default)]
pub(super) struct Replays {
    definitions: Definitions,
    /// With the places of its statement and its tags.
    last: Option<((Ref, Ref), Replayed)>,
}

impl Replays {
    #[inline(always)]
    pub fn of(&mut self, journal: &Journal, record: &CallRecord) -> Result<&Replayed, JournalError> {
        let places = (record.head.statement, record.head.tags);
        self.last.take_if(|last| last.0 != places);
        let (_, replayed) = match &mut self.last {
            Some(last) => last,
            none @ None => {
                self.definitions.trim();
                none.insert((places, self.definitions.replay(journal, record)?))
            }
        };
        replayed.site.started_at = record.head.started_at;
        Ok(replayed)
    }
}
