//! `begin_test`, `configure_test` and `end_test`.
//!
//! A connection holds a lock on a file for each test that it keeps open. The system lets go of it however the
//! connection ends, so a test that was abandoned can be told from one that is running beside ours.

use std::fs::File;
use std::time::Duration;

use super::{Caller, Error, ErrorKind, Service};
use crate::config::ConfigStore;
use crate::journal::{Databases, Journal, JournalError, MarkerEvent, Ref, Store, TestStart, WORKER_PREFIX};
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
    pub(super) fn begin_test(
        &mut self,
        databases: Databases,
        worker: Option<&str>,
        name: &str,
        caller: &Caller,
    ) -> Result<String, Error> {
        let worker_tag = worker.map(|worker| format!("{WORKER_PREFIX}{worker}"));
        let start = TestStart { name: name.to_owned(), databases, account: caller.account.clone(), worker_tag };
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
        let rivals =
            self.store.journal()?.open_tests()?.into_iter().filter(|(_, other)| {
                other.worker_tag == start.worker_tag && other.databases.overlaps(&start.databases)
            });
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

    fn own_test(&self, databases: &Databases) -> Option<usize> {
        self.own_tests.iter().rposition(|own| own.start.databases.overlaps(databases))
    }

    /// Returns the test's name. A test that the journal lost takes anything, since `end_test` reports that loss.
    pub(super) fn configure_test(&self, databases: &Databases, toml: &str, caller: &Caller) -> Result<String, Error> {
        let own = self.own_test(databases).map(|own| &self.own_tests[own]);
        let journal = self.store.journal()?;
        let test = match find_open(&journal, own, databases, caller)? {
            Search::Found(test) => test,
            Search::Lost(_) => return Ok(own.map(|own| own.start.name.clone()).unwrap_or_default()),
            Search::Refused(error) => return Err(error),
        };
        let (start, _) = journal.test_start(test)?;
        let mut texts = journal.history(test)?.attached_toml.remove(&test).unwrap_or_default();
        texts.push(toml.to_owned());
        let checked = ConfigStore::load(&self.store).of(start.databases.text()).config.for_test(&texts);
        checked.map_err(|error| Error::new(ErrorKind::BadArgument, format!("invalid configuration: {error}")))?;
        // A full journal makes the test incomplete.
        journal.append_aside(&self.store.lock()?, MarkerEvent::Attach { test, toml: toml.to_owned() })?;
        Ok(start.name)
    }

    pub(super) fn end_test(&mut self, databases: &Databases, caller: &Caller) -> Result<String, Error> {
        let own = self.own_test(databases).map(|own| self.own_tests.remove(own));
        let mut run = self.empty_run(caller);
        let problem = match self.write_end(own.as_ref(), databases, caller) {
            Ok(Search::Found(test)) => self.audit(&mut run, Some(test), caller)?.err().map(|error| error.to_string()),
            Ok(Search::Lost(cause)) => Some(cause.to_owned()),
            Ok(Search::Refused(error)) => return Err(error),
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

    fn write_end(&self, own: Option<&OwnTest>, databases: &Databases, caller: &Caller) -> Result<Search, JournalError> {
        let lock = self.store.lock()?;
        let journal = self.store.journal_under(&lock)?;
        let search = find_open(&journal, own, databases, caller)?;
        if let Search::Found(test) = search {
            let kept = journal.open_tests()?.into_iter().map(|(other, _)| other).filter(|&other| other != test);
            journal.append_marker(&lock, MarkerEvent::End, kept.collect());
            self.remove_lock(test);
        }
        Ok(search)
    }
}

/// The open test that the caller means.
fn find_open(
    journal: &Journal,
    own: Option<&OwnTest>,
    databases: &Databases,
    caller: &Caller,
) -> Result<Search, JournalError> {
    let open = journal.open_tests()?;
    // With a connection pool, or one client for each marker, another connection began it. A worker keeps its own.
    let may_end = |start: &TestStart| {
        own.is_none_or(|own| own.start.worker_tag.is_none())
            && (start.databases == *databases || (caller.is_administrator && start.databases.overlaps(databases)))
    };
    let others: Vec<_> = open.iter().filter(|(_, start)| may_end(start)).map(|(test, _)| *test).collect();
    let refuse = |message: &str, hint: &str| {
        Search::Refused(Error::new(ErrorKind::BadState, format!("{message} in {:?}", databases.text())).hint(hint))
    };
    let still_open = open.iter().find(|(test, _)| own.is_some_and(|own| own.is(journal, *test)));
    Ok(match (still_open, own.map(|own| own.place), &others[..]) {
        (Some((test, _)), ..) => Search::Found(*test),
        (None, Some(None), _) => Search::Lost("its start could not be written to the journal: see query_audit.status"),
        (None, _, [only]) => Search::Found(*only),
        (None, Some(Some((run, _))), _) if run != journal.value_key().0 => {
            Search::Lost("a new run was started during the test")
        }
        (None, _, []) => refuse("no test is open", "Call begin_test first."),
        (None, ..) => refuse("several tests are open", "Use the connection that began the test."),
    })
}

enum Search {
    Found(Ref),
    /// The test began, but the journal does not have it.
    Lost(&'static str),
    Refused(Error),
}
