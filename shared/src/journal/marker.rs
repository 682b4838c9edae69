//! Records that say where tests start and end, and what `reset` forgot. Each names the one before it and the tests
//! that are open after it, so nobody has to read the log to learn either.

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use super::{Journal, JournalError, Ref, StoreLock};

/// What a marker or a configuration applies to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Databases {
    Named(String),
    /// With `*` and `?`.
    Glob(String),
}

impl Databases {
    pub fn parse(pattern: &str) -> Databases {
        if pattern.contains(['*', '?']) {
            Databases::Glob(pattern.to_owned())
        } else {
            Databases::Named(pattern.to_owned())
        }
    }

    pub fn text(&self) -> &str {
        let (Databases::Named(text) | Databases::Glob(text)) = self;
        text
    }

    pub fn matches(&self, database: &str) -> bool {
        match self {
            Databases::Named(name) => name == database,
            Databases::Glob(glob) => WildMatch::new(glob).matches(database),
        }
    }

    pub fn covers(&self, other: &Databases) -> bool {
        self.matches(other.text())
    }

    /// Globs that merely could match one name, like `a*` and `*b`, are found out by the first call there.
    pub fn overlaps(&self, other: &Databases) -> bool {
        self.covers(other) || other.covers(self)
    }

    /// Higher for a narrower pattern.
    pub fn specificity(&self) -> usize {
        match self {
            Databases::Named(_) => usize::MAX,
            Databases::Glob(glob) => glob
                .chars()
                .map(|letter| match letter {
                    '*' => 0,
                    '?' => 1,
                    _ => 2,
                })
                .sum(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestStart {
    pub name: String,
    pub databases: Databases,
    pub account: String,
    /// The tag that its calls carry, if an adapter's worker began it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worker_tag: Option<String>,
}

/// A `test` tag that starts so names a worker, which runs one test after another. Its call is in the test that the
/// worker has open, or in none. A statement's text thus stays the same from test to test, as caches need it to.
pub const WORKER_PREFIX: &str = "worker:";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MarkerEvent {
    /// The test is known by this marker's place from here on.
    Begin(TestStart),
    End,
    Reset(Databases),
    /// From `configure_test`.
    Attach {
        test: Ref,
        toml: String,
    },
    /// An adapter joined the run, so the run will have marked tests.
    Joined,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Marker {
    pub previous: Ref,
    /// Microseconds since 1970.
    pub at: i64,
    pub event: MarkerEvent,
    /// The earlier tests that stay open. All others end here.
    pub still_open: Vec<Ref>,
}

impl Journal {
    /// The lock keeps two connections from extending the chain at once.
    pub fn append_marker(&self, _lock: &StoreLock, event: MarkerEvent, still_open: Vec<Ref>) -> Option<Ref> {
        let place = self.append(&Marker { previous: self.last_marker(), at: super::now(), event, still_open })?;
        self.set_last_marker(place);
        Some(place)
    }

    /// Appends a marker that ends no test. None if the journal is full.
    pub fn append_aside(&self, lock: &StoreLock, event: MarkerEvent) -> Result<Option<Ref>, JournalError> {
        Ok(self.append_marker(lock, event, self.open_tests()?.into_iter().map(|(test, _)| test).collect()))
    }

    pub fn test_start(&self, test: Ref) -> Result<(TestStart, i64), JournalError> {
        match self.definition(test)? {
            Marker { event: MarkerEvent::Begin(start), at, .. } => Ok((start, at)),
            _ => Err(JournalError::at(test)),
        }
    }

    pub fn open_tests(&self) -> Result<Vec<(Ref, TestStart)>, JournalError> {
        let Some(last) = self.last_marker().some() else { return Ok(Vec::new()) };
        let Marker { event, mut still_open, .. } = self.definition(last)?;
        still_open.extend(matches!(event, MarkerEvent::Begin(_)).then_some(last));
        still_open.into_iter().map(|test| Ok((test, self.test_start(test)?.0))).collect()
    }
}
