//! Which test a call belongs to.

use std::rc::Rc;

use foldhash::HashMap;

use super::put;
use crate::journal::{Databases, Ref, TestStart, WORKER_PREFIX};

pub(super) struct Test {
    pub name: Rc<str>,
    pub databases: Databases,
    /// The account that marked it. None for a test that only `test` tags name.
    pub account: Option<String>,
    pub started_at: i64,
    /// Its first record, and its end marker.
    pub begin: Ref,
    pub end: Option<Ref>,
    /// Indexes of its scopes, one for each database that it used.
    pub scopes: Vec<usize>,
    /// Calls on the application's tables that the reader may not see.
    pub hidden_calls: u64,
    worker_tag: Option<String>,
    overlapped: bool,
    has_tagged_calls: bool,
    has_ambiguous_calls: bool,
}

impl Test {
    fn new(name: Rc<str>, databases: Databases, account: Option<String>, begin: Ref, started_at: i64) -> Test {
        Test {
            name,
            databases,
            account,
            started_at,
            begin,
            end: None,
            scopes: Vec::new(),
            hidden_calls: 0,
            worker_tag: None,
            overlapped: false,
            has_tagged_calls: false,
            has_ambiguous_calls: false,
        }
    }

    pub fn is_forgotten(&self, resets: &[(Ref, Databases)]) -> bool {
        let mut later = resets.iter().take_while(|(place, _)| self.end.is_some_and(|end| end < *place));
        later.any(|(_, databases)| databases.covers(&self.databases))
    }

    /// Tests may overlap if tags say which calls are whose.
    pub fn is_ambiguous(&self) -> bool {
        self.has_ambiguous_calls || (self.overlapped && !self.has_tagged_calls)
    }
}

#[derive(Default)]
pub(super) struct Roster {
    pub tests: Vec<Test>,
    /// Marked tests that have not ended, the latest last.
    open: Vec<usize>,
    /// The places in `tests` that a new one may take.
    vacant: Vec<usize>,
    by_tag: HashMap<(Rc<str>, Rc<str>), usize>,
}

impl Roster {
    pub fn begin(&mut self, place: Ref, start: TestStart, at: i64) {
        let mut test = Test::new(start.name.into(), start.databases, Some(start.account), place, at);
        test.worker_tag = start.worker_tag;
        // A worker tags its calls, so its test is in doubt only once an untagged call could be its own.
        for &other in &self.open {
            let has_worker = test.worker_tag.is_some() || self.tests[other].worker_tag.is_some();
            if !has_worker && self.tests[other].databases.overlaps(&test.databases) {
                (self.tests[other].overlapped, test.overlapped) = (true, true);
            }
        }
        self.open.push(put(test, &mut self.tests, &mut self.vacant));
    }

    /// Gives up an ended test's place, unless the run's verdict needs it.
    pub fn release(&mut self, test: usize) {
        self.tests[test].scopes.clear();
        self.vacant.extend(Some(test).filter(|&test| !self.tests[test].is_ambiguous()));
    }

    /// Ends the open tests that are not in `still_open`, and returns them.
    pub fn end_all_but(&mut self, still_open: &[Ref], place: Ref) -> Vec<usize> {
        let ended: Vec<_> = self.open.extract_if(.., |test| !still_open.contains(&self.tests[*test].begin)).collect();
        ended.iter().for_each(|&test| self.tests[test].end = Some(place));
        ended
    }

    /// The open tests that cover the database, the latest first.
    pub fn open_in<'a>(&'a self, database: &'a str) -> impl Iterator<Item = usize> + 'a {
        self.open.iter().rev().copied().filter(|&test| self.tests[test].databases.matches(database))
    }

    /// The test of a call with no `test` tag. If it `matters` and could be another's, they are all in doubt.
    pub fn of_untagged(&mut self, database: &str, matters: bool) -> Option<usize> {
        if self.open.len() > 1 && matters && self.open_in(database).count() > 1 {
            for test in self.open_in(database).collect::<Vec<_>>() {
                self.tests[test].has_ambiguous_calls = true;
            }
        }
        // A driver's greeting on a new connection has no tags, and may be any worker's.
        self.open_in(database).find(|&test| matters || self.tests[test].worker_tag.is_none())
    }

    /// None for a worker that is between two tests.
    pub fn of_tagged(&mut self, database: &Rc<str>, name: &Rc<str>, place: Ref, at: i64) -> Option<usize> {
        if name.starts_with(WORKER_PREFIX) {
            return self.open_in(database).find(|&test| self.tests[test].worker_tag.as_deref() == Some(name));
        }
        let marked = self.open_in(database).find(|&test| self.tests[test].name == *name);
        let test = marked.unwrap_or_else(|| {
            *self.by_tag.entry((database.clone(), name.clone())).or_insert_with(|| {
                self.tests.push(Test::new(name.clone(), Databases::Named(database.to_string()), None, place, at));
                self.tests.len() - 1
            })
        });
        self.tests[test].has_tagged_calls = true;
        Some(test)
    }
}
