//! Walks the journal, and deals each record to the scope that it belongs to.

use std::rc::Rc;

use foldhash::HashMap;

use super::contexts::{Address, Contexts, Route, Who};
use super::judge::Judge;
use super::roster::{Roster, Test};
use super::run::{Grain, Run};
use super::scope::{Place, Scope};
use super::summary::Summaries;
use super::test_counts::judge_counts;
use super::test_judges::TestJudges;
use super::unmatched::Unmatched;
use super::{Definitions, put, schema_change};
use crate::capture::{Class, Value};
use crate::journal::{
    Boundary, CallRecord, Databases, History, Journal, JournalError, Marker, MarkerEvent, Record, Ref, Sample,
};
use crate::rows::SampleRow;

#[derive(Debug, thiserror::Error)]
pub enum AuditError {
    #[error(transparent)]
    Journal(#[from] JournalError),
    #[error("the read was cancelled")]
    Cancelled,
}

pub struct Request<'a> {
    /// The only account whose calls may be seen, or None for all.
    pub account: Option<&'a str>,
    /// Only administrators see values.
    pub sees_samples: bool,
    /// Reads only this test, from its marker on, so that it costs what the test did and not what the run did.
    pub test: Option<Ref>,
    pub cancelled: &'a dyn Fn() -> bool,
}

struct Fold<'a> {
    journal: &'a Journal,
    request: &'a Request<'a>,
    definitions: &'a mut Definitions,
    resets: &'a [(Ref, Databases)],
    contexts: Contexts<'a>,
    last_marker: Ref,
    judges: Vec<Judge>,
    test_judges: TestJudges,
    roster: Roster,
    unmatched: Unmatched,
    scopes: Vec<Scope>,
    vacant_scopes: Vec<usize>,
    summaries: Summaries,
    /// A test that `reset` did not forget has gone into them.
    has_summarised: bool,
    outside: HashMap<Rc<str>, usize>,
    /// The scope of each connection's last tagged call, which gets its transaction's end too.
    tagged_scopes: HashMap<u32, usize>,
    values: Vec<Value>,
    run: &'a mut Run,
}

/// Fills `run` with what the journal holds.
pub fn audit(
    journal: &Journal,
    request: &Request,
    definitions: &mut Definitions,
    run: &mut Run,
) -> Result<(), AuditError> {
    definitions.follow(journal);
    let (mut place, end) = (request.test.unwrap_or(journal.start()), journal.end());
    run.describe(journal)?;
    let History { resets, attached_toml } = journal.history(place)?;
    let mut fold = Fold {
        journal,
        request,
        definitions,
        resets: &resets,
        contexts: Contexts::new(journal, request.account, &resets),
        last_marker: Ref::NONE,
        judges: Vec::new(),
        test_judges: TestJudges::new(attached_toml, run.server.engine),
        roster: Roster::default(),
        unmatched: Unmatched::default(),
        scopes: Vec::new(),
        vacant_scopes: Vec::new(),
        summaries: Summaries::default(),
        has_summarised: false,
        outside: HashMap::default(),
        tagged_scopes: HashMap::default(),
        values: Vec::new(),
        run,
    };
    if let Some(test) = request.test {
        for earlier in journal.definition::<Marker>(test)?.still_open {
            let (start, at) = journal.test_start(earlier)?;
            fold.roster.begin(earlier, start, at);
        }
    }
    let mut released = place;
    while place < end {
        if (request.cancelled)() {
            return Err(AuditError::Cancelled);
        }
        let (record, next) = journal.read(place)?;
        match record {
            Record::Call(call) => fold.call(place, &call)?,
            Record::Boundary { boundary, connection, context } => {
                fold.boundary(place, boundary, connection, context)?
            }
            Record::Marker => fold.marker(place)?,
            Record::Sample => fold.sample(place)?,
            Record::Other => {}
        }
        place = next;
        journal.release_passed(&mut released, place);
    }
    fold.finish();
    Ok(())
}

impl Fold<'_> {
    #[inline]
    fn who(&mut self, context: Ref) -> Result<Rc<Who>, JournalError> {
        self.contexts.who(context, self.run, &mut self.judges)
    }

    fn is_wanted(&self, test: Option<usize>) -> bool {
        self.request.test.is_none_or(|wanted| test.is_some_and(|test| self.roster.tests[test].begin == wanted))
    }

    fn scope(&mut self, test: Option<usize>, who: &Who) -> usize {
        let known = match test {
            Some(test) => {
                self.roster.tests[test].scopes.iter().find(|&&scope| self.scopes[scope].database == who.database)
            }
            None => self.outside.get(&who.database),
        };
        known.copied().unwrap_or_else(|| {
            let begin = test.map_or(Ref::NONE, |test| self.roster.tests[test].begin);
            let judge = self.test_judges.of(begin, who.judge, &mut self.judges);
            let place = test.map_or(Place::Outside, Place::Test);
            let mut new = Scope::new(place, who.database.clone(), (judge, &self.judges[judge]), self.run.grain);
            new.occurrences = std::mem::take(&mut self.summaries.spare);
            let new = put(new, &mut self.scopes, &mut self.vacant_scopes);
            match test {
                Some(test) => self.roster.tests[test].scopes.push(new),
                None => self.outside.extend([(who.database.clone(), new)]),
            }
            new
        })
    }

    fn call(&mut self, place: Ref, record: &CallRecord) -> Result<(), JournalError> {
        let head = &record.head;
        let who = self.who(head.context)?;
        let is_other_database =
            self.request.test.is_some() && !self.roster.open_in(&who.database).any(|test| self.is_wanted(Some(test)));
        if place < who.since || is_other_database {
            return Ok(());
        }
        let replayed = self.definitions.replay(self.journal, record)?;
        let (analysed, tags) = (&replayed.analysed, &replayed.tags);
        let Route { test, scope } = self.route(&who, &tags.test, analysed.has_user_table(), place, head.started_at);
        if !who.is_visible {
            test.inspect(|&test| self.roster.tests[test].hidden_calls += u64::from(analysed.has_user_table()));
        }
        let Some(scope) = scope else { return Ok(()) };
        if tags.test.is_some() {
            self.tagged_scopes.insert(head.connection, scope);
        }
        if analysed.class == Class::SchemaChange && head.parent.is_none() {
            let test = test.map(|test| self.roster.tests[test].name.clone());
            self.run.schema_changes.push(schema_change::row(analysed, record, test, &who.database));
        }
        let call = replayed.call(place, record, &mut self.values, test.is_some())?;
        if let Some(details) = &mut self.run.details {
            details.take(test, scope, &call, analysed);
        }
        self.unmatched.note(who.judge, &self.scopes[scope], head.statement, &analysed.statement);
        self.scopes[scope].take(&call, record, analysed, &mut self.judges);
        Ok(())
    }

    #[inline]
    fn route(&mut self, who: &Who, test_tag: &Option<Rc<str>>, has_user_table: bool, place: Ref, at: i64) -> Route {
        if let Some((last, route)) = &*who.latest.borrow()
            && (last.marker, last.has_user_table, &last.test_tag) == (self.last_marker, has_user_table, test_tag)
        {
            return *route;
        }
        let test = match test_tag {
            Some(name) => self.roster.of_tagged(&who.database, name, place, at),
            None => self.roster.of_untagged(&who.database, has_user_table),
        };
        let route = Route { test, scope: (who.is_visible && self.is_wanted(test)).then(|| self.scope(test, who)) };
        let address = Address { marker: self.last_marker, test_tag: test_tag.clone(), has_user_table };
        who.latest.replace(Some((address, route)));
        route
    }

    fn boundary(&mut self, place: Ref, boundary: Boundary, connection: u32, context: Ref) -> Result<(), JournalError> {
        let who = self.who(context)?;
        if place < who.since || !who.is_visible {
            return Ok(());
        }
        if let Some(details) = &mut self.run.details {
            details.take_boundary(connection, boundary);
        }
        let tests = self.roster.open_in(&who.database).map(Some).chain([None]);
        let tests: Vec<_> = tests.filter(|&test| self.is_wanted(test)).collect();
        let mut scopes: Vec<_> = tests.into_iter().map(|test| self.scope(test, &who)).collect();
        scopes.extend(self.tagged_scopes.get(&connection).filter(|tagged| !scopes.contains(tagged)));
        for scope in scopes {
            self.scopes[scope].take_boundary(connection, boundary, &mut self.judges);
        }
        Ok(())
    }

    fn marker(&mut self, place: Ref) -> Result<(), JournalError> {
        let marker: Marker = self.journal.definition(place)?;
        self.last_marker = place;
        for test in self.roster.end_all_but(&marker.still_open, place) {
            for &scope in &self.roster.tests[test].scopes {
                self.scopes[scope].close(true, &mut self.judges);
            }
            if self.run.grain != Grain::Tests {
                self.summarise(test);
            }
        }
        if let MarkerEvent::Begin(start) = marker.event {
            self.roster.begin(place, start, marker.at);
        }
        Ok(())
    }

    fn summarise(&mut self, number: usize) {
        let test = &self.roster.tests[number];
        self.has_summarised |= !test.is_forgotten(self.resets);
        judge_counts(test, &mut self.scopes, self.run.baseline.as_deref());
        self.summaries.absorb(test, test.scopes.iter().map(|&scope| self.scopes[scope].take_whole()));
        self.tagged_scopes.retain(|_, scope| !test.scopes.contains(scope));
        self.vacant_scopes.extend(&test.scopes);
        self.roster.release(number);
    }

    fn sample(&mut self, place: Ref) -> Result<(), JournalError> {
        let sample: Sample = self.journal.definition(place)?;
        let (who, shape) = (self.who(sample.context)?, self.definitions.shape(self.journal, sample.shape)?);
        if place > who.since && self.request.sees_samples {
            self.run.samples.push(SampleRow {
                statement: shape.text.as_str().into(),
                sample: sample.text,
                parameters: serde_json::Value::from(sample.parameters).to_string(),
                database_name: who.database.clone(),
                fingerprint: shape.fingerprint.to_string(),
            });
        }
        Ok(())
    }

    fn finish(mut self) {
        for scope in &mut self.scopes {
            if scope.test().is_none_or(|test| self.roster.tests[test].end.is_none()) {
                scope.close(false, &mut self.judges);
            }
        }
        self.scopes.append(&mut self.summaries.scopes);
        if self.request.test.is_none() {
            self.scopes.extend(self.unmatched.scopes(self.journal.started_at()));
        }
        let is_forgotten = |test: &Test| test.is_forgotten(self.resets);
        let has_marked_test = self.has_summarised || self.roster.tests.iter().any(|test| !is_forgotten(test));
        let is_shown = |test: &Test| {
            let is_readers = self.request.account.is_none_or(|account| test.account.as_deref() == Some(account));
            self.request
                .test
                .map_or(!is_forgotten(test) && (is_readers || !test.scopes.is_empty()), |wanted| wanted == test.begin)
        };
        let tests = self.roster.tests.into_iter().map(|test| is_shown(&test).then_some(test)).collect();
        self.run.problem = self.judges.into_iter().find_map(|judge| judge.problem);
        self.run.settle(tests, self.scopes, has_marked_test);
    }
}
