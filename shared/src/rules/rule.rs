//! What a rule is, and what it is given.

use std::rc::Rc;

use crate::capture::{Fingerprint, Value};
use crate::engine::Engine;
use crate::journal::{Boundary, CallFlags};
use crate::problem::{Problem, Severity};
use crate::statement::Statement;
use crate::tenancy::Tenant;

pub struct Rule {
    pub id: &'static str,
    /// The usual severity. A [`Problem`] may have another.
    pub severity: Severity,
    /// If not, it reports only once the configuration gives it a severity.
    pub on_by_default: bool,
    pub engines: &'static [Engine],
    /// One line.
    pub summary: &'static str,
    /// Markdown: what it finds, why that matters, and when it stays quiet.
    pub explanation: &'static str,
    /// SQL that gets the finding, and SQL that does the same job without it.
    pub bad: &'static str,
    pub good: &'static str,
    /// What `[rules.<id>]` takes besides `severity`.
    pub options: &'static [RuleOption],
    /// Not reported where one of these is, for the same table and statement in one test, even if that one is off.
    pub yields_to: &'static [&'static str],
    pub check: Check,
}

pub struct RuleOption {
    pub name: &'static str,
    pub default: f64,
    pub meaning: &'static str,
}

/// What the configuration gives a rule.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// The values of its options, in the order of [`Rule::options`].
    pub numbers: Vec<f64>,
    pub tenants: Rc<[Tenant]>,
}

impl Options {
    pub fn of(numbers: Vec<f64>) -> Options {
        Options { numbers, tenants: Rc::default() }
    }

    pub fn defaults(rule: &Rule) -> Options {
        Options::of(rule.options.iter().map(|option| option.default).collect())
    }

    /// The first option, as a count.
    pub fn threshold(&self) -> u64 {
        self.numbers[0] as u64
    }
}

pub enum Check {
    /// Runs once for each statement, schema version and [`value_signature`](crate::model::Query::value_signature).
    /// It also gets what triggers and functions run, and DDL, for the query that may be inside.
    Statement(fn(&Statement, &[Value], &Options, &mut Vec<Problem>)),
    /// Makes a watcher for the events of one test on one database. Calls outside tests count as one more test.
    Sequence(fn(&Options) -> Box<dyn Watcher>),
    /// The same, with a watcher that `enforce` can ask about a call before it runs.
    Foreseen(fn(&Options) -> Box<dyn Foresight>),
    /// The audit reports it, from a test's counts or from the configuration.
    Audit,
}

impl Check {
    pub fn watcher(&self, options: &Options) -> Option<Box<dyn Watcher>> {
        match self {
            Check::Sequence(watch) => Some(watch(options)),
            Check::Foreseen(watch) => Some(watch(options)),
            Check::Statement(_) | Check::Audit => None,
        }
    }

    pub fn can_be_enforced(&self) -> bool {
        matches!(self, Check::Statement(_) | Check::Foreseen(_))
    }
}

/// A rule about several calls. Its memory must not grow with the number of calls.
pub trait Watcher {
    /// A call, a statement that a trigger or function ran, or DDL: see [`Call::kind`].
    fn call(&mut self, call: &Call, found: &mut Vec<Sighting>);

    /// If not, it need not be told of a [plain read](Call::is_plain_read), as most calls are.
    fn heeds_plain_reads(&self) -> bool {
        true
    }

    fn boundary(&mut self, _connection: u32, _boundary: Boundary, _found: &mut Vec<Sighting>) {}

    /// The test ended or, if not `ended`, somebody is reading while it goes on or it is no marked test.
    fn finish(&mut self, _ended: bool, _found: &mut Vec<Sighting>) {}
}

pub trait Foresight: Watcher {
    /// What a call that has yet to run would be reported for, if nothing followed it. This must not count the call:
    /// [`Watcher::call`] is given it later, with its outcome.
    fn foresee(&mut self, call: &Call, found: &mut Vec<Sighting>);

    /// Whether earlier calls can change what it foresees. If not, `enforce` need not tell it of them.
    fn looks_back(&self) -> bool {
        true
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    /// Sent by the client.
    Direct,
    /// Run by a trigger or function of the call with this id, or at commit if that is 0.
    Nested { parent: u32 },
    /// On PostgreSQL, its `rows` is above 0 if the table that it alters or indexes has ever held rows.
    SchemaChange,
}

pub struct Call<'a> {
    /// Rises from call to call.
    pub id: u32,
    pub kind: CallKind,
    pub connection: u32,
    pub site: &'a Site,
    pub values: &'a [Value],
    /// Returned or written. None if the server did not say, or the call failed or is still running.
    pub rows: Option<u64>,
    /// The SQLSTATE or error number, in a form that is only good for comparing.
    pub error: Option<u32>,
    pub micros: u64,
    pub flags: CallFlags,
    /// A marker or a `test` tag says which test it belongs to.
    pub in_marked_test: bool,
    /// Its connection holds a table lock or a named lock that it took in this test. `enforce` does not follow these.
    pub holds_mutex: bool,
}

/// Where and when a problem was met.
#[derive(Clone, Debug)]
pub struct Site {
    pub statement: Rc<Statement>,
    pub origin: Option<Rc<str>>,
    /// Microseconds since 1970.
    pub started_at: i64,
    /// Its statement's, kept at hand because rules compare it on every call.
    pub fingerprint: Fingerprint,
}

/// What a sequence rule reports. Sightings of one problem add up.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub problem: Problem,
    pub site: Site,
    /// How many calls it is about.
    pub occurrences: u64,
}
