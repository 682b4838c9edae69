//! Which test a connection's call is in, from the journal's latest marker and the call's tags.

use std::rc::Rc;

use crate::journal::{Journal, JournalError, Ref, WORKER_PREFIX};

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Test {
    /// None for one that only tags name.
    begin: Option<Ref>,
    pub name: Rc<str>,
    /// From `configure_test`.
    pub attached_toml: Rc<[String]>,
}

pub(super) struct CurrentTest {
    database: String,
    /// The marker that `open` is from. None before the first call.
    marker: Option<Ref>,
    /// The database's open tests, the latest last, each with its worker's tag.
    open: Vec<(Test, Option<String>)>,
    /// The last call's `test` tag.
    tag: Option<Rc<str>>,
    pub test: Option<Test>,
    /// Known to hold, until the next marker.
    run_marks_tests: bool,
}

impl CurrentTest {
    pub fn new(database: &str) -> CurrentTest {
        let (marker, open, tag, test, run_marks_tests) = Default::default();
        CurrentTest { database: database.into(), marker, open, tag, test, run_marks_tests }
    }

    /// Returns whether this call is the first, or its test or that test's configuration is not the last call's.
    #[inline]
    pub fn follow(&mut self, journal: &Journal, tag: &Option<Rc<str>>) -> Result<bool, JournalError> {
        let (is_first, marker) = (self.marker.is_none(), Some(journal.last_marker()));
        if self.marker != marker {
            self.read_open_tests(journal)?;
        } else if self.tag == *tag {
            return Ok(false);
        }
        (self.marker, self.tag) = (marker, tag.clone());
        let test = self.test_of(tag.as_ref());
        Ok(std::mem::replace(&mut self.test, test) != self.test || is_first)
    }

    fn read_open_tests(&mut self, journal: &Journal) -> Result<(), JournalError> {
        let mut open = journal.open_tests()?;
        open.retain(|(_, start)| start.databases.matches(&self.database));
        let mut attached = open.first().map(|(earliest, _)| journal.history(*earliest)).transpose()?;
        let open = open.into_iter().map(|(begin, start)| {
            let attached_toml =
                attached.as_mut().and_then(|all| all.attached_toml.remove(&begin)).unwrap_or_default().into();
            (Test { begin: Some(begin), name: start.name.into(), attached_toml }, start.worker_tag)
        });
        (self.open, self.run_marks_tests) = (open.collect(), false);
        Ok(())
    }

    fn test_of(&self, tag: Option<&Rc<str>>) -> Option<Test> {
        let latest = |is_its: &dyn Fn(&Test, Option<&str>) -> bool| {
            self.open.iter().rfind(|(test, worker)| is_its(test, worker.as_deref())).map(|(test, _)| test.clone())
        };
        match tag {
            None => latest(&|_, _| true),
            Some(tag) if tag.starts_with(WORKER_PREFIX) => latest(&|_, worker| worker == Some(tag)),
            Some(tag) => latest(&|test, _| test.name == *tag)
                .or_else(|| Some(Test { begin: None, name: tag.clone(), attached_toml: Rc::default() })),
        }
    }

    pub fn name(&self) -> Option<&str> {
        self.test.as_ref().map(|test| &*test.name)
    }

    /// Whether, so far, the run has a test on any database.
    pub fn run_marks_tests(&mut self, journal: &Journal) -> Result<bool, JournalError> {
        self.run_marks_tests = self.run_marks_tests || journal.has_test()?;
        Ok(self.run_marks_tests)
    }
}
