//! `begin_test` and `end_test`.
//!
//! A connection holds a lock on a file for each test that it keeps open. The system lets go of it however the
//! connection ends, so a test that was abandoned can be told from one that is running beside ours.

use std::fs::File;
use std::time::Duration;

use super::{Caller, Error, ErrorKind, Service};
use crate::journal::{Databases, Journal, JournalError, MarkerEvent, Ref, Store, TestStart};
use crate::report::TestReport;

/// A client may open its next connection before the server has noticed that it closed the last.
const CLOSING_PATIENCE: Duration = Duration::from_millis(50);

/// The key of a run, and a marker in it.
type Place = (u64, Ref);

pub(super) struct OwnTest {
    start: TestStart,
    /// None if its marker could not be written.
    place: Option<Place>,
    _held: Option<File>,
}

impl OwnTest {
    fn is(&self, journal: &Journal, test: Ref) -> bool {
        self.place == Some((journal.value_key().0, test))
    }
}

fn lock_name(test: Ref) -> String {
    format!("test-{}.open", test.0)
}

impl Service {
    /// A journal that cannot be used does not fail the application's test here: `end_test` reports it.
    pub(super) fn begin_test(&mut self, databases: Databases, name: &str, caller: &Caller) -> Result<String, Error> {
        let start = TestStart { name: name.to_owned(), databases, account: caller.account.clone() };
        // Letting go of their locks makes them abandoned, so they end below.
        self.own_tests.retain(|own| !own.start.databases.overlaps(&start.databases));
        let (place, held) = self.write_begin(&start).ok().flatten().unzip();
        self.own_tests.push(OwnTest { start, place, _held: held });
        Ok(name.to_owned())
    }

    fn write_begin(&self, start: &TestStart) -> Result<Option<(Place, File)>, JournalError> {
        let is_held = |test: Ref, patience| {
            File::open(self.store.path(&lock_name(test))).is_ok_and(|file| !Store::try_lock_within(&file, patience))
        };
        let rivals = self
            .store
            .journal()?
            .open_tests()?
            .into_iter()
            .filter(|(_, other)| other.databases.overlaps(&start.databases));
        // Waits before taking the store's lock, and not among parallel tests, whose connections are plainly alive.
        if let [(only, _)] = rivals.collect::<Vec<_>>()[..] {
            is_held(only, CLOSING_PATIENCE);
        }

        let lock = self.store.lock()?;
        let journal = self.store.journal_under(&lock)?;
        let (ended, kept): (Vec<_>, Vec<_>) = (journal.open_tests()?.into_iter())
            .partition(|(test, other)| other.databases.overlaps(&start.databases) && !is_held(*test, Duration::ZERO));
        let kept = kept.into_iter().map(|(test, _)| test).collect();
        let Some(test) = journal.append_marker(&lock, MarkerEvent::Begin(start.clone()), kept) else { return Ok(None) };
        ended.iter().for_each(|(test, _)| self.remove_lock(*test));
        let held = self.store.private_file(&lock_name(test))?;
        Store::try_lock_within(&held, Duration::ZERO);
        Ok(Some(((journal.value_key().0, test), held)))
    }

    fn remove_lock(&self, test: Ref) {
        let _ = std::fs::remove_file(self.store.path(&lock_name(test)));
    }

    pub(super) fn end_test(&mut self, databases: &Databases, caller: &Caller) -> Result<String, Error> {
        let own = self
            .own_tests
            .iter()
            .rposition(|own| own.start.databases.overlaps(databases))
            .map(|own| self.own_tests.remove(own));
        let mut run = self.empty_run(caller);
        let problem = match self.write_end(own.as_ref(), databases, caller) {
            Ok(Ending::Ended(test)) => self.audit(&mut run, Some(test), caller)?.err().map(|error| error.to_string()),
            Ok(Ending::Lost(cause)) => Some(cause.to_owned()),
            Ok(Ending::Refused(error)) => return Err(error),
            Err(error) => Some(error.to_string()),
        };
        let name = own.map(|own| own.start.name).unwrap_or_default();
        let report = problem.map_or_else(
            || TestReport::of(&run),
            |problem| Some(TestReport::incomplete(&name, databases.text(), problem)),
        );
        Ok(report
            .ok_or_else(|| Error::new(ErrorKind::BadState, "another client started a new run during this test"))?
            .to_json())
    }

    fn write_end(&self, own: Option<&OwnTest>, databases: &Databases, caller: &Caller) -> Result<Ending, JournalError> {
        let lock = self.store.lock()?;
        let journal = self.store.journal_under(&lock)?;
        let open = journal.open_tests()?;
        // With a connection pool, or one client for each marker, another connection began it.
        let may_end = |start: &TestStart| {
            start.databases == *databases || (caller.is_administrator && start.databases.overlaps(databases))
        };
        let others: Vec<_> = open.iter().filter(|(_, start)| may_end(start)).map(|(test, _)| *test).collect();
        let refuse = |message: &str, hint: &str| {
            Ok(Ending::Refused(
                Error::new(ErrorKind::BadState, format!("{message} in {:?}", databases.text())).hint(hint),
            ))
        };
        let test = match (
            open.iter().find(|(test, _)| own.is_some_and(|own| own.is(&journal, *test))),
            own.map(|own| own.place),
            &others[..],
        ) {
            (Some((test, _)), ..) => *test,
            (None, Some(None), _) => {
                return Ok(Ending::Lost("its start could not be written to the journal: see query_audit.status"));
            }
            (None, _, [only]) => *only,
            (None, Some(Some((run, _))), _) if run != journal.value_key().0 => {
                return Ok(Ending::Lost("a new run was started during the test"));
            }
            (None, _, []) => return refuse("no test is open", "Call begin_test first."),
            (None, ..) => {
                return refuse("several tests are open", "Call end_test on the connection that began the test.");
            }
        };
        let kept = open.iter().map(|(other, _)| *other).filter(|&other| other != test).collect();
        journal.append_marker(&lock, MarkerEvent::End, kept);
        self.remove_lock(test);
        Ok(Ending::Ended(test))
    }
}

enum Ending {
    Ended(Ref),
    /// The test began, but the journal does not have it.
    Lost(&'static str),
    Refused(Error),
}
