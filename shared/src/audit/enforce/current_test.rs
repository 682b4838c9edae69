//! Which test a connection's call is in, from the journal's latest marker and the call's tags.

use std::rc::Rc;

use crate::journal::{Journal, JournalError, Ref};

/// A test's first marker, if it has one, and its name.
type Test = (Ref, Rc<str>);

pub(super) struct CurrentTest {
    database: String,
    /// The marker that `open` is from. None before the first call.
    marker: Option<Ref>,
    /// The database's open tests, the latest last.
    open: Vec<Test>,
    current: Option<Test>,
    /// Known to hold, until the next marker.
    run_marks_tests: bool,
}

impl CurrentTest {
    pub fn new(database: &str) -> CurrentTest {
        CurrentTest { database: database.into(), marker: None, open: Vec::new(), current: None, run_marks_tests: false }
    }

    /// Returns whether this call is the first, or in another test than the last.
    #[inline]
    pub fn follow(&mut self, journal: &Journal, tag: Option<&Rc<str>>) -> Result<bool, JournalError> {
        let (is_first, marker) = (self.marker.is_none(), Some(journal.last_marker()));
        if self.marker != marker {
            let open = journal.open_tests()?.into_iter().filter(|(_, start)| start.databases.matches(&self.database));
            self.open = open.map(|(place, start)| (place, start.name.into())).collect();
            (self.marker, self.run_marks_tests) = (marker, false);
        }
        let marked = self.open.iter().rfind(|(_, name)| tag.is_none_or(|tag| tag == name));
        let test = marked.cloned().or_else(|| Some((Ref::NONE, tag?.clone())));
        Ok(std::mem::replace(&mut self.current, test) != self.current || is_first)
    }

    pub fn name(&self) -> Option<&str> {
        self.current.as_ref().map(|(_, name)| &**name)
    }

    /// Whether, so far, the run has a test on any database.
    pub fn run_marks_tests(&mut self, journal: &Journal) -> Result<bool, JournalError> {
        self.run_marks_tests = self.run_marks_tests || journal.has_test()?;
        Ok(self.run_marks_tests)
    }
}
