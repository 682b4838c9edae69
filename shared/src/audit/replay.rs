//! A call's record, in the form that rules are given.

use std::rc::Rc;

use super::Definitions;
use super::definitions::{Analysed, Tagged};
use crate::capture::{Class, Value};
use crate::journal::{CallRecord, Journal, JournalError, Outcome, Ref};
use crate::rules::{Call, CallKind, Site};

/// What a call's record refers to.
pub(super) struct Replayed {
    pub analysed: Rc<Analysed>,
    pub tags: Rc<Tagged>,
    pub site: Site,
}

impl Definitions {
    #[inline(always)]
    pub(super) fn replay(&mut self, journal: &Journal, record: &CallRecord) -> Result<Replayed, JournalError> {
        let head = &record.head;
        let (analysed, tags) = (self.statement(journal, head.statement)?, self.tags(journal, head.tags)?);
        let site = Site {
            statement: analysed.statement.clone(),
            origin: tags.origin.clone(),
            started_at: head.started_at,
            fingerprint: analysed.fingerprint,
        };
        Ok(Replayed { analysed, tags, site })
    }
}

impl Replayed {
    /// `values` is a buffer to reuse.
    #[inline]
    pub fn call<'a>(
        &'a self,
        place: Ref,
        record: &CallRecord,
        values: &'a mut Vec<Value>,
        in_marked_test: bool,
    ) -> Result<Call<'a>, JournalError> {
        let (head, analysed) = (&record.head, &self.analysed);
        values.clear();
        values.extend(record.values());
        if values.len() < analysed.slots {
            return Err(JournalError::at(place));
        }
        let kind = match (head.parent, analysed.class) {
            (Some(parent), _) => CallKind::Nested { parent: parent.0 },
            (None, Class::SchemaChange) => CallKind::SchemaChange,
            (None, Class::SettingWithQuery) => CallKind::Nested { parent: 0 },
            (None, _) => CallKind::Direct,
        };
        let (rows, error) = match record.outcome {
            // A cursor's rows come with its fetches.
            Some(Outcome::Rows(_)) if analysed.is_cursor => (None, None),
            Some(Outcome::Rows(rows)) => (rows, None),
            // Rules must see it as they did when it was refused, or its finding would be gone.
            Some(Outcome::Error(_)) if record.is_refused => (None, None),
            Some(Outcome::Error(code)) => (None, Some(code)),
            None => (None, None),
        };
        let (connection, flags, micros) = (head.connection, head.flags, record.micros);
        let (id, site) = (place.0, &self.site);
        Ok(Call { id, kind, connection, site, values, rows, error, micros, flags, in_marked_test, holds_mutex: false })
    }
}
