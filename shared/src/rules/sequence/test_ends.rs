//! Where one test probably ends, in a suite that marks none.

use super::per_connection::PerConnection;
use crate::journal::Boundary;
use crate::rules::{Call, CallKind, Foresight, Sighting, Watcher};

/// Gives a watcher one test at a time, so that the fixtures and assertions of many tests do not add up to a loop.
///
/// Frameworks undo a test by rolling back to a savepoint, by rolling back its writes, or with TRUNCATE. A rollback
/// of reads alone says nothing, since pools send one whenever they get a connection back.
pub struct TestByTest<W> {
    watcher: W,
    is_marked: bool,
    writers: PerConnection<()>,
}

impl<W> TestByTest<W> {
    /// The watcher's `finish` must leave it as new.
    pub fn boxed(watcher: W) -> Box<Self> {
        Box::new(TestByTest { watcher, is_marked: false, writers: PerConnection::default() })
    }
}

impl<W: Watcher> Watcher for TestByTest<W> {
    fn call(&mut self, call: &Call, found: &mut Vec<Sighting>) {
        self.is_marked = call.in_marked_test;
        if !self.is_marked {
            if call.kind == CallKind::SchemaChange {
                self.watcher.finish(false, found);
            } else if call.flags.in_transaction && !call.site.footprint().writes.is_empty() {
                self.writers.entry(call.connection);
            }
        }
        self.watcher.call(call, found);
    }

    fn heeds_plain_reads(&self) -> bool {
        self.watcher.heeds_plain_reads()
    }

    fn boundary(&mut self, connection: u32, boundary: Boundary, found: &mut Vec<Sighting>) {
        let ends_test = match boundary {
            Boundary::RollbackToSavepoint => !self.is_marked,
            Boundary::Rollback | Boundary::Disconnect => self.writers.take(connection).is_some(),
            Boundary::Begin | Boundary::Commit => {
                self.writers.take(connection);
                false
            }
        };
        if ends_test {
            self.watcher.finish(false, found);
        } else {
            self.watcher.boundary(connection, boundary, found);
        }
    }

    fn finish(&mut self, ended: bool, found: &mut Vec<Sighting>) {
        self.watcher.finish(ended, found);
    }
}

impl<W: Foresight> Foresight for TestByTest<W> {
    fn foresee(&mut self, call: &Call, found: &mut Vec<Sighting>) {
        self.watcher.foresee(call, found);
    }
}
